import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import reference
from mlopt import KMeans, MiniBatchKMeans

X = reference.blobs(12_000, 6, 10)
BEST = KMeans(10, random_state=0).fit(X).inertia_


def stream(model, rows, size=500, weights=None):
    for first in range(0, rows.shape[0], size):
        part = slice(first, first + size)
        model.partial_fit(rows[part], sample_weight=None if weights is None else weights[part])
    return model


@pytest.mark.parametrize("columns", [2, 6, 40, 150])
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_partial_fit_keeps_the_textbook_running_means(container, columns, each_level):
    rows = reference.blobs(2000, columns, 5, spread=3)
    rows *= np.random.default_rng(1).random(rows.shape) < max(0.1, 5 / columns)
    weights = np.random.default_rng(2).integers(0, 4, len(rows))
    centres, totals = rows[:7].copy(), np.zeros(7)
    for part in np.split(np.arange(len(rows)), 4):
        shares = np.eye(7)[reference.nearest(rows[part], centres)].T * weights[part]
        sums = totals[:, None] * centres + shares @ rows[part]
        totals += shares.sum(axis=1)
        centres[totals > 0] = sums[totals > 0] / totals[totals > 0, None]
    model = MiniBatchKMeans(7, init=rows[:7], reassignment_ratio=0)
    stream(model, container(rows), weights=weights)
    assert_allclose(model.cluster_centers_, centres, atol=1e-11)
    assert_array_equal(model.labels_, reference.nearest(rows[part], centres))
    assert_allclose(model.inertia_, reference.inertia(rows[part], centres, weights[part]))
    assert model.n_steps_ == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("init", ["k-means++", "random", lambda rows, k, random_state: rows[:k]])
def test_fit_finds_separate_groups_and_reports_exactly(init, dtype):
    rows = X.astype(dtype)
    model = MiniBatchKMeans(10, init=init, random_state=0).fit(rows)
    assert model.cluster_centers_.dtype == dtype
    assert_array_equal(model.labels_, reference.nearest(rows, model.cluster_centers_))
    assert_allclose(model.inertia_, reference.inertia(rows, model.cluster_centers_), rtol=1e-12)
    assert model.inertia_ < 1.0001 * BEST
    assert model.result_.success


@pytest.mark.parametrize(
    ("order", "size"),
    [("mixed", 10), ("mixed", 500), ("sorted", 100), ("sorted", 500), ("sorted", 5000)],
)
def test_a_stream_finds_the_groups_in_any_order(order, size):
    rows = X if order == "mixed" else X[np.argsort(np.arange(len(X)) % 10, kind="stable")]
    model = stream(MiniBatchKMeans(10, random_state=0), rows, size)
    assert -model.score(X) < 1.02 * BEST


def test_a_centre_far_from_everything_is_put_to_work():
    start = np.vstack([X[:10], np.full(6, 1e3)])
    moved, left = (
        stream(MiniBatchKMeans(11, init=start, reassignment_ratio=ratio, random_state=0), X)
        for ratio in (0.01, 0)
    )
    assert len(set(moved.labels_)) == 11
    assert_array_equal(left.cluster_centers_[10], start[10])


def test_a_few_far_rows_keep_their_centre():
    rows = np.vstack([X[:3] + 1e3, X])
    assert -stream(MiniBatchKMeans(13, random_state=0), rows).score(rows) < 1.02 * BEST


def test_weights_steer_the_batches_and_zero_drops_a_row():
    weights = np.where(np.arange(len(X)) % 10 < 3, 1e6, 1e-6)
    model = MiniBatchKMeans(3, random_state=0).fit(X, sample_weight=weights)
    assert model.inertia_ < 1.001 * KMeans(3, random_state=0).fit(X, None, weights).inertia_
    dropped = MiniBatchKMeans(3, random_state=0).fit(
        np.vstack([X[:1] * 1e200, X]), None, [0, *weights]
    )
    assert_array_equal(dropped.cluster_centers_, model.cluster_centers_)


def test_stopping_rules():
    def steps(**options):
        return MiniBatchKMeans(10, batch_size=100, random_state=0, **options).fit(X)

    endless = steps(max_no_improvement=None, max_iter=2)
    assert (endless.n_steps_, endless.n_iter_, endless.result_.status) == (240, 2, "max_iter")
    assert steps(max_no_improvement=None, tol=0.01).n_steps_ < 240
    assert steps(callback=lambda step: step.n_iter == 3).result_.status == "stopped"


def test_without_labels_and_going_on_from_fit():
    model = MiniBatchKMeans(10, random_state=0).fit(X).set_params(compute_labels=False)
    assert -model.partial_fit(X[:1]).score(X) < 1.0001 * BEST
    assert not hasattr(model, "labels_")
    assert_array_equal(model.fit_predict(X), model.predict(X))
    assert_allclose(model.inertia_, BEST, rtol=1e-4)


def test_one_seed_gives_the_same_bits_on_any_number_of_threads():
    rows = reference.blobs(20_000, 100, 30, spread=8)

    def centres():
        return stream(
            MiniBatchKMeans(30, random_state=1).fit(rows), rows + 20, 4000
        ).cluster_centers_

    with threadpool_limits(1):
        alone = centres()
    assert_array_equal(centres(), alone)


def test_fewer_distinct_rows_than_clusters():
    rows = np.tile(X[:2], (3000, 1))
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        assert MiniBatchKMeans(4, random_state=0).fit(rows).inertia_ == 0
    assert stream(MiniBatchKMeans(4, random_state=0), rows).inertia_ == 0


def test_a_failed_step_leaves_the_model_as_it_was():
    frame = pd.DataFrame(X).add_prefix("x")
    model = MiniBatchKMeans(10, random_state=0).partial_fit(frame[:500])
    before, holed = copy.deepcopy(model), frame.copy()
    holed.iloc[11_777, 2] = np.nan
    for method in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="NaN at row 11777, column 2"):
            method(holed)
    with pytest.raises(ValueError, match="n_clusters must stay 10"):
        copy.copy(model).set_params(n_clusters=3).partial_fit(frame)
    with pytest.raises(ValueError, match="n_samples=5 should be >= n_clusters=8"):
        MiniBatchKMeans().partial_fit(X[:5])
    assert_array_equal(
        model.partial_fit(frame).cluster_centers_, before.partial_fit(frame).cluster_centers_
    )


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 0}, {"init_size": 0}, {"reassignment_ratio": -1}, {"max_no_improvement": -1}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MiniBatchKMeans(**options).fit(X)


def test_relocated_centres_attract_rows_among_many_columns():
    rows = np.random.default_rng(0).normal(size=(10_000, 500))
    model = MiniBatchKMeans(40, random_state=0)
    for batch in np.split(rows, 25):
        model.partial_fit(batch)
    assert np.count_nonzero(np.bincount(model.predict(rows)) > 3) > 30
