"""The devices that run a network: one interface, for the CPU and for CUDA."""
