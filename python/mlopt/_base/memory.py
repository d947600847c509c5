"""Refuses work that cannot fit in memory, before the system would end the process for it."""

import os
import re
import resource
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_LIMIT_FILES = {"cgroup2": "memory.max", "cgroup": "memory.limit_in_bytes"}
"""For the file system types of Linux's control groups, versions 2 and 1."""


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
