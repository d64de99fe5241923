"""Run the command line, and turn its errors into messages."""

import importlib.util
import io
import sys
import warnings
from collections.abc import Sequence

from sknbon._cli.arguments import make_parser
from sknbon._cli.messages import say

_EXTRA = "openpyxl", "pandas", "pyarrow", "skops"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    arguments = make_parser().parse_args(argv)
    if lacking := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        say(f"Error: the command needs {', '.join(lacking)}. Install sknbon with its extra, [cli].")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Warning: {message}")  # type: ignore[assignment]
            importlib.import_module(f"sknbon._cli.{arguments.command}").run(arguments)
    except BrokenPipeError:  # as under `| head`
        sys.stdout = io.StringIO()
    except (ValueError, OSError, MemoryError, ImportError) as error:
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
