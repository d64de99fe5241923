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
from numba.core import event
from numba.extending import register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# No fastmath: results must not depend on how LLVM chooses to reorder a sum. The last two options
# save compiling what no kernel uses: a wrapper for C, and the fusion of array expressions.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that kernels call, and inline it into them."""
    # Unlike njit, this compiles no second form for an argument that starts as a constant.
    return cast(Callable[P, R], register_jitable(forceinline=True, **_OPTIONS)(function))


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
        names = inspect.signature(function).parameters
        reads = [i for i, name in enumerate(names) if name not in writes]

        @functools.wraps(function)
        def call(*given: Any) -> Any:
            arguments = list(given)
            for i in reads:
                if isinstance(arguments[i], np.ndarray):
                    arguments[i] = np.ascontiguousarray(arguments[i]).view()
                    arguments[i].setflags(False)
            return compiled(*arguments)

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


class _Notice(event.Listener):
    """Tells a terminal, once, why the first run is slow. What numba finds cached is no event."""

    is_due = True

    def on_start(self, started: Any) -> None:
        if self.is_due and started.data["dispatcher"].py_func.__module__.startswith("sknbon."):
            self.is_due = False
            if sys.stderr and sys.stderr.isatty():
                print(
                    "sknbon is compiling for this machine. Later runs skip this.", file=sys.stderr
                )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
