"""A stand-in for CuPy that builds the real kernels with g++ and runs them on the CPU.

It has only what the back end may use, and is stricter than CuPy: it checks every
argument against the compiled signature. It proves indexing, arithmetic and barriers,
not speed, and not freedom from races between blocks.
"""

import ctypes
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_COPYING = []  # as on a card, an upload reads its source at any time until the stream is waited for


def garbage(dtype):
    return np.nan if np.dtype(dtype).kind == "f" else min(2**30, np.iinfo(dtype).max)


def synchronize():
    while _COPYING:
        np.copyto(*_COPYING.pop())


class OutOfMemoryError(MemoryError):
    pass


class CompileException(Exception):
    pass


class DeviceArray:
    """Memory that the host can slice, but can neither read nor compute with."""

    def __init__(self, values, events):
        self._values, self._events = values, events
        self.shape, self.size = values.shape, values.size

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, index):
        assert isinstance(index, int | slice)
        return DeviceArray(self._values[index], self._events)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def set(self, values):
        assert isinstance(values, np.ndarray)
        assert (values.shape, values.dtype) == (self.shape, self._values.dtype)
        self._events.append("put")
        self._values[...] = garbage(values.dtype)
        _COPYING.append((self._values, values))

    def get(self):
        self._events.append("get")
        return self._values.copy()


@functools.cache
def build(source):
    """Return the library. With AddressSanitizer preloaded, it is instrumented."""
    kernels = re.findall(r"__global__ void (?:__launch_bounds__\(.*\)\s+)?(\w+)\(", source)
    exports = "".join(f"EXPORT({kernel})\n" for kernel in kernels)
    command = ["g++", "-std=c++17", "-O1", "-fno-strict-aliasing", "-shared", "-fPIC", "-xc++"]
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        command += ["-g", "-fsanitize=address", "--param=asan-stack=0"]  # fibers confuse it
    with tempfile.TemporaryDirectory() as folder:
        command += ["-include", Path(__file__).with_name("cuda.h"), "-", "-o", f"{folder}/k.so"]
        subprocess.run(command, input=source + exports, text=True, check=True)
        return ctypes.CDLL(f"{folder}/k.so")


class FakeCupy:
    """Put it in ``sys.modules`` as ``cupy``. `events` lists the launches and transfers."""

    def __init__(self):
        self.events = []
        self.free_bytes = 2**40
        self.backwards = False  # the order in which blocks and threads take their turns
        self.cuda = SimpleNamespace(
            runtime=SimpleNamespace(getDeviceCount=lambda: 1),
            get_current_stream=lambda: SimpleNamespace(synchronize=synchronize),
            compiler=SimpleNamespace(CompileException=CompileException),
            memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
        )

    def zeros(self, shape, dtype):
        values = np.zeros(shape, dtype)
        self.free_bytes -= values.nbytes
        if self.free_bytes < 0:
            raise OutOfMemoryError(f"Out of memory allocating {values.nbytes:,} bytes.")
        return DeviceArray(values, self.events)

    def empty(self, shape, dtype):
        array = self.zeros(shape, dtype)
        array._values[...] = garbage(dtype)
        return array

    def get_default_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: self.events.append("free"))

    def RawModule(self, *, code):
        def get_function(name):
            return functools.partial(self._launch, build(code), name)

        return SimpleNamespace(compile=lambda: build(code), get_function=get_function)

    def _launch(self, library, name, grid, block, arguments):
        self.events.append(name)
        assert type(grid) is type(block) is type(arguments) is tuple
        shape = grid_x, grid_y, block_x, block_y = (*grid, 1)[:2] + (*block, 1)[:2]
        assert max(len(grid), len(block)) <= 2
        assert min(shape) >= 1
        assert grid_x < 2**31
        assert grid_y < 2**16
        assert block_x * block_y in range(32, 1025, 32)
        signature = library[f"signature_{name}"]
        signature.restype = ctypes.c_char_p
        spellings, values = zip(*map(_pack, arguments), strict=True)
        assert list(spellings) == signature().decode().split(), name
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        launch = library[f"launch_{name}"]
        launch.restype = ctypes.c_bool
        finished = launch((ctypes.c_uint * 4)(*shape), pointers, ctypes.c_bool(self.backwards))
        assert finished, f"{name} waits at a barrier that some threads never reach"


def _pack(argument):
    """Return the type that CuPy would pass, and an array with its bytes."""
    if isinstance(argument, DeviceArray):
        values = argument._values
        assert values.flags.c_contiguous
        return f"*{values.dtype.str[1:]}", np.array(values.ctypes.data, np.uintp)
    assert isinstance(argument, np.generic | int | float), type(argument)
    return np.array(argument).dtype.str[1:], np.array(argument)
