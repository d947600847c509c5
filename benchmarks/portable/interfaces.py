"""The job that times every method of a model on one table, through each kind of input."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.portable import estimators, timing

CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("column_"),
    "Polars": pl.DataFrame,
    "CSR": sparse.csr_matrix,
}
METHODS = ["predict", "transform", "decision_function", "predict_proba", "score"]


@dataclass(frozen=True)
class Input:
    """X and y are converted in the process that times them. Integer targets stay as they are."""

    container: str
    dtype: str
    X: Any
    y: Any

    def first_rows(self, count: int) -> estimators.Data:
        y = self.y[:count]
        rows = CONTAINERS[self.container](self.X[:count].astype(self.dtype))
        return rows, y if y.dtype.kind == "i" else y.astype(self.dtype)


def calls(model: Any, table: Input, small: int, streams: bool) -> Iterator[tuple[str, int, Any]]:
    """Each method with its row count. The methods after `fit` use the fit on the most rows."""
    data = {count: table.first_rows(count) for count in (1, small, len(table.y))}
    for n_rows in (small, len(table.y)):
        yield "fit", n_rows, functools.partial(model.fit, *data[n_rows])
    for method, (n_rows, (rows, targets)) in itertools.product(METHODS, data.items()):
        if hasattr(model, method) and (method, n_rows) != ("score", 1):
            arguments = (rows, targets) if method == "score" else (rows,)
            yield method, n_rows, functools.partial(getattr(model, method), *arguments)
    if streams:
        for n_rows, arguments in data.items():
            update = copy.deepcopy(model).partial_fit
            yield "partial_fit", n_rows, functools.partial(update, *arguments)


def time_methods(
    make: estimators.Factory, inputs: Sequence[Input], small: int, streams: bool, threads: int
) -> dict[tuple[str, int, str, str], float]:
    """Seconds for each method, row count, container and dtype."""
    model, times = make(), {}
    with threadpool_limits(threads):
        timing.let_workers_sleep()
        for table in inputs:
            model.fit(*table.first_rows(small))  # Pays for late imports and for starting threads.
            for method, n_rows, call in calls(model, table, small, streams):
                seconds = timing.best_time(call, patience=0.02, settle=False).seconds
                times[method, n_rows, table.container, table.dtype] = seconds
    return times
