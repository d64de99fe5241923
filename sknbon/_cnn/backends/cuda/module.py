"""Find CuPy and a GPU, and compile the kernels, or say what is missing."""

import functools
from importlib import resources
from typing import Any

_FILES = ("slab.cu", "regions.cu", "forward.cu", "backward.cu", "side.cu")
_OR_CPU = "Or pass device='cpu': a fitted model runs on either, after set_params."


@functools.cache
def read_source() -> str:
    """Return all the kernels as one source."""
    folder = resources.files(__package__)
    return "".join(f'#line 1 "{name}"\n{(folder / name).read_text()}' for name in _FILES)


def import_cupy() -> Any:
    """Return CuPy, if it has a GPU to work on."""
    try:
        import cupy
    except ImportError as error:
        raise ImportError(
            "device='cuda' needs CuPy, which could not be imported. Install sknbon with its "
            f"extra 'cuda12' or 'cuda13', to match the version that nvidia-smi shows. {_OR_CPU}"
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()  # raises if there is none
    except RuntimeError as error:
        raise RuntimeError(
            f"device='cuda' found no NVIDIA GPU that CuPy can use ({error}). Check the driver "
            f"with nvidia-smi, and CUDA_VISIBLE_DEVICES. {_OR_CPU}"
        ) from error
    return cupy


def compile_kernels(cupy: Any) -> Any:
    """Return the compiled module. CuPy caches it, in memory and on disk."""
    module = cupy.RawModule(code=read_source())
    try:
        module.compile()
    except (OSError, RuntimeError, cupy.cuda.compiler.CompileException) as error:
        raise RuntimeError(
            f"CuPy could not compile the kernels for device='cuda' ({error}). It needs NVRTC and "
            f"the CUDA headers, which sknbon's extras 'cuda12' and 'cuda13' install. {_OR_CPU}"
        ) from error
    return module
