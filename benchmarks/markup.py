"""Look up recorded results, and set them as reStructuredText."""

import textwrap
from collections.abc import Iterable, Sequence

from benchmarks.measure import Result


class Sheet:
    """The results, with a note of those that one table has used."""

    def __init__(self, results: list[Result]) -> None:
        self._results, self._used = results, list[Result]()

    def parts(self, suite: str, row: str) -> list[Result]:
        """Return all the results of a row."""
        found = [own for own in self._results if (own["suite"], own["row"]) == (suite, row)]
        self._used += found
        return found

    def rows(self, suite: str) -> list[str]:
        """Return the names of a suite's recorded rows."""
        return list(dict.fromkeys(own["row"] for own in self._results if own["suite"] == suite))

    def get(self, suite: str, row: str, part: str | None = None) -> Result:
        """Return one result, or an empty one if it was not measured."""
        return next((own for own in self.parts(suite, row) if own.get("part") == part), {})

    def table(self, *rows: Sequence[str], is_timed: bool = False) -> str:
        """Return a table, and under it the command and, for timings, the machine behind it."""
        suites = " ".join(dict.fromkeys(own["suite"] for own in self._used))
        source = f"From ``./run benchmarks {suites}``"
        if is_timed:
            timed = [own for own in self._used if "seconds" in own] or self._used
            machines = {own["machine"] for own in timed}
            if len(machines) > 1:
                raise ValueError(
                    f"A table has the times of several machines. Record {suites} together."
                )
            source += f", on {machines.pop()}"
        return f"{simple_table(rows)}\n\n{textwrap.fill(source + '.', 110, break_on_hyphens=False)}"


def simple_table(rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose first row is its header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["=" * width for width in widths]
    lines = [rule, rows[0], rule, *rows[1:], rule]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def number(result: Result, key: str, digits: int = 1) -> str:
    """Return one figure, or nothing if there is none."""
    return f"{result[key]:.{digits}f}" if key in result else ""


def scores(results: Iterable[Result], digits: int = 1) -> list[str]:
    """Return the scores of some rivals, with the best in bold."""
    results = list(results)
    best = max((round(own.get("score", 0), digits) for own in results), default=0)
    cells = [(number(own, "score", digits), round(own.get("score", -1), digits)) for own in results]
    return [f"**{cell}**" if value == best else cell for cell, value in cells]


def timed_scores(results: Sequence[Result]) -> list[str]:
    """Return the scores of some rivals, each with its seconds in brackets if it has any."""
    return [
        f"{score} ({own['seconds']:.1f})" if "seconds" in own else score
        for score, own in zip(scores(results), results, strict=True)
    ]


def contest(names: Iterable[str], columns: Iterable[Iterable[Result]]) -> list[Sequence[str]]:
    """Return a row for each rival, from a column of their results for each task."""
    return list(zip(names, *map(scores, columns), strict=True))
