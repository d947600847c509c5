"""What holds for all the estimators alike."""

import copy
import multiprocessing
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import estimators
import mlopt
import reference
from estimators import fitted, targets

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = reference.blobs(150, 4, 3)


@pytest.fixture(params=estimators.EVERY, ids=estimators.name)
def estimator(request):
    return request.param


def test_the_list_is_whole():
    exported = (getattr(mlopt, name) for name in mlopt.__all__)
    kinds = {one for one in exported if isinstance(one, type) and issubclass(one, BaseEstimator)}
    assert set(map(type, estimators.EVERY)) == kinds


def test_a_huge_outlier_of_weight_zero_changes_nothing(estimator):
    y, weights = targets(estimator, X), 1.0 + np.arange(len(X)) % 3
    wild = y[0] if is_classifier(estimator) else 1e200
    with_it = fitted(
        estimator, np.insert(X, 7, 1e200, 0), np.insert(y, 7, wild), np.insert(weights, 7, 0)
    )
    assert_array_equal(with_it.predict(X), fitted(estimator, X, y, weights).predict(X))


@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, np.flipud])
def test_float16_equals_its_values_in_float64(estimator, view):
    halves = view(X.astype(np.float16))
    rows = halves.astype(np.float64)
    y = targets(estimator, rows)
    model = fitted(estimator, halves, y)
    expected = fitted(estimator, rows, y).predict(rows)
    assert_allclose(model.predict(halves), expected, rtol=1e-6, atol=1e-6)
    halves[3, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(halves)


def test_read_only_input_and_a_model_mapped_read_only(estimator, tmp_path):
    rows, y, weights = X.copy(), targets(estimator, X), np.ones(len(X))
    for array in (rows, y, weights):
        array.flags.writeable = False
    model = fitted(estimator, rows, y, weights)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(mapped.predict(rows), model.predict(rows))
    if hasattr(model, "partial_fit"):
        assert_array_equal(
            mapped.partial_fit(rows, y).predict(X), model.partial_fit(rows, y).predict(X)
        )


def predictions(estimator):
    rows = np.tile(X, (20, 1))
    return fitted(estimator, rows, targets(estimator, rows)).predict(X).tobytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_the_parent_and_then_in_forked_workers():
    expected = list(map(predictions, estimators.EVERY))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(predictions, estimators.EVERY).get(timeout=120) == expected


def spoiled(array, value):
    array = array.astype(float)
    array[101] = value
    return array


def test_bad_input_is_named_and_leaves_the_model_as_it_was(estimator):
    y = targets(estimator, X)
    model = fitted(estimator, X, y)
    before = pickle.dumps(model)
    outside = sparse.csr_array(X)
    outside.indices[-1] = 10**6
    cases = [
        (spoiled(X, np.nan), y, None, "X contains NaN at row 101"),
        (spoiled(X, -np.inf), y, None, "X contains infinity at row 101"),
        (X * 1e200, y, None, "overflow"),
        (X[:0], y[:0], None, "X has 0 sample"),
        (pd.DataFrame(X).astype({2: str}), y, None, "Column 2 of X holds text"),
        (outside, y, None, "X is a sparse matrix whose indices lie outside"),
        (X, y, np.ones(7), "sample_weight must hold one weight for each"),
        (X, y, spoiled(np.ones(len(X)), -1), "sample_weight .* not negative"),
    ]
    if is_classifier(model) or is_regressor(model):
        cases += [
            (X, y[1:], None, "y .* each of the 150 rows"),
            (X, spoiled(y, np.nan), None, "y contains NaN"),
        ]
    for method in filter(model.__dir__().__contains__, ["fit", "partial_fit"]):
        for rows, labels, weights, message in cases:
            with pytest.raises(ValueError, match=message):
                getattr(model, method)(rows, labels, sample_weight=weights)
    for rows, _, _, message in [*cases[:2], *cases[3:6]]:
        with pytest.raises(ValueError, match=message):
            model.predict(rows)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 3])
def test_scores_are_scikit_learns(estimator, weights):
    y = targets(estimator, X)
    model, other = fitted(estimator, X, y), y[::-1]
    if is_classifier(model):
        expected = metrics.accuracy_score(other, model.predict(X), sample_weight=weights)
    elif is_regressor(model):
        expected = metrics.r2_score(other, model.predict(X), sample_weight=weights)
        assert model.score(X, np.full(len(X), 0.1), weights) == 0
        with pytest.raises(ValueError, match="y contains NaN"):
            model.score(X, spoiled(y, np.nan))
    else:
        expected = -reference.inertia(X, model.cluster_centers_, 1 if weights is None else weights)
    assert_allclose(model.score(X, pd.Series(other), sample_weight=weights), expected, rtol=1e-12)


def test_in_a_pipeline_and_a_parallel_grid_search(estimator):
    frame, y = pd.DataFrame(X).add_prefix("x"), targets(estimator, X)
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).set_output(transform="pandas")
    grid = {"standardscaler__with_std": [True, False]}
    parallel, serial = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise").fit(frame, y)
        for jobs in (2, 1)
    )
    assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert list(parallel.best_estimator_[-1].feature_names_in_) == list(frame)


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
@pytest.mark.parametrize("transformer", estimators.EVERY[:2], ids=estimators.name)
def test_set_output(transformer, output, kind):
    model = copy.copy(transformer).set_output(transform=output)
    for distances in (model.fit_transform(X), model.transform(X)):
        assert isinstance(distances, kind)
        assert list(distances.columns) == [f"{estimators.name(model).lower()}{i}" for i in range(3)]


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_few_wide_sparse_rows_are_predicted_like_dense_ones(estimator, layout):
    wide = np.hstack([X, np.zeros((len(X), 90)), X[:, :1] > 0])
    model, rows = fitted(estimator, wide, targets(estimator, X)), wide[:3].copy()
    rows[1] = 0
    assert_allclose(model.predict(layout(rows)), model.predict(rows), rtol=1e-9, atol=1e-12)
    rows[2, 50] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2, column 50"):
        model.predict(layout(rows))
