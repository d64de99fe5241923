"""The committed results: one JSON object for each figure, in the order of the suites."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import THREADS, Result

PATH = Path(__file__).with_name("results.jsonl")


def describe_machine() -> str:
    """Return the processor, and the versions that matter most to a timing."""
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        fields = dict(re.findall(r"^(.+?)\s*: (.*)$", info.read_text(), re.MULTILINE))
        if "model name" in fields:
            processor = "{model name} (family {cpu family}, model {model})".format_map(fields)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "numba"))
    cores = min(THREADS, os.cpu_count() or 1)
    return f"{cores} cores of {processor}; Python {platform.python_version()}, {libraries}"


def read() -> list[Result]:
    """Return all results. Each names its ``suite``, ``row`` and ``machine``."""
    return [json.loads(line) for line in PATH.read_text(encoding="utf-8").splitlines()]


def record(results: list[Result], suites: list[str]) -> None:
    """Replace all the results of one suite. The file keeps only these `suites`, in their order."""
    others = set(suites) - {results[0]["suite"]}
    kept = [old for old in read() if old["suite"] in others]
    ordered = sorted(kept + results, key=lambda result: suites.index(result["suite"]))
    PATH.write_text("".join(json.dumps(_rounded(own)) + "\n" for own in ordered), encoding="utf-8")


def _rounded(result: Result) -> Result:
    return {
        k: round(v, 3) if isinstance(v, float) else v for k, v in result.items() if v is not None
    }
