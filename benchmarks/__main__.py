"""Run sknbon and its peers in turn, and print their time, peak memory and score."""

import argparse
import json
import os
import re
import subprocess
import sys

from benchmarks import (
    cluster,
    cnn,
    decisions,
    encoders,
    exported,
    fine_tuning,
    frames,
    loop,
    many_classes,
    no_labels,
    pages,
    paper_tables,
    rare_classes,
    relatedness,
    results,
    roofline,
    scale,
    serving,
    sixteen_sets,
    suite_tables,
    tasks,
    tgnr,
    word_vectors,
)
from benchmarks.markup import Sheet
from benchmarks.measure import THREADS, Result, Row
from benchmarks.sixteen_sets import BASELINE

_MODULES = (
    sixteen_sets,
    tasks,
    rare_classes,
    many_classes,
    frames,
    tgnr,
    relatedness,
    paper_tables,
    cluster,
    cnn,
    encoders,
    word_vectors,
    fine_tuning,
    exported,
    decisions,
    no_labels,
    loop,
    serving,
    scale,
    roofline,
)
SUITES = {name: rows for module in _MODULES for name, rows in module.SUITES.items()}

_LINE = "{:<48} {:>8} {:>8} {:>7} {:>7} {:>6}  {}"


def main() -> int:
    """Run the suites named on the command line; return 1 if a row failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    mode = parser.add_mutually_exclusive_group()  # a suite is recorded whole, from one run
    mode.add_argument("--only", default="", help="run only rows whose name matches this pattern")
    mode.add_argument(
        "--record", action="store_true", help="keep the results, and rewrite the manual's tables"
    )
    mode.add_argument("--pages", action="store_true", help="only rewrite the manual's tables")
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
    for suite in [] if arguments.pages else arguments.suites or SUITES:
        rows = [row for row in SUITES[suite] if re.search(arguments.only, row.name)]
        found = _run_suite(suite, rows)
        if any("failed" in result for result in found):
            failed = True
            continue
        if suite == "suite" and any(row.name == BASELINE for row in rows):
            print(suite_tables.summary(Sheet(found)))
        if arguments.record:
            results.record(found, list(SUITES))
    if arguments.record or arguments.pages:
        pages.write(results.read())
    return int(failed)


def _run_suite(suite: str, rows: list[Row]) -> list[Result]:
    """Run some rows, and print each as it ends."""
    if rows:
        print(_LINE.format(f"[{suite}]", "seconds", "speed-up", "peak GB", "score", "paper", ""))
    seconds: dict[str | None, float | None] = {}
    everything = []
    for row in rows:
        found = [_label(suite, row, own, seconds.get(row.peer)) for own in _run_apart(suite, row)]
        print("\n".join(_format(row, result) for result in found), flush=True)
        seconds[row.name] = found[0].get("seconds")
        everything += found
    return everything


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
    found = json.loads(child.stdout.splitlines()[-1])
    return found if isinstance(found, list) else [found]


def _label(suite: str, row: Row, result: Result, peer_seconds: float | None) -> Result:
    """Add what a figure needs to be read on its own. A peer counts within one run only."""
    result = {"suite": suite, "row": row.name, "paper": row.paper} | result
    if peer_seconds and "seconds" in result:
        result["speed_up"] = peer_seconds / result["seconds"]
    return result | {"machine": results.describe_machine()}


def _format(row: Row, result: Result) -> str:
    numbers = map(result.get, ("seconds", "speed_up", "peak_gb", "score", "paper"))
    cells = ("" if number is None else f"{number:.2f}" for number in numbers)
    notes = (result.get("note"), row.peer and "speed_up" in result and f"speed-up over {row.peer}")
    name = f"{row.name} {result.get('part', '')}"
    return _LINE.format(name, *cells, "; ".join(filter(None, notes))).rstrip()


if __name__ == "__main__":
    sys.exit(main())
