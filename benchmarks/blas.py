"""The BLAS kernel and the threads that every library in a benchmark gets, and their check.

A wheel's OpenBLAS picks its kernel from a table of processors. On one that is newer than the wheel
it can fall back to SSE, so the kernel is named outright from the instruction set.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

KERNELS = {  # From best to worst, with the flags that each needs.
    "SkylakeX": {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"},
    "Haswell": {"avx2", "fma"},
}


class UnfairError(RuntimeError):
    """A library would run below its best."""


def processor_facts(field: str) -> list[str]:
    return re.findall(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:1]


def best_kernel(flags: Iterable[str] | None = None) -> str | None:
    """For these flags or this processor's. None, as on Arm, leaves the choice to OpenBLAS."""
    present = set(" ".join(processor_facts("flags")).split() if flags is None else flags)
    return next((kernel for kernel, needed in KERNELS.items() if needed <= present), None)


def kernel_variables() -> dict[str, str]:
    """OpenBLAS reads these as it loads."""
    return {"OPENBLAS_CORETYPE": kernel} if (kernel := best_kernel()) else {}


def thread_variables(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}


def check(libraries: Iterable[Mapping[str, Any]], kernel: str | None, threads: int) -> None:
    """`libraries` is from `threadpoolctl.threadpool_info`."""
    for library in libraries:
        name = Path(library["filepath"]).name
        if library["internal_api"] == "openblas" and kernel not in (None, library["architecture"]):
            raise UnfairError(f"{name} runs its {library['architecture']} kernel, not {kernel}")
        if library["num_threads"] != threads:
            raise UnfairError(
                f"{name} has {library['num_threads']} threads, not {threads}. "
                "Set OMP_NUM_THREADS to a number that every library can use"
            )


def describe(libraries: Iterable[Mapping[str, Any]], linked: str = "") -> str:
    """Each BLAS with its version and kernel. A `linked` one picks its own."""
    found = {
        f"{one['internal_api']} {one['version']} ({one.get('architecture', 'own choice')})"
        for one in libraries
        if one["user_api"] == "blas"
    }
    built_in = [f"{linked} (linked in, own choice)"] if linked else []
    return ", ".join([*built_in, *sorted(found)]) or "none that threadpoolctl can see"
