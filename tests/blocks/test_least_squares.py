import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

import layouts
import mlopt
from mlopt import LinearRegression, Ridge

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40_000, 6)) * [1, 10, 100, 1e-3, 1, 1] + [0, 0, 1e4, 0, 5, 0]
Y = X @ RNG.normal(size=(6, 2)) + RNG.normal(size=(len(X), 2)) + 3
y = Y[:, 0]


@pytest.mark.parametrize("y_layout", [np.asarray, list, *layouts.LAYOUTS])
@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_any_pair_of_layouts_matches_numpy(layout, y_layout):
    model = LinearRegression().fit(layout(X), y_layout(y))
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    assert_allclose(model.coef_, expected, rtol=1e-9)
    assert_allclose(model.intercept_, y.mean() - X.mean(axis=0) @ expected, rtol=1e-9)


def test_partitions_of_unknown_and_different_lengths_are_lined_up():
    pieces = [dask.delayed(part) for part in np.split(y, [5, 30_000])]
    targets = da.concatenate([da.from_delayed(piece, (np.nan,), float) for piece in pieces])
    model = LinearRegression().fit(layouts.frame(X), targets)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-10)


@pytest.mark.parametrize("layout", [layouts.unknown, layouts.frame, layouts.split_by_column])
def test_weighted_ridge_on_two_targets_with_lazy_predictions(layout):
    weights = np.arange(len(X)) % 3 * (np.arange(len(X)) > 14_000)
    rows, targets = layout(X), layout(Y)
    model = Ridge([1, 50]).fit(rows, targets, layouts.many(weights))
    expected = Ridge([1, 50]).fit(X, Y, weights)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-10)
    predictions = model.predict(rows)
    assert isinstance(predictions, da.Array)
    assert_allclose(predictions.compute(), expected.predict(X), rtol=1e-10)
    score = r2_score(Y, expected.predict(X), sample_weight=weights)
    assert_allclose(1 - model.score(rows, targets, weights), 1 - score, rtol=1e-8)
    assert b"dask" not in pickle.dumps(model)


def hard_designs():
    t = np.linspace(1, 2, 30_000)
    noise = RNG.normal(size=(len(t), 80))
    shares = RNG.dirichlet(np.ones(4), len(t)).astype(np.float32)
    return {
        "needs refinement": np.vander(t, 4)[:, :-1],
        "needs extended precision": np.vander(t, 10)[:, :-1],
        "far offset": noise[:, :3] + 1e13,
        "repeated and constant columns": np.c_[noise[:, :3], noise[:, 0], np.full(len(t), 0.1)],
        "sorted dummies among many columns": np.c_[noise, np.eye(3).repeat(10_000, axis=0)],
        "float32 shares": shares,
        "tiny in some blocks": np.c_[t, np.exp(-400 * (t - 1))],
        "fewer rows than columns": noise[:30],
    }


@pytest.mark.parametrize("name", hard_designs())
def test_ill_conditioned_fits_match_those_in_memory(name):
    rows = hard_designs()[name]
    targets = np.sin(np.linspace(0, 5, len(rows))) + rows[:, 0] - rows[:, 0].mean()
    model = LinearRegression().fit(layouts.uneven(rows), layouts.many(targets))
    expected = LinearRegression().fit(rows, targets)
    assert model.rank_ == expected.rank_
    assert_allclose(model.coef_, expected.coef_, rtol=1e-9, atol=1e-11 * abs(expected.coef_).max())
    assert model.result_.success


def test_an_ordinary_fit_reads_each_block_once():
    reads = []
    LinearRegression().fit(layouts.counting(X, reads), RNG.normal(size=len(X)))
    assert sorted(reads) == [0, 1, 2, 3]


def test_lstsq_moments_partial_fit_and_summary():
    rows, targets = layouts.uneven(X), layouts.uneven(y)
    assert_allclose(mlopt.lstsq(rows, targets).x, mlopt.lstsq(X, y).x, rtol=1e-10)
    assert_allclose(mlopt.Moments().update(rows, targets).means, np.c_[X, y].mean(axis=0))
    model = LinearRegression().fit(X[:100], y[:100]).partial_fit(rows[100:], targets[100:])
    expected = LinearRegression().fit(X, y).summary()
    assert_allclose(model.summary().standard_errors, expected.standard_errors, rtol=1e-8)


def test_bad_input_is_named():
    rows, holed = layouts.uneven(X), y.copy()
    holed[3] = np.inf
    for arguments, message in [
        ((rows, None), "y is None"),
        ((rows, y[1:]), "y must have one entry for each of the 40000 rows, got 39999"),
        ((layouts.frame(X), layouts.frame(y[1:])), "40000 rows, got 39999"),
        ((rows, holed), "block 2.*y contains infinity at row 2"),
        ((rows, layouts.frame(y).astype(str)), "text"),
        ((rows[:0], y[:0]), "0 sample"),
        ((rows * 1e-200, y), "underflow"),
        ((rows * 1e200, y), "overflow"),
        ((da.zeros((10, 20_000)), y[:10]), "limited to 16000 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            LinearRegression().fit(*arguments)
