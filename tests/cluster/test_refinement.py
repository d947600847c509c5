import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from mlopt import KMeans


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"), [(300, 6, 40), (3000, 2, 50), (2000, 140, 21), (40_000, 3, 12)]
)
def test_refinement_keeps_exact_labels_and_never_loses(n_rows, n_columns, k):
    X = reference.blobs(n_rows, n_columns, 30, spread=2)
    for seed in range(3):
        plain = KMeans(k, refine=False, tol=0, random_state=seed).fit(X)
        refined = KMeans(k, tol=0, random_state=seed).fit(X)
        assert refined.inertia_ <= plain.inertia_
        assert refined.result_.lloyd_inertia == pytest.approx(plain.inertia_, rel=1e-9)
        assert refined.result_.history[-1] == pytest.approx(refined.inertia_, rel=1e-9)
        assert_array_equal(refined.labels_, reference.nearest(X, refined.cluster_centers_))
        means = [X[refined.labels_ == cluster].mean(axis=0) for cluster in range(k)]
        assert_allclose(refined.cluster_centers_, means, atol=1e-10)


@pytest.mark.parametrize("rows_per_group", [20, 2000])
def test_relocation_finds_every_group_from_a_bad_start(rows_per_group):
    grid = np.indices((5, 5)).reshape(2, -1).T
    X = grid.repeat(rows_per_group, axis=0) + 0.05 * reference.blobs(25 * rows_per_group, 2, 1)
    stuck = KMeans(25, init=X[:25]).fit(X)
    refined = KMeans(25, init=X[:25], refine=True, random_state=0).fit(X)
    assert stuck.inertia_ > 5 * refined.inertia_
    assert (np.bincount(refined.labels_) == rows_per_group).all()


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [4, 300])
def test_no_single_move_helps_afterwards(n_columns, layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, n_columns)) * (rng.random((400, n_columns)) < 10 / n_columns)
    model = KMeans(25, refine=True, tol=0, random_state=0).fit(layout(X))
    sizes, own = np.bincount(model.labels_), (np.arange(len(X)), model.labels_)
    distances = reference.squared_distances(X, model.cluster_centers_)
    savings = distances[own] * (sizes / np.maximum(sizes - 1, 1))[model.labels_]
    costs = distances * sizes / (sizes + 1)
    costs[own] = np.inf
    assert (savings <= costs.min(axis=1) + 1e-7 * model.inertia_).all()


def test_weighted_refinement_lowers_the_weighted_inertia():
    X = reference.blobs(500, 3, 30)
    weights = np.exp(2 * np.random.default_rng(0).normal(size=500))
    model = KMeans(20, random_state=0).fit(X, sample_weight=weights)
    assert model.inertia_ == pytest.approx(reference.inertia(X, model.cluster_centers_, weights))
    assert model.inertia_ < model.result_.lloyd_inertia


def test_default_fits_are_near_the_best_known():
    gaps = []
    for name in "liver pima ionosphere tsplib1060 tsplib3038 image page pendigit letter".split():
        data = reference.public_data("clustering", f"mssc_{name}")
        for k in (10, 50):
            inertia = KMeans(k, random_state=0).fit(data["X"]).inertia_
            gaps.append(max(inertia / data["best_sse"][data["k"] == k].item() - 1, 0))
    assert np.mean(gaps) < 0.006
