"""The back end behind each value of ``device``."""

from sknbon._cnn.backends.cpu.backend import CpuBackend
from sknbon._cnn.backends.cuda.backend import CudaBackend
from sknbon._cnn.backends.cuda.module import import_cupy
from sknbon._cnn.backends.interface import Backend
from sknbon._runtime.parameters import check_choice


def check_device(device: str) -> None:
    """Refuse a device that is unknown, or not there."""
    check_choice("device", device, "cpu", "cuda")
    if device == "cuda":
        import_cupy()


def open_backend(device: str, n_jobs: int | None) -> Backend:
    """Return a back end, for use in a ``with`` block."""
    check_device(device)
    return CudaBackend() if device == "cuda" else CpuBackend(n_jobs)
