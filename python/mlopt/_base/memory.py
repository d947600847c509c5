"""Refuses work that cannot fit in memory, before the system would end the process for it."""

import functools
import mmap
import os
import re
import resource
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy import linalg

_PROCESS = Path("/proc/self")
_LIMIT_FILES = {"cgroup2": "memory.max", "cgroup": "memory.limit_in_bytes"}
"""For the file system types of Linux's control groups, versions 2 and 1."""

_BLAS_BUFFER = 129 * 2**20
"""In OpenBLAS's default build, with its padding. The wheels' builds take a quarter of that."""


def require_memory(n_bytes: int, purpose: str) -> None:
    """`n_bytes` is the least that the work needs at one time."""
    if n_bytes < 2**26:
        return
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_control_group_limits()]
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(cap)
    if n_bytes > min(limits):
        raise MemoryError(
            f"Unable to allocate {n_bytes / 2**30:,.1f} GiB for {purpose}: "
            f"this process can have {min(limits) / 2**30:,.1f} GiB."
        )


def room_for_blas(most_bytes: int) -> AbstractContextManager[object]:
    """Encloses work in NumPy's or SciPy's BLAS that allocates no more than `most_bytes`.

    OpenBLAS ends the process when it cannot allocate. It maps a buffer on first use, and each call
    that it shares among threads allocates a table of jobs. So the buffers are mapped beforehand,
    and work that may reach the address-space limit gets one thread.
    """
    _map_blas_buffers()
    capped = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    if capped and not _has_room(most_bytes + _BLAS_BUFFER):
        return cast("AbstractContextManager[object]", threadpool_limits(1, user_api="blas"))
    return nullcontext()


@functools.cache
def _map_blas_buffers() -> None:
    """NumPy and SciPy each have a BLAS, which keeps the buffers that a product takes.

    This one is large enough to start the threads, which a fork stops, and which have buffers too.
    """
    square = np.ones((160, 160))
    for multiply in (np.matmul, functools.partial(linalg.blas.dgemm, 1.0)):
        if not _has_room(_BLAS_BUFFER):
            raise MemoryError(f"Unable to allocate {_BLAS_BUFFER >> 20} MiB for BLAS's buffers.")
        multiply(square, square)


def _has_room(n_bytes: int) -> bool:
    """In the address space. A mapping that cannot be accessed takes no memory."""
    try:
        mmap.mmap(-1, n_bytes, mmap.MAP_PRIVATE, prot=0).close()
    except OSError:
        return False
    return True


def _control_group_limits() -> Iterator[int]:
    """Of this process's control group and its ancestors, as far up as they are mounted.

    A container, a systemd unit or a Slurm job may put its limit on any of them.
    """
    groups = _own_groups()
    for line in _lines(_PROCESS / "mountinfo"):  # See proc_pid_mountinfo(5).
        mount, _, source = line.partition(" - ")
        kind = source.partition(" ")[0]
        if kind not in groups:
            continue
        # A container's mount may show only the part of the hierarchy that is under `top`.
        top, mount_point = map(_unescaped, mount.split(" ")[3:5])
        for group in (groups[kind], *groups[kind].parents):
            if group.is_relative_to(top):
                path = Path(mount_point, group.relative_to(top), _LIMIT_FILES[kind])
                yield from map(int, filter(str.isdecimal, _lines(path)))  # "max" is no limit.


def _own_groups() -> dict[str, PurePosixPath]:
    """For each file system type, the group that accounts for this process's memory."""
    groups = {}
    for line in _lines(_PROCESS / "cgroup"):  # See cgroups(7).
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path)
        if ".." in group.parts:  # Outside the process's namespace, and so out of its sight.
            continue
        if not controllers:
            groups["cgroup2"] = group
        elif "memory" in controllers.split(","):
            groups["cgroup"] = group
    return groups


def _lines(path: Path) -> list[str]:
    """No lines if the file cannot be read: other systems lack these, and sandboxes hide them."""
    try:
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    except OSError:
        return []


def _unescaped(path: str) -> str:
    """The mount table writes spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)
