"""Refuses work that cannot fit in memory, before the system would end the process for it."""

import os
import resource
from pathlib import Path

_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
_CONTROL_GROUP = Path("/sys/fs/cgroup")


def require_memory(n_bytes: int, purpose: str) -> None:
    """`n_bytes` is the least that the work needs at one time."""
    if n_bytes < 2**26:
        return
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limit = min(limit, cap)
    for path in (_CONTROL_GROUP / name for name in _CONTAINER_LIMITS):
        if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
            limit = min(limit, int(text))
    if n_bytes > limit:
        raise MemoryError(
            f"Unable to allocate {n_bytes / 2**30:,.1f} GiB for {purpose}: "
            f"this process can have {limit / 2**30:,.1f} GiB."
        )
