"""Run the command line, and turn its errors into messages."""

import contextlib
import errno
import gc
import importlib.util
import io
import sys
import warnings
from collections.abc import Sequence

from sknbon._cli.arguments import parse_arguments
from sknbon._cli.messages import in_options, say

_EXTRA = "openpyxl", "pandas", "pyarrow", "skops"
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    arguments = parse_arguments(argv)
    if lacking := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        say(f"Error: the command needs {', '.join(lacking)}. Install sknbon with its extra, [cli].")
        return 1
    try:
        with warnings.catch_warnings(), contextlib.ExitStack() as arguments.files_in_use:
            warnings.showwarning = lambda message, *_: say(f"Warning: {in_options(message)}")  # type: ignore[assignment]
            importlib.import_module(f"sknbon._cli.{arguments.command}").run(arguments)
    except BrokenPipeError:  # as under `| head`
        sys.stdout = io.StringIO()
    except (ValueError, OSError, MemoryError, ImportError) as error:
        say(f"Error: {in_options(error)}")
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG):
            sys.stdout = io.StringIO()  # or Python would try its rest again, and exit with 120
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run_program() -> int:
    """Run `main` as a whole process, without searching the imported modules for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # or Python would search them all as it exits
    return status


if __name__ == "__main__":
    sys.exit(_run_program())
