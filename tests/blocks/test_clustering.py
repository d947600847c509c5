import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import layouts
import mlopt
import reference
from mlopt import KMeans
from mlopt._data import as_table
from mlopt._providers.dask import placement as _placement
from mlopt._providers.dask import table as _table
from mlopt.cluster import _block_passes, _blocks

X = reference.blobs(3000, 5, 7, spread=3)


@pytest.fixture(params=["held", "streamed", "merged by tasks"])
def each_route(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(_placement, "_HELD_SHARE", 0)
    if request.param == "merged by tasks":
        monkeypatch.setattr(_table, "_MOST_BYTES_TO_CLIENT", -1)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_the_same_start_gives_textbook_lloyd(layout, each_route):
    rows = layout(X)
    model = KMeans(7, init=X[:7], tol=0, max_iter=6).fit(rows)
    centres, iterations = reference.lloyd(X, X[:7], max_iter=6)
    assert_allclose(model.cluster_centers_, centres, rtol=1e-12)
    assert model.n_iter_ == iterations
    assert_allclose([model.inertia_, -model.score(rows)], reference.inertia(X, centres), rtol=1e-12)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_labels_predictions_and_distances_are_lazy(layout):
    rows = layout(X)
    model = KMeans(7, random_state=0, refine=False).fit(rows)
    lazy = model.labels_, model.predict(rows), model.transform(rows)
    assert all(isinstance(one, da.Array) for one in lazy)
    labels, predictions, distances = dask.compute(*lazy)
    squares = reference.squared_distances(X, model.cluster_centers_)
    assert_array_equal(labels, squares.argmin(axis=1), strict=False)
    assert_array_equal(predictions, labels, strict=True)
    assert_allclose(distances, np.sqrt(squares), rtol=1e-10)


def test_rows_are_read_once_if_they_fit_and_not_at_all_for_lazy_results():
    reads = []
    rows = layouts.counting(X, reads)
    model = KMeans(7, random_state=0).fit(rows)
    model.predict(rows), model.transform(rows)
    assert sorted(reads) == [0, 1, 2, 3]


@pytest.mark.parametrize("weight_layout", [np.asarray, *layouts.LAYOUTS])
@pytest.mark.parametrize("layout", [layouts.uneven, layouts.frame])
def test_weights_in_any_layout_with_whole_blocks_of_zero_or_tiny_ones(layout, weight_layout):
    weights = np.random.default_rng(0).integers(0, 4, len(X)).astype(float)
    weights[:1000], weights[1000:2000] = 0, 1e-300
    rows = np.where(weights[:, None] > 0, X, 1e200)
    model = KMeans(7, init=X[:7], tol=0, max_iter=4)
    model.fit(layout(rows), sample_weight=weight_layout(weights))
    centres, _ = reference.lloyd(X, X[:7], max_iter=4, weights=weights)
    assert_allclose(model.cluster_centers_, centres, rtol=1e-11)
    assert_array_equal(
        model.labels_.compute()[weights > 0], reference.nearest(X, centres)[weights > 0]
    )


def test_an_empty_cluster_takes_the_same_row_as_in_memory(each_route):
    start = np.vstack([X[:4], np.full((3, 5), 1e3)])
    ours, theirs = (KMeans(7, init=start).fit(rows) for rows in (layouts.uneven(X), X))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=1e-12)


def test_tight_float32_groups_far_from_the_origin():
    rows = (reference.blobs(2000, 2, 4, spread=0.05) + [[1e5], [-1e5]] * 1000).astype(np.float32)
    model = KMeans(4, random_state=0).fit(layouts.uneven(rows))
    assert model.cluster_centers_.dtype == np.float32
    assert_allclose(model.inertia_, KMeans(4, random_state=0).fit(rows).inertia_, rtol=1e-12)


@pytest.mark.parametrize("repeats", [3, 10_000])
def test_fewer_distinct_rows_than_clusters(repeats):
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        model = KMeans(4, random_state=0).fit(layouts.uneven(np.tile(X[:2], (repeats, 1))))
    assert model.inertia_ == 0


def test_random_starts_are_distinct_rows():
    model = KMeans(30, init="random", n_init=2, random_state=0).fit(layouts.uneven(X[:30]))
    assert model.inertia_ == 0


@pytest.mark.parametrize("layout", [layouts.uneven, layouts.sparse_blocks])
def test_a_sorted_table_with_a_few_far_rows_needs_only_a_bounded_sample(layout, monkeypatch):
    rows = np.sort(reference.blobs(120_000, 3, 12, spread=0.2), axis=0)
    rows[70_000:70_003] += 1e4
    sizes = []
    monkeypatch.setattr(_blocks, "as_table", lambda X: sizes.append(X.shape[0]) or as_table(X))
    ours, theirs = (KMeans(13, random_state=0).fit(one) for one in (layout(rows), rows))
    assert ours.inertia_ < 1.05 * theirs.inertia_
    assert 0 < max(sizes) < 9000


