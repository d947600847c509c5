"""Through the public interface: no column that the data determine is lost to its type or units."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import exact
from mlopt import LinearRegression, Moments, Ridge, RidgeCV
from mlopt.linear import _leave_one_out, _solve

STEPS = np.arange(6000)

NARROW_COLUMNS = {
    "float16 years": (2005 + STEPS % 20).astype(np.float16),
    "float16 pressures": (1010 + STEPS % 13 / 2).astype(np.float16),
    "float32 day numbers": (2_460_000 + STEPS % 3).astype(np.float32),
    "float32 dates": (20_240_101 + STEPS % 28).astype(np.float32),
    "microseconds": 8_000_000_000_000_000 + STEPS % 5,
}


def by_batches(X, y):
    halves = (slice(2000), slice(2000, None))
    return LinearRegression().fit_moments(sum(Moments().update(X[one], y[one]) for one in halves))


FITS = {
    "array": lambda X, y: LinearRegression().fit(X, y),
    "few rows": lambda X, y: LinearRegression().fit(X[:100], y[:100]),
    "frame": lambda X, y: LinearRegression().fit(pd.DataFrame(X), y),
    "dask": lambda X, y: LinearRegression().fit(da.from_array(X, (2500, -1)), y),
    "batches": by_batches,
    "ridge": lambda X, y: Ridge(1e-6).fit(X, y),
    "ridge cv": lambda X, y: RidgeCV([0, 1e-6]).fit(X, y),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("name", NARROW_COLUMNS)
def test_a_column_that_varies_in_its_last_digits_is_kept(name, fit):
    column = NARROW_COLUMNS[name]
    X = np.column_stack([column, (STEPS % 7).astype(column.dtype)])
    y = 2.0 * (column - column.min()) - STEPS % 7
    assert_allclose(FITS[fit](X, y).coef_, [2, -1], rtol=1e-6)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((3000, 200), np.asarray),
        ((40, 2100), np.asarray),
        ((3000, 200), sparse.csr_array),
        ((4000, 2001), sparse.csr_array),
        ((40, 2100), sparse.csr_array),
    ],
)
def test_whole_numbers_on_the_other_routes(shape, layout):
    rng = np.random.default_rng(0)
    X = (rng.random(shape) < 12 / min(shape) / 2).astype(np.float32)
    X[:, 0] = np.arange(shape[0]) % 3
    y = X @ rng.normal(size=shape[1]) + X[:, 0]
    expected = LinearRegression().fit(layout(X), y).coef_
    X[:, 0] += 9_000_000
    assert exact.relative_error(LinearRegression().fit(layout(X), y).coef_, expected) < 1e-9


@pytest.mark.parametrize("scale", [1, 1e4, 1e9, 1e20])
@pytest.mark.parametrize("n_rows", [200, 20_000])
def test_a_rounded_sum_is_collinear_though_large_floats_are_whole(n_rows, scale):
    rng = np.random.default_rng(0)
    parts = (scale * rng.uniform(1, 2, (n_rows, 2))).astype(np.float32)
    X = np.column_stack([parts, parts.sum(axis=1)])
    assert LinearRegression().fit(X, rng.normal(size=n_rows)).rank_ == 2


def test_one_fraction_makes_a_column_rounded():
    X = np.column_stack([np.full(6000, 2**22, np.float32), STEPS % 7]).astype(np.float32)
    X[5000, 0] += 1
    assert LinearRegression().fit(X, np.sin(STEPS)).rank_ == by_batches(X, STEPS).rank_ == 2
    X[5000, 0] -= 0.5
    assert LinearRegression().fit(X, np.sin(STEPS)).rank_ == by_batches(X, STEPS).rank_ == 1


def test_ridge_is_the_exact_optimum_even_along_rounding():
    rng = np.random.default_rng(0)
    X, y = rng.dirichlet(np.ones(3), 50).astype(np.float32), rng.normal(size=50)
    assert_allclose(Ridge(1e-12).fit(X, y).coef_, exact.solve(X, y, penalty=1e-12)[1:], rtol=1e-9)


def dummies_and(columns, n_levels=2100):
    levels = np.arange(len(columns)) % n_levels
    dummies = sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))
    return sparse.hstack([dummies, columns], format="csr"), levels


@pytest.mark.parametrize("penalty", [0, 1])
def test_a_timestamp_among_thousands_of_dummies(penalty):
    """With the dummies' part taken out, the timestamp's coefficient has a closed form."""
    rng = np.random.default_rng(0)
    times = 3e16 * rng.random(6300)
    X, levels = dummies_and(1.7e18 + times[:, None])
    times = X[:, [-1]].toarray()[:, 0] - 1.7e18
    y = rng.normal(size=2100)[levels] + times / 3e16 + 0.1 * rng.normal(size=6300)
    model = Ridge(penalty).fit(X, y)
    assert model.result_.method == ("conjugate gradients" if penalty else "LSQR")

    def effects(values):
        return np.bincount(levels, values - values.mean()) / (3 + penalty)

    within = times - times.mean() - effects(times)[levels]
    slope = within @ (y - y.mean()) / (within @ (times - times.mean()) + penalty)
    assert model.coef_[-1] == pytest.approx(slope, rel=1e-10)
    assert exact.relative_error(model.coef_[:-1], effects(y - slope * times)) < 1e-10


@pytest.fixture
def small_gram_limits(monkeypatch):
    """So that tables which a dense fit takes quickly count as large."""
    monkeypatch.setattr(_solve, "LARGEST_SPARSE_GRAM", 50)
    monkeypatch.setattr(_solve, "LARGEST_LAST_RESORT", 150)
    for module in (_solve, _leave_one_out):
        monkeypatch.setattr(module, "is_small_if_dense", lambda problem: False)


def hard_columns(name):
    rng = np.random.default_rng(0)
    starts = 1.7e12 + rng.integers(3e10, size=600)
    if name == "start and end":
        return np.column_stack([starts, starts + rng.integers(1000, size=600)])
    return rng.dirichlet(np.ones(3), 600).astype(np.float32)


@pytest.mark.usefixtures("small_gram_limits")
@pytest.mark.parametrize("name", ["start and end", "float32 shares"])
def test_what_iteration_cannot_settle_is_factorised_or_reported(name):
    columns, y = hard_columns(name), np.sin(np.arange(600))
    X = dummies_and(columns, 100)[0].astype(columns.dtype)
    model, dense = (LinearRegression().fit(one, y) for one in (X, X.toarray()))
    assert model.rank_ == dense.rank_ == 101
    assert_allclose(model.coef_, dense.coef_, rtol=1e-6)
    with pytest.warns(ConvergenceWarning, match="nearly dependent"):
        LinearRegression().fit(dummies_and(columns, 200)[0].astype(columns.dtype), y)


@pytest.mark.usefixtures("small_gram_limits")
@pytest.mark.parametrize("kind", [LinearRegression, Ridge, RidgeCV])
def test_a_timestamp_in_a_wide_sparse_table(kind):
    rng = np.random.default_rng(0)
    words = sparse.random_array((270, 900), density=0.02, rng=rng, format="csr")
    X = sparse.hstack([words, 1.7e18 + 3e16 * rng.random((270, 1))], format="csr")
    y = words @ rng.normal(size=900) + X[:, [-1]].toarray()[:, 0] / 3e16
    ours, dense = (kind().fit(one, y) for one in (X, X.toarray()))
    assert_allclose(ours.coef_, dense.coef_, rtol=1e-6, atol=0)
    assert getattr(ours, "best_score_", 0) == pytest.approx(getattr(dense, "best_score_", 0))


def test_an_iteration_limit_is_reported():
    X = sparse.random_array((3000, 2100), density=0.002, rng=np.random.default_rng(0))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = Ridge(1e-3, max_iter=3).fit(X, np.sin(np.arange(3000)))
    assert model.result_.status == "max_iter"


def trips(n_rows, seed):
    """Starts and ends in nanoseconds, with the two durations that make up each difference."""
    rng = np.random.default_rng(seed)
    starts = 1.7e18 + 2.0**20 * rng.integers(3 * 10**9, size=n_rows)
    waits, rides = 2.0**20 * rng.integers(10**5, size=(2, n_rows))
    others = rng.normal(size=(n_rows, 3))
    y = rides / rides.std() + others @ [1, 2, 3] + 0.1 * rng.normal(size=n_rows)
    return np.column_stack([starts, starts + waits + rides]), waits, rides, others, y


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("split", [False, True])
def test_a_wide_table_with_durations_beside_their_timestamps(split, penalty, layout):
    times, waits, rides, others, y = trips(25, seed=0)
    X = np.column_stack([times, *([waits, rides] if split else [waits + rides]), others])
    model = Ridge(penalty).fit(layout(np.pad(X, [(0, 0), (0, 2000)])), y)
    expected, units = exact.solve(X, y, penalty=penalty)[1:], X.std(axis=0)
    error = exact.relative_error(model.coef_[: len(units)] * units, expected * units)
    assert error <= model.result_.error_estimate <= 1e-8
