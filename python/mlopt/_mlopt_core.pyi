from collections.abc import Callable
from typing import Any, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

compiler: str

def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def available_levels() -> list[str]: ...
def level() -> str: ...
def set_level(name: str, /) -> None: ...

@final
class Rows:
    @staticmethod
    def dense(values: NDArray[Any], mapped: bool, /) -> Rows: ...
    @staticmethod
    def sparse(
        values: NDArray[Any],
        column_indices: NDArray[Any],
        row_starts: NDArray[Any],
        columns: int,
        /,
    ) -> Rows: ...
    def selected(self, numbers: NDArray[np.intp], /) -> Rows: ...
    def weighted(self, weights: NDArray[Any], /) -> Rows: ...

@type_check_only
class KMeansReport(TypedDict):
    centres: NDArray[np.float64]
    inertia: float
    occupied: int
    status: str
    iterations: int
    history: NDArray[np.float64]

@type_check_only
class MedianReport(TypedDict):
    point: NDArray[np.float64]
    distance: float
    gradient_norm: float
    row: int
    status: str
    history: NDArray[np.float64]

def kmeans(
    rows: Rows,
    *,
    clusters: int,
    given: NDArray[Any] | None,
    greedy: bool,
    starts: int,
    max_iter: int,
    tolerance: float,
    refine: bool | None,
    single_precision: bool,
    seed: int,
    observer: Callable[[str, int, float], bool] | None,
) -> tuple[KMeansReport, NDArray[np.int32]]: ...

@final
class Scan:
    def __init__(self, rows: Rows, single_precision: bool, seed: int, /) -> None: ...
    def fit(self, clusters: int, /) -> KMeansReport: ...

def nearest(rows: Rows, centres: NDArray[Any], strict: bool = True) -> NDArray[np.int32]: ...
def inertia(rows: Rows, centres: NDArray[Any], labels: NDArray[np.int32], /) -> float: ...
def distances(rows: Rows, centres: NDArray[Any], output: NDArray[Any], /) -> None: ...
def valley(rows: Rows, centres: NDArray[Any], /) -> tuple[float, float]: ...
def geometric_median(rows: Rows, max_iter: int, tolerance: float, /) -> MedianReport: ...
