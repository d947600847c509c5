"""Requests that cannot fit are refused with their size, in a process whose memory is capped."""

import multiprocessing
import re
import resource
import sys

import numpy as np
import pytest
from scipy import sparse

import estimators
import mlopt
from mlopt._base import memory

CAP = 4 * 2**30
ROWS = np.random.default_rng(0).normal(size=(200_000, 2))
ENDLESS = sparse.eye(100, 2**31 - 100, format="csr")
SQUARE = np.broadcast_to(np.arange(15_000.0), (15_100, 15_000))
CLASSES = np.arange(100) % 2


def many_centres():
    model = mlopt.KMeans(2).fit(ROWS[:2])
    model.cluster_centers_ = ROWS
    return model


REQUESTS = {
    **{
        estimators.name(one): lambda one=one: estimators.fitted(one, ENDLESS, CLASSES)
        for one in estimators.EVERY
    },
    "elbow": lambda: mlopt.elbow(ENDLESS),
    "geometric_median": lambda: mlopt.geometric_median(ENDLESS),
    "transform": lambda: many_centres().transform(ROWS),
    "lstsq": lambda: mlopt.lstsq(SQUARE, SQUARE[:, 0]),
    "Moments": lambda: mlopt.Moments().update(SQUARE, SQUARE[:, 0]),
    "leave-one-out": lambda: mlopt.RidgeCV().fit(SQUARE, SQUARE[:, 0]),
    "many targets": lambda: mlopt.Ridge().fit(ROWS[:100], np.zeros((100, 50_000))),
    "many classes": lambda: mlopt.SGDClassifier().fit(ROWS, np.arange(len(ROWS))),
    "wide layers": lambda: mlopt.MLPRegressor(hidden_layer_sizes=(10**5, 10**5)).fit(
        ROWS, ROWS[:, 0]
    ),
    "endless rows": lambda: mlopt.KMeans(2).fit(np.broadcast_to(ROWS[0], (2**32, 2))),
}


def refusal(name):
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    try:
        REQUESTS[name]()
    except MemoryError as error:
        return str(error)


@pytest.fixture(scope="module")
def capped_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")  # Each thread's stack and heap count against the cap.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield pool


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", REQUESTS)
def test_the_error_gives_the_size(name, capped_process):
    message = capped_process.apply_async(refusal, [name]).get(timeout=120)
    assert re.match(r"Unable to allocate [\d,.]+ [MGT]iB", message)


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CONTROL_GROUP", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    memory.require_memory(2**30, "a test")
    (tmp_path / "memory.max").write_text(f"{2**29}\n")
    with pytest.raises(MemoryError, match=r"1\.0 GiB for a test.*0\.5 GiB"):
        memory.require_memory(2**30, "a test")
