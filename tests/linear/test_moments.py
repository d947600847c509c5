import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import exact
from mlopt import LinearRegression, Moments, Ridge

X, y = exact.regression(1000, 4)
WEIGHTS = 1 + np.arange(1000) % 3


def test_means_and_cross_products():
    parts = [Moments().update(X[i::3], y[i::3], WEIGHTS[i::3]) for i in range(3)]
    total = pickle.loads(pickle.dumps(sum(parts) + Moments()))
    columns = np.column_stack([X, y])
    assert (total.n_rows, total.weight, parts[0].n_rows) == (1000, WEIGHTS.sum(), 334)
    assert_allclose(total.means, np.average(columns, axis=0, weights=WEIGHTS), rtol=1e-13)
    covariance = np.cov(columns.T, aweights=WEIGHTS, bias=True)
    assert_allclose(total.cross_products, covariance * WEIGHTS.sum(), rtol=1e-12)
    assert_allclose(Ridge().fit_moments(total).coef_, Ridge().fit(X, y, WEIGHTS).coef_, rtol=1e-14)
    assert len(pickle.dumps(total)) < 1.05 * len(pickle.dumps(Moments().update(X[:1], y[:1])))


@pytest.mark.parametrize("make", [LinearRegression, Ridge, lambda: Ridge(fit_intercept=False)])
def test_partial_fit_matches_fit_from_the_first_row(make):
    model = make()
    for row in range(12):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
        whole = make().fit(X[: row + 1], y[: row + 1])
        assert_allclose(model.coef_, whole.coef_, rtol=1e-12, atol=1e-14)
        assert model.intercept_ == pytest.approx(whole.intercept_, rel=1e-12)


def test_a_hundred_batches_far_from_the_origin():
    model = LinearRegression()
    for rows in np.split(np.arange(1000), 100):
        model.partial_fit(X[rows] + 1e9, y[rows])
    assert_allclose(model.coef_, LinearRegression().fit(X + 1e9, y).coef_, rtol=1e-14)


def test_rough_moments_say_so():
    rows, targets = exact.regression(20_000, 4, 1e3, noise=1e-3)
    model = LinearRegression().fit(rows[:-1], targets[:-1])
    refined_estimate = model.result_.error_estimate
    model.partial_fit(rows[-1:], targets[-1:])
    accurate = LinearRegression().fit_moments(Moments().update(rows, targets))
    assert exact.relative_error(model.coef_, accurate.coef_) < model.result_.error_estimate
    assert model.result_.error_estimate > 10 * refined_estimate


def test_a_model_keeps_its_own_moments():
    moments = Moments().update(X, y)
    model = LinearRegression().fit_moments(moments)
    moments.update(X, y)
    assert model.moments_.n_rows == 1000


@pytest.mark.parametrize(
    ("rows", "targets", "message"),
    [
        (X[:, :3], y, "X has 3 features|must stay"),
        (X, np.column_stack([y, y]), r"must stay \(4, 1\), got \(4, 2\)"),
        (X, np.where(y > y.mean(), np.nan, y), "y contains NaN"),
        (X * 1e200, y, "overflow"),
    ],
)
def test_a_failed_update_changes_nothing(rows, targets, message):
    moments, model = Moments().update(X, y), LinearRegression().fit(X, y)
    before = pickle.dumps((moments, model))
    for add in (moments.update, model.partial_fit):
        with pytest.raises(ValueError, match=message):
            add(rows, targets)
    assert pickle.dumps((moments, model)) == before


def test_column_names_are_checked():
    frame = pd.DataFrame(X, columns=list("abcd"))
    moments = Moments().update(frame, y)
    assert_array_equal(LinearRegression().fit_moments(moments).feature_names_in_, list("abcd"))
    with pytest.raises(ValueError, match="columns of X must stay"):
        moments.update(frame[list("dcba")], y)


def test_wide_fits_keep_moments_only_when_asked():
    rows, targets = exact.regression(400, 300)
    model = LinearRegression().fit(rows, targets)
    for call in (model.summary, lambda: model.partial_fit(rows, targets)):
        with pytest.raises(ValueError, match="statistics=True"):
            call()
    assert LinearRegression(statistics=True).fit(rows, targets).summary().degrees_of_freedom == 99
    with pytest.raises(ValueError, match="no rows"):
        LinearRegression().fit_moments(Moments())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_rows", [7, 700])
def test_the_products_are_within_their_stated_error(n_rows, weighted, each_level):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(n_rows, 4))
    # Two-valued columns round the same way again and again.
    rows = np.c_[np.where(normal[:, 0] > 0, 0.1, 0.7), 1e9 + normal[:, 1], np.exp(8 * normal[:, 2])]
    weights = 10 ** rng.uniform(-9, 9, n_rows) if weighted else np.ones(n_rows)
    state = Moments().update(rows, normal[:, 3], weights if weighted else None)._state
    exactly = np.vectorize(Fraction)
    shifted = exactly(np.c_[np.ones(n_rows), rows, normal[:, 3]]) - exactly(state["shift"])
    misses = exactly(state["high"]) + exactly(state["low"]) - shifted.T * exactly(weights) @ shifted
    assert np.all(np.abs(misses.astype(float)) <= 2 * np.outer(state["errors"], state["errors"]))


def test_updates_from_several_threads_lose_no_rows():
    total = pickle.loads(pickle.dumps(Moments()))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: total.update(X, y), range(200)))
    assert total.n_rows == 200 * len(X)
    assert_allclose(total.cross_products, 200 * Moments().update(X, y).cross_products)


DAMAGE = {
    "shorter": lambda values: values[:-1],
    "longer": lambda values: np.concatenate([values] * 50),
    "narrower": lambda values: values[..., :2],
    "empty": lambda values: values[:0],
    "deeper": lambda values: values[None],
    "not finite": lambda values: values * np.nan,
    "text": lambda values: "text",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["precisions", "shift", "high", "low", "errors"])
def test_damaged_moments_are_refused(name, damage):
    model = LinearRegression().fit(X, y)
    state = model.moments_._state
    state[name] = DAMAGE[damage](state[name])
    if name == "precisions" and damage in ("shorter", "narrower", "text"):
        # That looks like a state with fewer features and more targets.
        with pytest.raises(ValueError, match="must stay"):
            model.partial_fit(X, y)
        return
    for use in (
        lambda: model.partial_fit(X, y),
        lambda: Ridge().fit_moments(model.moments_),
        lambda: model.moments_.cross_products,
        model.summary,
    ):
        with pytest.raises(ValueError, match="damaged"):
            use()
