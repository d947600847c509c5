"""Threads, processes, signals and instruction sets."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from scipy import sparse

import mlopt
import reference
from mlopt import KMeans, _mlopt_core

X = reference.blobs(30_000, 12, 10, spread=5)
NOISE = np.random.default_rng(0).normal(size=(20_000, 6))


def fingerprint(data=X, k=24):
    model = KMeans(k, random_state=0).fit(data)
    return model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_


@pytest.mark.parametrize(
    "data",
    [
        X,
        X[:, :2],
        reference.blobs(3000, 200, 9, 9),
        sparse.random(4000, 500, 0.03, "csr", random_state=0),
    ],
)
def test_the_same_bits_on_any_number_of_threads(data):
    outcomes = set()
    for threads in (1, 2, 3, 8):
        with threadpoolctl.threadpool_limits(threads, user_api="mlopt"):
            assert _mlopt_core.thread_count() == threads
            scan = mlopt.elbow(data, [2, 5], random_state=0)
            median = mlopt.geometric_median(data)
            outcomes.add((fingerprint(data), scan.inertias.tobytes(), median.x.tobytes()))
    assert len(outcomes) == 1


@pytest.mark.parametrize("user_api", [None, "mlopt", "blas", "openmp"])
def test_which_limits_reach_the_pool(user_api):
    with threadpoolctl.threadpool_limits(3, "mlopt"), threadpoolctl.threadpool_limits(1, user_api):
        assert _mlopt_core.thread_count() == (1 if user_api in (None, "mlopt") else 3)


def test_fits_from_several_python_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fingerprint, [X] * 8)) == {fingerprint()}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_after_fork():
    expected = fingerprint()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert set(pool.map_async(fingerprint, [X] * 3).get(timeout=120)) == {expected}


@pytest.fixture
def ctrl_c_soon():
    """A shell's background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_a_fit_that_would_not_end(ctrl_c_soon):
    model = KMeans(24, n_init=10**12, random_state=0)
    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    assert not hasattr(model, "cluster_centers_")
    assert model.set_params(n_init=1).fit(X).inertia_ == fingerprint()[2]


@pytest.mark.parametrize(
    "model",
    [
        mlopt.ZeroOneClassifier("error", n_perturbations=10**12),
        mlopt.SGDRegressor(max_iter=10**12, tol=None),
        mlopt.MLPRegressor(max_iter=10**12, n_iter_no_change=10**12),
        mlopt.SVR(C=1e6),
        mlopt.MiniBatchKMeans(max_iter=10**12, max_no_improvement=None),
    ],
)
def test_ctrl_c_ends_every_learner(model, ctrl_c_soon):
    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        model.fit(NOISE, np.arange(len(NOISE)) % 2)
    assert not hasattr(model, "result_")


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("lazy_imports", ["normal", "all"])
def test_the_environment_chooses_threads_and_level(lazy_imports, monkeypatch):
    monkeypatch.setenv("PYTHON_LAZY_IMPORTS", lazy_imports)
    code = "import mlopt, sys; mlopt.show_config(); assert 'matplotlib' not in sys.modules"
    shown = run_python(code, OMP_NUM_THREADS="1", MLOPT_SIMD="baseline")
    assert shown.returncode == 0
    assert "threads: 1" in shown.stdout
    assert "SIMD: baseline" in shown.stdout
    refused = run_python("import mlopt; mlopt.KMeans", MLOPT_SIMD="mmx")
    assert "this processor offers only: baseline" in refused.stderr


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_limits_the_threads():
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import mlopt"
    assert "threads: 1" in run_python(f"{code}; mlopt.show_config()", OMP_NUM_THREADS="").stdout
