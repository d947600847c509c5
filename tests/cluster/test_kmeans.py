"""The estimator's interface: starts, methods, parameters and reports."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reference
from mlopt import KMeans

X = reference.blobs(600, 5, 4)


def test_performance_hints_change_nothing():
    plain = KMeans(4, random_state=0).fit(X)
    hinted = KMeans(4, random_state=0, algorithm="elkan", copy_x=False).fit(X)
    assert_array_equal(plain.cluster_centers_, hinted.cluster_centers_)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "precision"), [(np.float32, 2e-6), (np.float64, 1e-12)])
@pytest.mark.parametrize(("n_columns", "k"), [(1, 1), (3, 7), (20, 16), (45, 37)])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_transform_and_score(offset, n_columns, k, dtype, precision, layout):
    data = (reference.blobs(203, n_columns, 5) + offset).astype(dtype)
    model = KMeans(k, random_state=0).fit(data)
    rows = np.vstack([data, model.cluster_centers_])
    distances = model.transform(layout(rows))
    assert distances.dtype == dtype
    expected = reference.squared_distances(rows, model.cluster_centers_)
    assert_allclose(distances, np.sqrt(expected), rtol=precision)
    weights = np.arange(len(rows)) % 3
    score = model.score(layout(rows), sample_weight=weights)
    assert score == pytest.approx(-weights @ expected.min(axis=1), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_whose_squares_leave_its_range(scale):
    data = (X * scale).astype(np.float32)
    model = KMeans(4, random_state=0).fit(data)
    expected = reference.squared_distances(data, model.cluster_centers_)
    assert_array_equal(model.labels_, expected.argmin(axis=1))
    assert_allclose(model.transform(data), np.sqrt(expected), rtol=1e-6)


def test_fit_variants_agree():
    model = KMeans(4, random_state=0)
    weights = np.linspace(0, 1, len(X))
    fitted = clone(model).fit(X, sample_weight=weights)
    assert_array_equal(model.fit_predict(X, sample_weight=weights), fitted.predict(X))
    assert_array_equal(model.fit_transform(X, sample_weight=weights), fitted.transform(X))


@pytest.mark.parametrize("n_columns", [2, 20])
def test_seeding_finds_a_few_far_rows_among_many(n_columns):
    data = np.random.default_rng(0).normal(size=(60_000, n_columns))
    data[[7, 31_001, 59_999], 0] = [1e4, -1e4, 3e4]
    for seed in range(5):
        model = KMeans(4, refine=False, max_iter=1, random_state=seed).fit(data)
        assert sorted(np.bincount(model.labels_)) == [1, 1, 1, 59_997]


@pytest.mark.parametrize("n_rows", [2000, 20_000])
def test_seeding_is_as_good_as_scikit_learns(n_rows):
    data = reference.blobs(n_rows, 3, 40, spread=0.4)
    options = {"n_clusters": 40, "max_iter": 1}
    ours = [KMeans(**options, refine=False, random_state=s).fit(data).inertia_ for s in range(20)]
    theirs = [
        sklearn.cluster.KMeans(**options, random_state=s).fit(data).inertia_ for s in range(20)
    ]
    assert np.mean(ours) < np.mean(theirs) + 2 * np.std(theirs) / np.sqrt(10)


def test_random_starts_are_drawn_by_weight():
    rows, weights = np.array([[0.0], [10.0], [11.0]]), [1, 30, 30]
    options = {"init": "random", "n_init": 1, "max_iter": 1, "refine": False}
    fits = [KMeans(2, **options, random_state=s).fit(rows, None, weights) for s in range(400)]
    # Only a start that includes the light row leaves a centre on it. That has chance 0.048.
    assert 8 <= sum(fit.cluster_centers_.min() == 0 for fit in fits) <= 33


def test_more_starts_keep_the_best():
    data = reference.blobs(500, 2, 20, spread=0.2)
    inertias = [
        KMeans(20, init="random", n_init=n_init, refine=False, random_state=0).fit(data).inertia_
        for n_init in (1, 10, "auto", 60)
    ]
    assert inertias[0] > inertias[1] == inertias[2] >= inertias[3]


def test_callable_init():
    model = KMeans(4, init=lambda rows, k, random_state: rows[:k], refine=False).fit(X)
    assert_array_equal(model.cluster_centers_, KMeans(4, init=X[:4]).fit(X).cluster_centers_)


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_seeds_repeat(make):
    first, again, other = (KMeans(30, random_state=make(seed)).fit(X) for seed in (1, 1, 2))
    assert_array_equal(first.cluster_centers_, again.cluster_centers_)
    assert not np.array_equal(first.cluster_centers_, other.cluster_centers_)


def test_result_reports_what_happened():
    result = KMeans(9, random_state=0).fit(X).result_
    assert (result.success, result.status) == (True, "converged")
    assert "local" in result.message
    assert result.method == "Lloyd from k-means++, refined"
    assert result.n_iter == len(result.history)
    assert (np.diff(result.history) <= 1e-9).all()
    assert result.fun == pytest.approx(result.history[-1])

    model = KMeans(9, init=X[:9], max_iter=2).fit(X)
    assert (model.result_.success, model.result_.status, model.n_iter_) == (False, "max_iter", 2)
    assert model.result_.method == "Lloyd from given centres"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be an integer of at least 1, got 0"),
        ({"n_clusters": 2.0}, "n_clusters must be an integer"),
        ({"n_clusters": 601}, "n_samples=600 should be >= n_clusters=601"),
        ({"init": "kmeans"}, "init must be one of"),
        ({"init": np.zeros((3, 5))}, r"init must have shape .* \(8, 5\), got \(3, 5\)"),
        ({"init": np.full((8, 5), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init must be"),
        ({"n_init": "many"}, "n_init must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"tol": -1}, "tol must be"),
        ({"tol": np.nan}, "tol must be"),
        ({"refine": "yes"}, "refine must be"),
        ({"algorithm": "full"}, "algorithm must be"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(X)


def test_misuse_after_and_before_fit():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    model = KMeans(3).fit(X)
    with pytest.raises(ValueError, match="X has 4 features, but KMeans is expecting 5"):
        model.predict(X[:, :4])
    model.cluster_centers_ = np.zeros((3, 2))
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.transform(X)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0)).set_output(
        transform="pandas"
    )
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 4]}, cv=2).fit(X)
    assert list(search.transform(X).columns) == ["kmeans0", "kmeans1", "kmeans2", "kmeans3"]


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("position", [0, 1])
def test_centres_that_are_not_finite_are_named(method, bad, position):
    model = KMeans(2)
    model.cluster_centers_ = np.eye(2)
    model.cluster_centers_[position, 0] = bad
    with pytest.raises(ValueError, match="cluster_centers_ contains NaN or infinity"):
        getattr(model, method)(np.ones((3, 2)))


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_a_row_gets_the_same_label_alone_as_among_many(form, each_level):
    X = form(1.0 * np.random.default_rng(0).integers(0, 4, (60, 5)))
    model = KMeans(7)
    model.cluster_centers_ = 1.0 * np.random.default_rng(1).integers(0, 4, (7, 5))  # With ties.
    alone = [model.predict(X[row : row + 1])[0] for row in range(60)]
    assert alone == list(model.predict(X))
