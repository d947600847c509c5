"""A local Dask cluster, and fits on arrays that it holds."""

import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import dask.array as da
import distributed

from benchmarks.portable import estimators, timing

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@contextmanager
def two_workers(**options: Any) -> Iterator[distributed.Client]:
    """Processes of one thread each. They inherit this one's environment."""
    with (
        mock.patch.dict(os.environ, ONE_THREAD),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def persisted(data: estimators.Data, n_blocks: int) -> estimators.Data:
    rows = len(data[0]) // n_blocks
    return tuple(da.from_array(one, (rows, *one.shape[1:])).persist() for one in data)


def timed_fits(makes: Sequence[estimators.Factory], data: estimators.Data) -> list[timing.Timing]:
    """One fit of each model or, if there is only one, the best of three."""
    fits = []
    for make in makes:
        model = make()
        fit = functools.partial(model.fit, *data)
        seconds = min(timing.once(fit) for _ in range(3 if len(makes) == 1 else 1))
        fits.append(timing.Timing(seconds, estimators.fitted_state(model)))
    return fits


def fits_on_workers(
    cases: dict[str, list[estimators.Factory]], data: estimators.Data, n_blocks: int
) -> dict[str, list[timing.Timing]]:
    """On a cluster that lasts as long as the job, so that two libraries' never run together."""
    with two_workers():
        held = persisted(data, n_blocks)
        distributed.wait(held)
        return {name: timed_fits(makes, held) for name, makes in cases.items()}
