"""Requests that cannot fit are refused with their size, in a process whose memory is capped."""

import contextlib
import multiprocessing
import os
import re
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import estimators
import mlopt
from mlopt import _mlopt_core
from mlopt._base import memory

CAP = 4 * 2**30
REFUSED = 12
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


def exit_code(work, spare, before=lambda: None):
    """Of a forked process with `spare` bytes under its cap: 0 if it succeeds, REFUSED if it is."""
    if (child := os.fork()) == 0:
        try:
            before()
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + spare,) * 2)
            work()
            os._exit(0)
        finally:
            os._exit(REFUSED if isinstance(sys.exception(), MemoryError) else 1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_an_argument_that_cannot_be_copied_is_no_type_error():
    with pytest.raises(MemoryError):
        _mlopt_core.class_probabilities(np.broadcast_to(0.0, (2**55, 2)), True)
    with pytest.raises(TypeError):
        _mlopt_core.class_probabilities("scores", True)


def nearly_capped_fits():
    """The exit codes of forked fits, whose caps leave little but a helper thread's stack."""
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    stack = 2**21 if stack == resource.RLIM_INFINITY else stack
    rows = ROWS[:20_000]
    _mlopt_core.set_thread_count(2)
    return {
        exit_code(lambda: mlopt.SGDRegressor(max_iter=1, tol=None).fit(rows, rows[:, 0]), spare)
        for spare in [*range(stack - 2**16, stack + 2**17, 2**12), stack + 2**22]
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_cap_that_a_new_thread_just_fits_under_does_not_end_the_process(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Or its stacks would be there to reuse.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(nearly_capped_fits).get(timeout=120) <= {0, REFUSED}


def capped_blas_fits():
    """For each route, the exit codes with no room for the buffers, and with little beyond them."""
    tall, wide = ROWS[:30_000].reshape(400, 150), ROWS[:30_000].reshape(150, 400)
    routes = [
        lambda: mlopt.RidgeCV().fit(tall, tall[:, 0]),
        lambda: mlopt.Ridge().fit(wide, wide[:, 0]),
        lambda: mlopt.LinearRegression(statistics=True).fit(tall, tall[:, 0]).singular_,
    ]

    def earlier_fit():
        mlopt.Ridge().fit(wide[:, :300], wide[:, 0])

    return [
        [exit_code(route, spare) for spare in (2**24, 2**28)]
        + [exit_code(route, spare, earlier_fit) for spare in range(2**18, 2**21, 2**18)]
        for route in routes
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_blas_does_not_end_the_process_under_a_cap(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for tight, roomy, *others in pool.apply_async(capped_blas_fits).get(timeout=120):
            assert (tight, roomy) == (REFUSED, 0)
            assert set(others) <= {0, REFUSED}


V2 = "30 20 0:26 {top} {point} rw shared:4 - cgroup2 cgroup2 rw"
V1 = "31 20 0:27 {top} {point} rw - cgroup cgroup rw,memory"
HALF, TWO, NONE = str(2**29), str(2**31), str(2**63 - 4096)


@pytest.mark.parametrize(
    ("mount", "top", "membership", "limits", "refused"),
    [
        (V2, "/", "0::/", {".": HALF}, True),
        (V2, "/", "0::/", {".": "max", "child": HALF}, False),
        (V2, "/", "0::/jobs/7", {"jobs": TWO, "jobs/7": HALF}, True),
        (V2, "/", "0::/jobs/7/step", {"jobs": HALF, "jobs/7": TWO, "jobs/7/step": "max"}, True),
        (V2, "/", "0::/jobs/7", {"jobs/7": TWO, "jobs/8": HALF, "..": HALF}, False),
        (V2, "/", "0::/a:b", {"a:b": HALF}, True),
        (V2, "/", "0::/../other", {".": HALF}, False),
        (V1, "/", "5:cpu:/\n4:hugetlb,memory:/jobs/7\n0::/", {"jobs": HALF, "jobs/7": NONE}, True),
        (V1, "/", "5:cpu:/jobs\n4:memory:/", {".": NONE, "jobs": HALF}, False),
        (V1, "/docker/1f", "4:memory:/docker/1f", {".": HALF}, True),
        (V1, "/docker/1f", "4:memory:/docker/1f/unit", {".": TWO, "unit": HALF}, True),
        (V1, "/docker/1f", "4:memory:/docker/2e", {".": HALF}, False),
    ],
)
def test_limits_follow_the_own_control_group_and_its_ancestors(
    mount, top, membership, limits, refused, tmp_path, monkeypatch
):
    point = tmp_path / "control groups"
    for group, limit in limits.items():
        (point / group).mkdir(parents=True, exist_ok=True)
        name = "memory.max" if mount == V2 else "memory.limit_in_bytes"
        (point / group / name).write_text(f"{limit}\n")
    line = mount.format(top=top, point=str(point).replace(" ", r"\040"))
    (tmp_path / "mountinfo").write_text(f"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n{line}\n")
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    refusal = pytest.raises(MemoryError, match=r"1\.0 GiB for a test.*0\.5 GiB")
    with refusal if refused else contextlib.nullcontext():
        memory.require_memory(2**30, "a test")


def test_without_control_groups_the_machines_memory_is_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    memory.require_memory(2**27, "a test")
    with pytest.raises(MemoryError, match="for a test"):
        memory.require_memory(2**60, "a test")