def test_after_seeding_only_centres_and_sums_reach_the_client(each_route, monkeypatch):
    rows = np.random.default_rng(0).random((40_000, 3))
    start = np.vstack([rows[:9] / 10, np.full((2, 3), 1e3)])
    lengths, gather = [], _placement.Unheld.gather

    def note(answer):
        if isinstance(answer, dict | list | tuple):
            for part in answer.values() if isinstance(answer, dict) else answer:
                note(part)
        else:
            lengths.extend(np.shape(answer)[:1])
        return answer

    monkeypatch.setattr(_placement.Unheld, "gather", lambda *arguments: note(gather(*arguments)))
    refined, plain = (
        KMeans(11, init=start, max_iter=3, refine=refine, random_state=0)
        for refine in (True, False)
    )
    assert refined.fit(da.from_array(rows, (4000, 3))).inertia_ < 0.9 * plain.fit(rows).inertia_
    assert max(lengths) < 2 * len(start)


@pytest.mark.parametrize("name", ["a3", "birch1", "birch2", "unbalance"])
def test_default_fits_match_those_in_memory(name):
    data = reference.public_data("clustering", name)
    rows, k = data["X"].astype(float), len(np.unique(data["y"]))
    ours, theirs = (KMeans(k, random_state=0).fit(one) for one in (layouts.uneven(rows), rows))
    assert ours.inertia_ < 1.005 * theirs.inertia_


@pytest.mark.parametrize("fault", ["repeated", "forgotten", "overtaken"])
def test_a_task_run_again_or_without_its_cache_changes_no_bit(fault, monkeypatch):
    monkeypatch.setattr(_blocks, "_LONGEST_JOURNEY", 9)
    expected = KMeans(20, random_state=0).fit(layouts.uneven(X))
    after, chance, seen = _block_passes.after, np.random.default_rng(0), []

    def faulty(journey, question, block):
        seen.append(journey)
        if chance.random() < 0.2:
            if fault == "forgotten":
                block.cache = None
            else:
                after(journey if fault == "repeated" else seen[len(seen) // 2], lambda _: 0, block)
        return after(journey, question, block)

    monkeypatch.setattr(_block_passes, "after", faulty)
    model = KMeans(20, random_state=0).fit(layouts.uneven(X))
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.result_.history, expected.result_.history)


def test_the_scheduler_and_the_way_of_merging_change_no_bit(monkeypatch):
    def fit():
        return KMeans(7, random_state=0, refine=False).fit(layouts.many(X)).cluster_centers_

    expected = fit()
    monkeypatch.setattr(_table, "_MOST_BYTES_TO_CLIENT", -1)
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(fit(), expected)


def test_elbow_and_its_pickle():
    rows = reference.blobs(20_000, 4, 5, spread=0.5)
    scan = mlopt.elbow(layouts.frame(rows), range(1, 8), random_state=0)
    expected = mlopt.elbow(rows, range(1, 8), random_state=0)
    assert scan.k == expected.k == 5
    assert_allclose(scan.inertias[:5], expected.inertias[:5], rtol=1e-6)
    assert list(scan.model.feature_names_in_) == ["x0", "x1", "x2", "x3"]
    stored = pickle.dumps(scan)
    assert b"dask" not in stored
    assert len(stored) < 5000
    assert_array_equal(pickle.loads(stored).model.predict(layouts.frame(rows)), scan.model.labels_)


def test_one_cloud_has_no_elbow():
    rows = np.random.default_rng(0).random((5000, 2))
    assert mlopt.elbow(layouts.uneven(rows), range(1, 7), random_state=0).k is None


def test_bad_input_is_named_and_leaves_the_model_alone():
    model = KMeans(3, random_state=0).fit(layouts.frame(X))
    centres, holed = model.cluster_centers_, X.copy()
    holed[1003, 2] = np.nan
    text = layouts.frame(X).assign(x1="a")
    for rows, weights, message in [
        (layouts.frame(holed), None, "block 1.*NaN at row 3, column 2"),
        (text, None, "Column 'x1' of X holds text"),
        (layouts.uneven(X[:, 0]), None, r"2D array.*\(3000,\)"),
        (layouts.frame(X).query("x0 > 1e9"), None, "0 sample"),
        (layouts.unknown(X[:2]), None, "n_samples=2 should be >= n_clusters=3"),
        (layouts.uneven(X), np.zeros(3000), "zero for every row"),
        (layouts.uneven(X), -np.ones(3000), "not negative"),
        (layouts.frame(X), layouts.frame(np.ones(2999)), "each of the 3000 rows, got 2999"),
        (layouts.uneven(X * 1e200), None, "overflow"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(rows, sample_weight=weights)
    assert model.cluster_centers_ is centres
    with pytest.raises(TypeError, match="Dask array or data frame"):
        model.fit(dask.delayed(X))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(layouts.frame(X).rename(columns={"x0": "other"}))
    with pytest.raises(ValueError, match=r"block 1.*NaN at row 3"):
        model.predict(layouts.frame(holed)).compute()


def test_other_estimators_load_the_collection():
    expected = mlopt.RidgeCV().fit(pd.DataFrame(X), X[:, 0]).coef_
    assert_allclose(mlopt.RidgeCV().fit(layouts.frame(X), layouts.frame(X[:, 0])).coef_, expected)
