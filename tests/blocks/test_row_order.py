"""Dask's shuffles list a block's rows in an order that differs from one computation to the next."""

import copy
import random

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.dataframe import shuffle
from numpy.testing import assert_allclose, assert_array_equal

import estimators
import mlopt
import reference
from mlopt import KMeans, LinearRegression
from mlopt._providers import in_memory
from mlopt._providers.dask import placement

NAMES, SLOPES = ["a", "b", "c"], [1, -2, 3]
RNG = np.random.default_rng(0)
X = reference.blobs(240, 3, 3)
ROWS = pd.DataFrame(X, columns=NAMES).assign(
    y=X @ SLOPES, w=1.0 + (X[:, 0] > 0), key=RNG.permutation(240), day=RNG.integers(0, 9, 240)
)


def blocks(frame=ROWS):
    return dd.from_pandas(frame, npartitions=3)


SHUFFLES = {
    "merge": lambda: blocks(ROWS.drop(columns="y")).merge(blocks(ROWS[["key", "y"]]), on="key"),
    "shuffle": lambda: blocks().shuffle("day").query("key > 3").repartition(npartitions=4),
    "set_index": lambda: blocks().set_index("day"),
    "sort_values": lambda: blocks().sort_values("day"),
    "groupby": lambda: blocks().groupby("key").mean(split_out=2),
}


@pytest.fixture(autouse=True)
def rows_reach_the_disk_in_a_new_order_each_time(monkeypatch):
    """Which threads would bring about only most of the time."""
    chance = random.Random(0)

    def collect(store, part, meta, barrier):
        rows = shuffle.collect(store, part, meta, barrier)
        if "_mlopt_source" not in rows:
            return rows.sample(frac=1, random_state=chance.randrange(2**32))
        groups = [group for _, group in rows.groupby("_mlopt_source")]
        return pd.concat(chance.sample(groups, len(groups)))

    collect.__dask_tokenize__ = lambda: "collect"
    monkeypatch.setattr("dask.dataframe.dask_expr._shuffle.collect", collect)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("name", SHUFFLES)
def test_columns_of_one_frame_stay_paired(name):
    frame = SHUFFLES[name]()
    rows, y, weights = frame[NAMES], frame["y"], frame["w"]
    model = LinearRegression().fit(rows, y, weights)
    assert_allclose(model.coef_, SLOPES)
    assert model.score(rows, y, weights) == pytest.approx(1)
    rows, y, weights = in_memory(rows, y, weights)
    assert_allclose(rows @ SLOPES, y)
    assert_array_equal(weights, 1 + (rows["a"] > 0))


@pytest.mark.parametrize("estimator", estimators.EVERY, ids=estimators.name)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_estimator_fits_and_scores_the_paired_rows(estimator):
    frame = blocks(ROWS.assign(y=estimators.targets(estimator, X))).shuffle("day")
    lazy = frame[NAMES], frame["y"], frame["w"]
    loaded = in_memory(*lazy)
    if isinstance(estimator, KMeans):
        estimator = KMeans(3, init=X[:3], max_iter=1)
    model, expected = (estimators.fitted(estimator, *one) for one in (lazy, loaded))
    assert_allclose(model.score(*lazy), expected.score(*loaded))


def test_a_whole_frame_stays_paired_with_some_of_its_columns():
    frame = blocks(ROWS[[*NAMES, "day"]]).set_index("day")
    assert_allclose(LinearRegression().fit(frame, frame["a"]).coef_, [1, 0, 0], atol=1e-12)


@pytest.mark.parametrize("convert", [lambda one: one, lambda one: one.to_dask_array(lengths=True)])
def test_arrays_taken_from_one_frame_stay_paired(convert):
    frame = SHUFFLES["merge"]()
    assert_allclose(LinearRegression().fit(convert(frame[NAMES]), frame["y"].values).coef_, SLOPES)


def test_a_random_step_that_x_and_y_share_is_taken_once():
    both = da.from_array(np.c_[X, X @ SLOPES], (80, 4)).map_blocks(RNG.permutation, dtype=float)
    assert_allclose(LinearRegression().fit(both[:, :3], both[:, 3]).coef_, SLOPES)
    frame = blocks().map_partitions(lambda block: block.sample(frac=1), meta=ROWS)
    assert_allclose(LinearRegression().fit(frame[NAMES], frame["y"]).coef_, SLOPES)


