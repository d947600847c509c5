import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import scale

import reference
from mlopt import elbow


def grid_of_groups(shape, rows_per_group=40, spread=0.08):
    rng = np.random.default_rng(0)
    centres = np.indices(shape).reshape(2, -1).T + 0.1 * rng.normal(size=(np.prod(shape), 2))
    rows = centres.repeat(rows_per_group, axis=0)
    return rows + spread * rng.normal(size=rows.shape)


FIFTEEN = grid_of_groups((5, 3))


def test_scores_ignore_the_range_scanned():
    short, *longer = (elbow(FIFTEEN, range(1, last + 1), random_state=0) for last in (20, 30, 60))
    assert short.k == 15
    for scan in longer:
        assert scan.k == 15
        assert_array_equal(scan.scores[:20], short.scores)
        assert (np.diff(scan.inertias) <= 0).all()


@pytest.mark.parametrize("unit", [1e-9, 1000])
def test_scores_ignore_the_units(unit):
    scaled, plain = (elbow(X, random_state=0) for X in (unit * (FIFTEEN + 7), FIFTEEN))
    assert_allclose(scaled.scores, plain.scores, rtol=1e-6)


@pytest.mark.parametrize("ks", [[15], [5, 10, 15, 40], range(12, 16), np.arange(3, 30, 4)])
def test_any_increasing_list(ks):
    scan = elbow(FIFTEEN, ks, random_state=0)
    assert scan.k == 15
    assert_array_equal(scan.ks, ks)
    assert (np.diff(scan.inertias) < 0).all()


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
def test_the_model_is_the_fit_on_the_curve(layout):
    X = layout(FIFTEEN)
    scan = elbow(X, random_state=0)
    model = scan.model
    assert model.n_clusters == scan.k == 15
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))
    assert model.inertia_ == scan.inertias[14]
    assert model.inertia_ == pytest.approx(reference.inertia(X, model.cluster_centers_))
    assert scan.inertias[0] == pytest.approx(len(FIFTEEN) * FIFTEEN.var(axis=0).sum())
    assert "k: 15" in repr(scan)


@pytest.mark.parametrize("n_rows", [100, 5000])
@pytest.mark.parametrize("widths", [[1], [1, 1], [2, 1], [1] * 3, [1] * 5, [3, 1, 1], [1] * 20])
@pytest.mark.parametrize("cloud", ["random", "standard_normal"])
def test_one_cloud_has_no_elbow(cloud, widths, n_rows):
    X = getattr(np.random.default_rng(0), cloud)((n_rows, len(widths))) * widths
    scan = elbow(X, range(1, 21), random_state=0)
    assert (scan.k, scan.model, scan.candidates) == (None, None, [])


def test_the_default_goes_on_while_there_is_more_to_find():
    assert elbow(grid_of_groups((7, 6)), random_state=0).k == 42
    assert elbow(reference.blobs(3000, 30, 33, spread=4), random_state=0).k == 33
    assert elbow(reference.blobs(1000, 10, 3), random_state=0).ks[-1] == 20


def test_nested_groups_are_all_listed():
    X = np.vstack([grid_of_groups((2, 2)) + corner for corner in ([0, 0], [30, 0], [15, 25])])
    scan = elbow(X, random_state=0)
    assert {scan.k, *scan.candidates} == {3, 12}


def test_weightless_rows_do_not_count():
    weights = np.repeat([1.5, 0], [6 * 40, 9 * 40])
    scan = elbow(FIFTEEN, sample_weight=weights, random_state=0)
    assert scan.k == 6
    assert_array_equal(scan.model.labels_, scan.model.predict(FIFTEEN))


def test_degenerate_tables():
    assert elbow(np.eye(4).repeat(10, axis=0)).k == 4
    assert elbow(np.ones((30, 2))).k is None
    assert elbow([[1.0]]).k is None
    few = elbow(FIFTEEN[:7])
    assert (few.k, few.ks[-1], few.inertias[-1]) == (None, 7, 0)
    assert not np.isnan(few.scores).any()


def test_what_the_docs_say_of_overlapping_data():
    iris, wine = datasets.load_iris().data, datasets.load_wine().data
    assert (elbow(iris, random_state=0).k, elbow(iris, random_state=0).candidates) == (2, [3])
    assert elbow(scale(wine), random_state=0).k == 3
    assert elbow(wine, random_state=0).k is None


@pytest.mark.parametrize("name", "s1 s2 s3 s4 a1 a2 a3 unbalance d31 r15 dim032 dim512".split())
def test_labelled_sets(name):
    data = reference.public_data("clustering", name)
    assert elbow(data["X"], random_state=0).k == len(set(data["y"]))


@pytest.mark.parametrize(
    ("ks", "message"),
    [
        ([], "at least one"),
        ([3, 3], "increasing, got 3 after 3"),
        ([0, 1], "at least 1, got 0"),
        ([1.5], "must be an integer"),
        (range(1, 10**12), "n_samples=600 should be >= max"),
        (10, "ks must list"),
    ],
)
def test_bad_ks(ks, message):
    with pytest.raises((ValueError, TypeError), match=message):
        elbow(FIFTEEN, ks)
