"""What a run covers, the machine's limits, ratios and Markdown tables."""

import functools
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks import blas
from benchmarks.portable.timing import Timing, best_time
from mlopt import _mlopt_core

type Row = dict[str, str]

SMOKE_ROWS = 2000
NO_ROWS = "No rows were run."


@dataclass(frozen=True)
class Scope:
    """The rows of a table that match `pattern`. A smoke run shrinks the first and the last."""

    pattern: str = ""
    smoke: bool = False

    def pick[T](self, items: Iterable[T], label: Callable[[T], str] = str) -> list[T]:
        chosen = [one for one in items if re.search(self.pattern, label(one))]
        return chosen[:1] + chosen[1:][-1:] if self.smoke else chosen

    def rows(self, count: int) -> int:
        return min(count, SMOKE_ROWS) if self.smoke else count

    def thin(self, table: Any) -> Any:
        """Evenly spaced rows, so that a table sorted by class keeps every class."""
        return table[:: -(-len(table) // self.rows(len(table)))]


@functools.cache
def gemm_rate(dtype: np.dtype[Any]) -> float:
    """Floating-point operations a second."""
    square = np.ones((2000, 2000), dtype)
    return 2 * 2000**3 / best_time(lambda: square @ square).seconds


@functools.cache
def read_rate() -> float:
    """Bytes a second, from an array far larger than the cache."""
    large = np.ones((2**14, 2**12))
    return large.nbytes / best_time(lambda: large @ large[0]).seconds


def machine() -> str:
    processor = blas.processor_facts("model name") or ["Arm"]
    return (
        f"{processor[0]}, {_mlopt_core.level()}, {_mlopt_core.thread_count()} threads, "
        f"{_mlopt_core.compiler}."
    )


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.log(list(ratios)).mean()))


def fastest_peer(seconds: Mapping[str, float]) -> tuple[str, float]:
    """The quickest of all but "mlopt", and mlopt's speed-up over it."""
    name = min((one for one in seconds if one != "mlopt"), key=seconds.__getitem__)
    return name, seconds[name] / seconds["mlopt"]


def seconds_of(timings: Mapping[str, Timing]) -> dict[str, float]:
    return {name: timing.seconds for name, timing in timings.items()}


def time_cells(seconds: Mapping[str, float]) -> Row:
    return {name: milliseconds(one) for name, one in seconds.items()}


def ratio_summary(ratios: Iterable[float]) -> str:
    if not (values := list(ratios)):
        return "no rows were run"
    return f"geometric mean **{geometric_mean(values):.1f}x**, least {min(values):.1f}x"


class MarkdownTable:
    """Collects rows, and shows each as it comes."""

    def __init__(self) -> None:
        self._rows: list[Row] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        print("; ".join(f"{name}: {cell}" for name, cell in row.items()), file=sys.stderr)

    def __str__(self) -> str:
        if not self._rows:
            return NO_ROWS
        names = list(dict.fromkeys(name for row in self._rows for name in row))
        lines = [names, ["---"] * len(names)]
        lines += [[row.get(name, "") for name in names] for row in self._rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def speed_table(results: Iterable[tuple[Row, float]]) -> str:
    """Rows, each with its speed-up over its fastest peer, and their summary."""
    table, ratios = MarkdownTable(), []
    for row, ratio in results:
        table.add(row)
        ratios.append(ratio)
    return f"{table}\n\nAgainst the fastest peer on each row: {ratio_summary(ratios)}."
