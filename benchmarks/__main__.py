"""Run sknbon and its peers in turn, and print their time, peak memory and score."""

import argparse
import json
import os
import re
import subprocess
import sys

from benchmarks import cnn, paper_tables, recipes, relatedness, serving, tgnr
from benchmarks.measure import THREADS, Result, Row

_MODULES = tgnr, recipes, relatedness, paper_tables, cnn, serving
SUITES = {name: rows for module in _MODULES for name, rows in module.SUITES.items()}

_LINE = "{:<48} {:>8} {:>8} {:>7} {:>7} {:>6}  {}"


def main() -> int:
    """Run the suites named on the command line; return 1 if a row failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--only", default="", help="run only rows whose name matches this pattern")
    parser.add_argument("--row", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is named {', '.join(sorted(unknown))}")
    if arguments.row:
        [row] = [row for row in SUITES[arguments.suites[0]] if row.name == arguments.row]
        print(json.dumps(row.measure()))
        return 0
    if hasattr(os, "sched_setaffinity"):  # the rows' processes inherit it
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    failed = False
    for suite in arguments.suites or SUITES:
        print(_LINE.format(f"[{suite}]", "seconds", "speed-up", "peak GB", "score", "paper", ""))
        seconds: dict[str | None, float | None] = {}
        for row in SUITES[suite]:
            for result in _run_apart(suite, row) if re.search(arguments.only, row.name) else []:
                failed |= "failed" in result
                seconds[row.name] = result.get("seconds")
                print(_format(row, result, seconds.get(row.peer)), flush=True)
    return int(failed)


def _run_apart(suite: str, row: Row) -> list[Result]:
    limits = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    child = subprocess.run(
        [sys.executable, "-m", "benchmarks", suite, "--row", row.name],
        env=os.environ | dict.fromkeys(limits, str(THREADS)),
        capture_output=True,
        text=True,
        check=False,
    )
    if child.returncode:
        reason = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        return [{"failed": True, "note": f"FAILED: {reason}"}]
    results = json.loads(child.stdout.splitlines()[-1])
    return results if isinstance(results, list) else [results]


def _format(row: Row, result: Result, peer_seconds: float | None) -> str:
    seconds, paper = result.get("seconds"), result.get("paper", row.paper)
    speed_up = peer_seconds / seconds if seconds and peer_seconds else None
    numbers = (seconds, speed_up, result.get("peak_gb"), result.get("score"), paper)
    cells = ("" if number is None else f"{number:.2f}" for number in numbers)
    notes = (result.get("note"), speed_up and f"speed-up over {row.peer}")
    name = f"{row.name} {result.get('part', '')}"
    return _LINE.format(name, *cells, "; ".join(filter(None, notes))).rstrip()


if __name__ == "__main__":
    sys.exit(main())