def test_blocks_that_are_read_again_give_the_bits_of_held_ones(monkeypatch):
    frame = SHUFFLES["shuffle"]()
    rows, weights = in_memory(frame[NAMES], frame["w"])
    copies = [dd.from_pandas(one.reset_index(drop=True), 1) for one in (rows, weights)]
    model = KMeans(3, init=X[:3], max_iter=2)
    assert_allclose(
        model.fit(frame[NAMES], sample_weight=frame["w"]).inertia_,
        model.fit(copies[0], sample_weight=copies[1]).inertia_,
    )
    monkeypatch.setattr(placement, "_HELD_SHARE", 0)
    model = KMeans(9, init="random", n_init=1, max_iter=1, refine=False, random_state=0)
    first, second = (model.fit(frame[NAMES]).cluster_centers_ for _ in range(2))
    assert_array_equal(first, second)


def test_rows_in_no_certain_order_are_not_paired_with_others():
    merged, by_day = SHUFFLES["merge"](), SHUFFLES["set_index"]()
    for rows, y in [
        (merged[NAMES], merged["y"].compute()),
        (merged[NAMES].compute(), merged["y"]),
        (by_day[NAMES], blocks()["y"]),
        (
            blocks().shuffle("key")[NAMES],
            blocks(ROWS.sort_values("y", ignore_index=True)).shuffle("key")["y"],
        ),
    ]:
        with pytest.raises(ValueError, match=r"cannot be paired.*same Dask frame"):
            mlopt.SGDRegressor().fit(rows, y)


def test_the_advice_for_an_index_as_y_works():
    frame = SHUFFLES["set_index"]()
    with pytest.raises(ValueError, match=r"index is not a column, until reset_index\(\)"):
        LinearRegression().fit(frame[NAMES], frame.index)
    frame = frame.reset_index()
    expected = LinearRegression().fit(ROWS[NAMES], ROWS["day"]).coef_
    assert_allclose(LinearRegression().fit(frame[NAMES], frame["day"]).coef_, expected)


def test_rows_that_are_sorted_with_no_ties_are():
    rows, y = blocks().set_index("key")[NAMES], ROWS.sort_values("key")["y"]
    assert_allclose(LinearRegression().fit(rows, y).coef_, SLOPES)
    y = blocks(ROWS.sort_values("y", ignore_index=True)).set_index("key")["y"]
    assert_allclose(LinearRegression().fit(rows, y).coef_, SLOPES)


@pytest.mark.parametrize("name", SHUFFLES)
def test_lazy_results_line_up_with_the_frame(name):
    frame = SHUFFLES[name]()
    rows = frame[NAMES]
    model = KMeans(3, init=X[:3], max_iter=1).fit(rows)
    for beside in (rows, frame):
        labels, distances, found = dask.compute(model.labels_, model.transform(rows), beside)
        assert_array_equal(labels, model.predict(found[NAMES]), strict=True)
        assert_array_equal(distances, model.transform(found[NAMES]))
    labelled = frame.assign(label=model.labels_)
    for found in (
        labelled[labelled["a"] > X[0, 0]].compute(),
        labelled.head(20),
        rows.assign(label=model.labels_).compute(),
    ):
        assert_array_equal(found["label"], model.predict(found[NAMES]))


def test_lazy_results_are_arrays_like_any_other():
    frame = SHUFFLES["merge"]()
    model = LinearRegression().fit(ROWS[NAMES], ROWS["y"])
    predictions, expected = model.predict(frame[NAMES]), np.sort(ROWS["y"])
    assert_allclose(*dask.compute(*dask.persist(predictions, frame["y"])))
    for same in (
        predictions + 0,
        copy.copy(predictions),
        dask.delayed(np.copy)(predictions),
        predictions.persist().compute_chunk_sizes()[:],
    ):
        assert_allclose(np.sort(same.compute()), expected)
    with pytest.warns(UserWarning, match="mixed collections"):
        found, _ = dask.compute(predictions, da.ones(3))
    assert_allclose(np.sort(found), expected)
    predictions[predictions < 0] = 0
    assert_allclose(np.sort(predictions.compute()), expected.clip(0))


@pytest.mark.parametrize("estimator", [LinearRegression(), mlopt.RidgeCV([1e-12])], ids=repr)
def test_blocks_are_matched_by_column_name(estimator):
    def followed_by(last):
        parts = [first, last]
        return dd.from_map(lambda n: parts[n], [0, 1], meta=first, enforce_metadata=False)

    first, last = ROWS[NAMES][:100], ROWS[NAMES][100:]
    rows = followed_by(last[["c", "a", "b"]])
    assert_allclose(estimator.fit(rows, ROWS["y"]).coef_, SLOPES)
    assert_allclose(np.asarray(estimator.predict(rows)), ROWS["y"])
    rows = followed_by(last.add_prefix("x"))
    with pytest.raises(ValueError, match=r"block 1 must have the columns.*got \['xa'"):
        estimator.fit(rows, ROWS["y"])
