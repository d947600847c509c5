"""On worker processes that these tests start, on the loopback interface."""

import os
import signal

import dask
import distributed
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import layouts
import reference
from mlopt import KMeans, LinearRegression, _mlopt_core
from mlopt._providers.dask import placement as _placement
from mlopt._providers.dask import table as _table

X = reference.blobs(20_000, 6, 9, spread=3)
y = X @ np.arange(6) + np.sin(np.arange(len(X)))


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        env={"OMP_NUM_THREADS": "4"},
    ) as started:
        yield started


def fit(callback=None):
    return KMeans(9, random_state=0, callback=callback).fit(layouts.uneven(X))


def test_a_cluster_gives_the_bits_of_the_default_scheduler(cluster):
    expected = fit(), LinearRegression().fit(layouts.frame(X), layouts.many(y))
    with distributed.Client(cluster):
        model = fit()
        assert_array_equal(model.cluster_centers_, expected[0].cluster_centers_)
        assert_array_equal(model.labels_.compute(), reference.nearest(X, model.cluster_centers_))
        rows = layouts.frame(X).persist()
        regression = LinearRegression().fit(rows, layouts.many(y))
        assert_array_equal(regression.coef_, expected[1].coef_)
        assert_allclose(
            regression.predict(rows).compute(), X @ regression.coef_ + regression.intercept_
        )


def test_rows_that_workers_shuffle_stay_paired_and_in_line(cluster):
    table = layouts.frame(np.c_[X, y, np.arange(len(X))][:900])
    expected = LinearRegression().fit(X[:900], y[:900])
    with distributed.Client(cluster):
        frame = table.drop(columns="x6").merge(table[["x6", "x7"]], on="x7")
        rows = frame.drop(columns=["x6", "x7"])
        model = LinearRegression().fit(rows, frame["x6"])
        predictions, found = dask.compute(*dask.persist(model.predict(rows), frame))
    assert_allclose(model.coef_, expected.coef_)
    assert_allclose(predictions, expected.predict(found.to_numpy()[:, :6]))


@pytest.mark.parametrize("held", [True, False])
def test_a_worker_lost_mid_fit_changes_no_bit(cluster, held, monkeypatch):
    if not held:
        monkeypatch.setattr(_placement, "_HELD_SHARE", 0)
    expected = fit(lambda step: step.n_iter == 8)
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        processes, ended = client.run(os.getpid), []

        def end_a_worker(step):
            if step.n_iter == 3:
                holdings = client.has_what()
                ended.append(processes[max(holdings, key=lambda worker: len(holdings[worker]))])
                os.kill(ended[0], signal.SIGKILL)
            return step.n_iter == 8

        model = fit(end_a_worker)
        assert ended[0] not in client.run(os.getpid).values()
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.result_.history, expected.result_.history)


def test_blocks_on_one_worker_with_answers_merged_by_tasks(cluster, monkeypatch):
    expected = KMeans(9, init=X[:9], max_iter=2).fit(layouts.many(X))
    monkeypatch.setattr(_table, "_MOST_BYTES_TO_CLIENT", -1)
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        rows = client.persist(layouts.many(X), workers=[min(client.nthreads())])
        model = KMeans(9, init=X[:9], max_iter=2).fit(rows)
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_blocks_stay_where_they_are_up_to_a_fair_share():
    holders = [["a"]] * 7 + [["b"], []]
    shares = _placement._balanced(holders, {"a": 1, "b": 2})
    assert shares == {"a": [0, 1, 2], "b": [7, 3, 4, 5, 6, 8]}


def test_tasks_keep_to_one_thread_and_leave_the_setting_alone(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        blocks = _table.BlockTable(layouts.uneven(X))
        assert blocks.ask(lambda block: _mlopt_core.thread_count(), max, 8) == 1
        assert client.submit(lambda: _mlopt_core.work_alone(False)).result() is False
