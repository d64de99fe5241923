"""The numba settings of all compiled code. Nothing compiles before its first call."""

import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# No fastmath: results must not depend on how LLVM chooses to reorder a sum.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that kernels call, and inline it into them."""
    compile_ = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Callable[P, R], compile_(function))


def kernel(*writes: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compile a serial function that Python calls, and that releases the GIL.

    `writes` names the array arguments that the kernel changes. Every other array
    reaches it contiguous and read-only, so that one compiled form serves fresh,
    strided and memory-mapped arrays alike. Arrays inside a tuple are passed as they
    are. Arguments are passed by position.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        compiled: Any
        try:
            # numba names its cache files after this, and itself watches only the kernel's file.
            function.__qualname__ += f"_{_digest_sources(function.__module__)}"
            compiled = numba.njit(cache=True, **_OPTIONS)(function)
        except (OSError, RuntimeError):  # no source, or no writable folder: compile each time
            compiled = numba.njit(**_OPTIONS)(function)
        written = [name in writes for name in inspect.signature(function).parameters]

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            pairs = zip(arguments, written, strict=True)
            return compiled(*[a if is_written else _read_only(a) for a, is_written in pairs])

        return cast(Callable[P, R], call)

    return decorate


@functools.cache
def _digest_sources(module: str) -> str:
    """Return a digest of all that a module's kernels can compile in: helpers and constants.

    That is its own source, and that of each module which it imports, however indirectly.
    """
    package = module.partition(".")[0]
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources and name in sys.modules:
            sources[name] = inspect.getsource(sys.modules[name])
            waiting += re.findall(rf"^from ({package}\.[\w.]+) import", sources[name], re.MULTILINE)
    key = repr((sorted(sources.items()), numba.config.BOUNDSCHECK))
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _read_only(argument: object) -> object:
    if not isinstance(argument, np.ndarray):
        return argument
    view = np.ascontiguousarray(argument).view()
    view.setflags(write=False)
    return view
