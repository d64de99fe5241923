import shutil
import sys

import pytest

from sknbon._cnn.backends.cuda.module import import_cupy
from tests.cnn.shim import FakeCupy

ON_A_CARD = pytest.param("gpu", marks=pytest.mark.gpu)


@pytest.fixture
def shim(monkeypatch):
    """Make ``device="cuda"`` run its kernels on the CPU."""
    if not shutil.which("g++") or sys.platform != "linux":
        pytest.skip("running the CUDA kernels on the CPU needs Linux and g++")
    for name in [name for name in sys.modules if name.startswith("cupy")]:
        monkeypatch.delitem(sys.modules, name)  # the real one's lazy parts would import the fake
    monkeypatch.setitem(sys.modules, "cupy", FakeCupy())
    return sys.modules["cupy"]


@pytest.fixture(params=["cpu", "shim", ON_A_CARD])
def device(request):
    if request.param == "shim":
        request.getfixturevalue("shim")
    elif request.param == "gpu":
        try:
            import_cupy()
        except (ImportError, RuntimeError):
            pytest.skip("needs CuPy and an NVIDIA GPU")
    return "cpu" if request.param == "cpu" else "cuda"
