"""Refuse an allocation that would get the process killed."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

# Per cgroup version: its mount, its limit and usage files, and the prefix of the
# fields for file cache, active or not, which the system gives up on demand.
_CGROUP_V2 = ("sys/fs/cgroup", "memory.max", "memory.current", "")
_CGROUP_V1 = (
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    "total_",
)
_CACHES = "active", "inactive"


def require_memory(n_bytes: int, purpose: str, remedy: str) -> None:
    """Raise a MemoryError unless `n_bytes` more fit in memory."""
    available = available_memory()
    if n_bytes > available:
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.2f} GB, but {available / 1e9:,.2f} GB "
            f"of memory is free. {remedy}"
        )


def available_memory(root: Path = Path("/")) -> int:
    """Return the bytes still to be had. psutil does not know of a container's limit."""
    limits = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        limits.extend(_room_in_cgroups(root))
    return min(limits)


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """Yield the room under the limit of our control group and of each one above it."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, prefix = _CGROUP_V1 if controllers else _CGROUP_V2
        own = Path(group.lstrip("/"))
        for folder in (root / mount / path for path in (own, *own.parents)):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                fields = _read_fields(folder / "memory.stat")
                yield room + sum(fields.get(f"{prefix}{kind}_file", 0) for kind in _CACHES)


def _read_fields(path: Path) -> dict[str, int]:
    lines = (line.split() for line in path.read_text().splitlines())
    return {fields[0]: int(fields[1]) for fields in lines}
