"""The CuPy back end. Only ``device="cuda"`` imports CuPy."""
