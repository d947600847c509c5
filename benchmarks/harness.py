"""Timing, memory, the machine's limits, and Markdown tables."""

import ctypes
import functools
import gc
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from mlopt import _mlopt_core

Row = dict[str, str]


@dataclass
class Timing:
    seconds: float
    value: Any


def let_workers_sleep() -> None:
    """The last library's threads spin for a while after its call returns."""
    time.sleep(0.2)


def once(call: Callable[[], Any], settle: bool = True) -> float:
    if settle:
        let_workers_sleep()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_time(call: Callable[[], Any], patience: float = 1.0) -> Timing:
    """The call is repeated for `patience` seconds or until it has run 200 times."""
    times: list[float] = []
    while sum(times) < patience and len(times) < 200:
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return Timing(min(times), value)


def race(calls: Mapping[str, Callable[[], Any]], patience: float = 1.0) -> dict[str, Timing]:
    timings = {}
    for name, call in calls.items():
        let_workers_sleep()
        timings[name] = best_time(call, patience)
    return timings


def peak_extra_bytes(call: Callable[[], Any]) -> int:
    """How far the resident size rises during the call. Needs Linux and glibc."""

    def status(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        )

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return status("VmHWM") - before


@functools.cache
def gemm_rate(dtype: np.dtype[Any]) -> float:
    """Floating-point operations a second."""
    square = np.ones((2000, 2000), dtype)
    return 2 * 2000**3 / race({"gemm": lambda: square @ square})["gemm"].seconds


@functools.cache
def read_rate() -> float:
    """Bytes a second, from an array far larger than the cache."""
    large = np.ones((2**14, 2**12))
    return large.nbytes / race({"gemv": lambda: large @ large[0]})["gemv"].seconds


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["Arm"]
    names = {"numpy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu", "superkmeans", "bkmeans"}
    names |= {"dask", "dask-ml"}
    versions = sorted({f"{one.name} {one.version}" for one in distributions() if one.name in names})
    return (
        f"{processor[0]}, {_mlopt_core.level()}, {_mlopt_core.thread_count()} threads, "
        f"{_mlopt_core.compiler}; {', '.join(versions)}."
    )


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.log(list(ratios)).mean()))


def ratio_summary(ratios: Iterable[float]) -> str:
    values = list(ratios)
    return f"geometric mean **{geometric_mean(values):.1f}x**, least {min(values):.1f}x"


class MarkdownTable:
    """Collects rows, and shows each as it comes."""

    def __init__(self) -> None:
        self._rows: list[Row] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        print("; ".join(f"{name}: {cell}" for name, cell in row.items()), file=sys.stderr)

    def __str__(self) -> str:
        names = list(dict.fromkeys(name for row in self._rows for name in row))
        lines = [names, ["---"] * len(names)]
        lines += [[row.get(name, "") for name in names] for row in self._rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
