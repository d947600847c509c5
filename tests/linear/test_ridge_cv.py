"""How `RidgeCV` talks to scorers and splitters, and the rows that it must refit."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import make_scorer
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import exact
from mlopt import Ridge, RidgeCV

X, y = exact.regression(60, 4)
WEIGHTS = 1.0 + np.arange(60) % 3
ALPHAS = [0.01, 1.0, 100.0]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("routing")
def test_groups_reach_the_splitter():
    options = {"groups": np.arange(60) // 7, "sample_weight": WEIGHTS}
    ours, theirs = (
        kind(ALPHAS, cv=GroupKFold(3)).fit(X, y, **options)
        for kind in (RidgeCV, linear_model.RidgeCV)
    )
    assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))
    pipeline = make_pipeline(StandardScaler(), RidgeCV(ALPHAS, cv=GroupKFold(3)))
    scaled = pipeline.fit(X, y, **options)[0].transform(X)
    assert pipeline[1].best_score_ == ours.fit(scaled, y, **options).best_score_
    with pytest.raises(TypeError, match="grups"):
        RidgeCV(ALPHAS).fit(X, y, grups=options["groups"])


def costly_error(truth, fitted, cost, sample_weight=None):
    return -np.average(cost * np.abs(truth - fitted), weights=sample_weight)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("cv", [None, 3])
def test_metadata_reach_the_scorer(cv):
    scorer = make_scorer(costly_error).set_score_request(cost=True, sample_weight=True)
    cost = np.linspace(1, 9, 60)
    ours, theirs = (
        kind(ALPHAS, scoring=scorer, cv=cv).fit(X, y, WEIGHTS, cost=cost)
        for kind in (RidgeCV, linear_model.RidgeCV)
    )
    assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


@pytest.mark.usefixtures("routing")
def test_a_row_of_weight_zero_takes_its_metadata_with_it():
    scorer = make_scorer(costly_error).set_score_request(cost=True, sample_weight=True)
    model, cost = RidgeCV(ALPHAS, scoring=scorer), np.linspace(1, 9, 60)
    expected = model.fit(X[1:], y[1:], WEIGHTS[1:], cost=cost[1:]).best_score_
    assert model.fit(X, y, np.r_[0, WEIGHTS[1:]], cost=cost).best_score_ == pytest.approx(expected)


def test_metadata_without_routing_are_refused():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        RidgeCV(cv=GroupKFold(3)).fit(X, y, groups=np.arange(60))


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("targets", [y, y[:, None]])
def test_one_target_is_flat_for_the_scorer(targets, cv):
    shapes = set()

    def score(truth, fitted):
        shapes.add((truth.ndim, fitted.ndim))
        return 0.0

    RidgeCV(scoring=make_scorer(score), cv=cv).fit(X, targets)
    assert shapes == {(1, 1)}


@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
@pytest.mark.parametrize("cv", [None, 3])
def test_a_nan_score_is_never_chosen(cv):
    scorer = make_scorer(lambda truth, fitted: np.nan if np.std(fitted) < 0.1 else -np.inf)
    with np.errstate(invalid="ignore"):
        assert RidgeCV([1e9, 0.01], scoring=scorer, cv=cv).fit(X, y).alpha_ == 0.01
    with pytest.raises(ValueError, match="NaN for every alpha"):
        RidgeCV([1e9], scoring=scorer, cv=cv).fit(X, y)


@pytest.mark.parametrize("shape", [(12, 3), (6, 15)])
@pytest.mark.parametrize(("size", "alpha"), [(1, 0), (1e9, 1)])
def test_a_row_that_alone_determines_a_coefficient(size, alpha, shape):
    rows, targets = exact.regression(*shape)
    rows[:, 0] = size * (np.arange(len(rows)) == 2)
    weights = np.arange(len(rows)) % 4
    model = RidgeCV([alpha], store_cv_results=True).fit(rows, targets, weights)
    expected = [
        weights[row] * exact.left_out_residual(rows, targets, row, True, weights, alpha) ** 2
        for row in range(len(rows))
    ]
    assert_allclose(model.cv_results_[:, 0], expected, rtol=1e-7)
    assert model.best_score_ == pytest.approx(-sum(expected) / np.count_nonzero(weights))


@pytest.mark.parametrize("shape", [(12, 3), (6, 300)])
def test_constant_columns_leave_the_mean(shape):
    targets = np.sin(np.arange(shape[0]))
    model = RidgeCV([0, 1], store_cv_results=True).fit(np.full(shape, 0.1), targets)
    misses = (targets - targets.mean()) * len(targets) / (len(targets) - 1)
    assert_allclose(model.cv_results_, np.c_[misses, misses] ** 2)
    assert not model.coef_.any()


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, None])
def test_folds_know_the_rounding_of_each_column(container):
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet(np.ones(3), 60).astype(np.float16), rng.normal(size=60)
    other = rng.normal(size=60).astype(np.float16)
    X = np.column_stack([shares, other])
    expected = cross_val_score(Ridge(0), X, y, cv=3).mean()
    if container:
        X = container(dict(zip("abc", shares.T.copy(), strict=True), d=other.astype(np.float64)))
    assert RidgeCV([0], cv=3).fit(X, y).best_score_ == pytest.approx(expected, rel=1e-4)
