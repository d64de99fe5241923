"""Notes for the user. They go to standard error, since standard output may carry data."""

import sys


def say(message: str) -> None:
    """Print a note."""
    print(message, file=sys.stderr)


def count(n: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
