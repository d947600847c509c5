"""Unrefined fits are textbook Lloyd, and labels are those of a float64 search."""

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import reference
from mlopt import KMeans

pytestmark = pytest.mark.usefixtures("each_level")

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array]


def mostly_empty(X):
    """With enough empty columns that the rows are treated as sparse."""
    return sparse.hstack(
        [sparse.csr_array(X), sparse.csr_array((len(X), 4 * X.shape[1] + 20))]
    ).tocsr()


def assert_exact(model, X):
    labels = reference.nearest(X, model.cluster_centers_)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict(X), labels)
    assert model.inertia_ == pytest.approx(reference.inertia(X, model.cluster_centers_), 1e-11, 0)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"),
    [(50, 1, 3), (3001, 2, 5), (4000, 3, 150), (1500, 7, 9), (2500, 17, 70), (700, 130, 40)],
)
def test_matches_textbook_lloyd(n_rows, n_columns, k, dtype, layout):
    X = reference.blobs(n_rows, n_columns, 12, spread=3).astype(dtype)
    centres, iterations = reference.lloyd(X, X[:k], max_iter=25)
    model = KMeans(k, init=X[:k], max_iter=25, tol=0).fit(layout(X))
    assert model.cluster_centers_.dtype == dtype
    assert_allclose(model.cluster_centers_, centres.astype(dtype), atol=1000 * np.finfo(dtype).eps)
    assert model.n_iter_ == iterations
    assert_exact(model, layout(X))


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 0])
def test_stops_where_scikit_learn_does(tol):
    X = reference.blobs(3000, 4, 3, spread=4)
    ours = KMeans(10, init=X[:10], tol=tol).fit(X)
    theirs = sklearn.cluster.KMeans(10, init=X[:10], tol=tol).fit(X)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.result_.success


@pytest.mark.parametrize("layout", LAYOUTS)
def test_weights_are_repeats(layout):
    X = reference.blobs(900, 8, 5, spread=4)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    start = X[weights > 0][:7]
    weighted = KMeans(7, init=start).fit(layout(X), sample_weight=weights)
    repeated = KMeans(7, init=start).fit(X.repeat(weights, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=1e-12)
    assert weighted.n_iter_ == repeated.n_iter_
    assert_array_equal(weighted.labels_, reference.nearest(X, weighted.cluster_centers_))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_long_sparse_rows(offset, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 400)) * (rng.random((700, 400)) < 0.04)
    X[:, 5] = offset + rng.normal(size=700)
    X[::50, 6:] = 0
    X = X.astype(dtype)
    centres, iterations = reference.lloyd(X, X[:40])
    model = KMeans(40, init=X[:40], tol=0).fit(sparse.csr_array(X))
    assert_allclose(model.cluster_centers_, centres.astype(dtype), rtol=1e-6, atol=1e-12)
    assert model.n_iter_ == iterations
    assert_exact(model, sparse.csr_array(X))


def test_empty_clusters_take_the_farthest_rows():
    X = reference.blobs(500, 3, 4)
    start = np.vstack([X[:3], np.full((1, 3), 1e3)])
    ours = KMeans(4, init=start, max_iter=1).fit(X)
    theirs = sklearn.cluster.KMeans(4, init=start, max_iter=1).fit(X)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert len(set(KMeans(40, init=np.zeros((40, 3))).fit(X).labels_)) == 40


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_columns", [1, 2, 24])
def test_close_groups_far_from_the_origin(n_columns, layout):
    rng = np.random.default_rng(0)
    groups = np.repeat([-100_001, -100_000, 100_000, 100_001], 200)
    X = (groups[:, None] + 0.1 * rng.normal(size=(800, n_columns))).astype(np.float32)
    model = KMeans(4, random_state=0).fit(layout(X))
    assert_exact(model, layout(X))
    assert len(set(zip(groups, model.labels_, strict=True))) == 4


@pytest.mark.parametrize("n_columns", [2, 40])
def test_inertia_of_very_tight_clusters(n_columns):
    X = (100 * reference.blobs(5000, n_columns, 6, spread=1e-6)).astype(np.float32)
    assert_exact(KMeans(6, random_state=0).fit(X), X)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(init, layout):
    X = np.array([[0.1, 0.7], [0.3, -1.9]]).repeat(3, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)") as caught:
        model = KMeans(4, init=init, random_state=0).fit(layout(X))
    assert len(caught) == 1
    assert model.inertia_ == 0
    assert model.n_iter_ == 1
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize("n_columns", [2, 12])
@pytest.mark.parametrize("outlier", [1e9, 1e30, 1e140])
def test_an_outlier_passing_through_a_cluster_costs_no_digits(outlier, n_columns):
    X = np.vstack([reference.blobs(600, n_columns, 3), np.full((1, n_columns), outlier)])
    model = KMeans(4, init=X[:4], tol=0).fit(X)
    means = [X[model.labels_ == cluster].mean(axis=0) for cluster in range(4)]
    assert_allclose(model.cluster_centers_, means, rtol=1e-12, atol=1e-12)
    assert_exact(model, X)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_columns", [3, 20])
def test_exact_ties_go_to_the_first_centre(n_columns, layout):
    X = np.random.default_rng(0).integers(0, 3, (2000, n_columns)).astype(float)
    model = KMeans(2, random_state=0).fit(X)
    model.cluster_centers_ = X[:200]
    assert_array_equal(model.predict(layout(X)), reference.nearest(X, X[:200]))


@pytest.mark.parametrize("n_columns", [2, 6, 7, 64, 500])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, mostly_empty])
def test_rows_a_hair_from_a_boundary(n_columns, layout):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(2, n_columns)) + 10
    axis = centres[1] - centres[0]
    X = rng.normal(size=(3000, n_columns))
    sides = rng.choice([-1, 1], len(X)) * 10 ** rng.uniform(-11, -3, len(X))
    X += centres.mean(axis=0) + np.outer(sides - X @ axis / (axis @ axis), axis)
    model = KMeans(2, init=layout(centres)).fit(layout(centres))
    assert_array_equal(model.predict(layout(X)), sides > 0)


@given(
    n_rows=st.integers(1, 700),
    n_columns=st.sampled_from([1, 2, 3, 5, 6, 7, 8, 9, 15, 16, 17, 33, 70, 129]),
    k=st.integers(1, 80),
    scale=st.sampled_from([1e-100, 1e-20, 1, 1e20, 1e100]),
    offset=st.sampled_from([0, 1e3, 1e7]),
    tails=st.sampled_from([0, 2, 12]),
    layout=st.sampled_from([*LAYOUTS, mostly_empty]),
    refine=st.sampled_from([False, "auto"]),
    seed=st.integers(0, 1000),
)
def test_labels_are_exact_on_odd_data(
    n_rows, n_columns, k, scale, offset, tails, layout, refine, seed
):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) * np.exp(tails * rng.normal(size=(n_rows, 1)) / 2)
    X = layout((X + offset) * scale)
    model = KMeans(min(k, n_rows), refine=refine, random_state=seed).fit(X)
    distances = reference.squared_distances(X, model.cluster_centers_)
    for labels in (model.labels_, model.predict(X)):
        assert_allclose(distances[np.arange(n_rows), labels], distances.min(axis=1), rtol=1e-13)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-11, abs=0)
