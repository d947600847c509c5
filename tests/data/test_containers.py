"""Every estimator gives the same result for the same rows, in whatever container they come."""

import decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier

import estimators
import mlopt

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def columns_of(X):
    return {f"x{position}": column for position, column in enumerate(X.T)}


def in_pandas(*dtypes):
    """The columns take the types in turn."""

    def hold(X, y, weights):
        frame = pd.DataFrame(columns_of(X), index=np.arange(len(X))[::-1] // 2)
        frame = frame.astype({name: dtypes[n % len(dtypes)] for n, name in enumerate(frame)})
        return frame, pd.Series(y).astype(dtypes[0]), pd.Series(weights).astype(dtypes[-1])

    return hold


def in_polars(*dtypes):
    def hold(X, y, weights):
        frame = pl.DataFrame(columns_of(X))
        frame = frame.cast({name: dtypes[n % len(dtypes)] for n, name in enumerate(frame.columns)})
        return frame, pl.Series(y).cast(dtypes[0]), pl.Series(weights).cast(dtypes[-1])

    return hold


def in_polars_arrays(X, y, weights):
    return pl.DataFrame({"first": X[:, 0], "rest": X[:, 1:]}), pl.Series(y), pl.Series(weights)


def in_lazy_polars(X, y, weights):
    frame = pl.LazyFrame(columns_of(X) | {"y": y, "w": weights})
    return frame.drop("y", "w"), y, frame.select("w")


def in_arrow(X, y, weights):
    table = pa.table(columns_of(X) | {"y": y, "w": weights})
    table = pa.concat_tables([table[:7], table[7:]])
    return table.drop_columns(["y", "w"]), table["y"], table["w"]


def in_arrow_batch_of_lists(X, y, weights):
    return pa.record_batch({"rows": X.tolist()}), pa.array(y), pa.array(weights)


def in_dask_frame(X, y, weights):
    frame = dd.from_pandas(pd.DataFrame(columns_of(X) | {"y": y, "w": weights}), npartitions=2)
    return frame.drop(columns=["y", "w"]), frame["y"], frame["w"]


def in_dask_arrays(X, y, weights):
    return da.from_array(X, (len(X) // 2, 3)), da.from_array(y, 17), weights


def in_lists(X, y, weights):
    return [list(map(decimal.Decimal, row)) for row in X], y.tolist(), tuple(weights)


def only_x(hold):
    return lambda X, y, weights: (hold(X), y, weights)


def unsorted_with_stale_flags(X):
    matrix = sparse.csr_matrix(X[:, ::-1])
    assert matrix.has_canonical_format
    matrix.indices = X.shape[1] - 1 - matrix.indices
    return matrix


DENSE = {
    "lists": in_lists,
    "int16": lambda X, y, weights: (X.astype("i2"), y.astype("u1"), weights.astype("f2")),
    "pandas": in_pandas(float),
    "pandas mixed": in_pandas("i1", "f4", object, "u8"),
    "pandas nullable": in_pandas("Int16", "Float64"),
    "pandas Arrow": in_pandas("int32[pyarrow]", "double[pyarrow]"),
    "Polars": in_polars(pl.Int8, pl.Float64, pl.UInt64),
    "Polars wide": in_polars(pl.Int128, pl.Decimal(20, 2), pl.UInt128),
    "Polars arrays": in_polars_arrays,
    "Polars lazy": in_lazy_polars,
    "Arrow": in_arrow,
    "Arrow lists": in_arrow_batch_of_lists,
    "Dask frame": in_dask_frame,
    "Dask arrays": in_dask_arrays,
}
SPARSE = {
    "pandas sparse": in_pandas(pd.SparseDtype(int, 0), pd.SparseDtype(float, 0), float),
    "stale flags": only_x(unsorted_with_stale_flags),
    **{
        name: only_x(getattr(sparse, f"{name}_array"))
        for name in ["csc", "coo", "bsr", "lil", "dok"]
    },
}


def outcome(estimator, X, y, weights):
    model = clone(estimator).fit(X, y, sample_weight=weights)
    score = model.score(X, y, sample_weight=weights)
    return np.r_[model.result_.fun, score, np.asarray(model.predict(X), float)]


@pytest.mark.parametrize(
    ("containers", "plain"),
    [(DENSE, np.asarray), (SPARSE, sparse.csr_array)],
    ids=["dense", "sparse"],
)
@pytest.mark.parametrize("estimator", estimators.EVERY, ids=estimators.name)
def test_the_container_changes_nothing(estimator, containers, plain):
    """Each container gets a table of its own, of small whole numbers, which every type holds."""
    for seed, (name, hold) in enumerate(containers.items()):
        rng = np.random.default_rng([seed, estimators.EVERY.index(estimator)])
        shape = rng.integers(30, 60), rng.integers(3, 7)
        X = 1.0 * rng.integers(1, 100, shape) * (rng.random(shape) < 0.7)
        y = (X[:, 0] + X[:, 1] + rng.integers(0, 9, len(X))).astype(int)
        y = y // 80 if is_classifier(estimator) else y // 2
        weights = 1.0 * rng.integers(0, 4, len(X))
        model = clone(estimator)
        if isinstance(model, mlopt.KMeans) and name.startswith("Dask"):  # It has other starts.
            model.set_params(init=X[:3])
        if estimator in estimators.CONVEX and name.startswith("Dask"):
            # The workers take other steps. The optimum must agree, as far as each fit proves it.
            with dask.config.set(scheduler="synchronous"):
                found = estimators.fitted(model, *hold(X, y, weights)).result_
            expected = estimators.fitted(model, X, y, weights).result_
            excess = found.fun - expected.fun
            assert found.success
            assert -expected.duality_gap - 1e-12 <= excess <= found.duality_gap + 1e-12
            continue
        with dask.config.set(scheduler="synchronous"):
            found = outcome(model, *hold(X, y, weights))
        assert_allclose(found, outcome(model, plain(X), y, weights), 1e-9, 1e-9, err_msg=name)
