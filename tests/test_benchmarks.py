"""The benchmark harness. Its peers here are processes of this Python, so nothing is installed."""

import ast
import operator
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import __main__ as command
from benchmarks import blas, classifier, harness, hosts, peers, workloads
from benchmarks.portable import estimators, server
from mlopt import _mlopt_core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The harness reads /proc")


class LocalPeer(hosts.Peer):
    def interpreter(self):
        return [sys.executable]


def local_peer(modules=("numpy",)):
    return LocalPeer("local", ["numpy>=2"], modules, python="3.15")


@pytest.fixture(autouse=True)
def used():
    """On two threads at most, since OpenBLAS has a limit that a large machine would pass."""
    with threadpool_limits(min(2, _mlopt_core.thread_count())), hosts.peer_processes() as running:
        yield running


def test_a_peer_runs_jobs_in_one_process_of_its_own(used, capfd):
    peer = local_peer()
    assert not used
    process = peer.run(os.getpid)
    assert process != os.getpid()
    assert peer.run(os.write, 1, b"chatter") == 7
    assert "chatter" in capfd.readouterr().err
    with pytest.raises(hosts.PeerError, match=r"(?s)local failed.*No module named 'absent'"):
        peer.model("absent:Model").run(estimators.fit, ())
    assert peer.run(os.getpid) == process
    assert list(used) == [peer]

    X = np.asfortranarray(np.random.default_rng(0).normal(size=(2000, 3)), np.float32)
    for flag in ("f_contiguous", "owndata", "writeable"):
        assert peer.run(operator.attrgetter(f"flags.{flag}"), X)
    assert peer.run(sparse.issparse, sparse.csr_matrix(X))
    entrants = {
        "mlopt": peers.MLOPT.model("mlopt:Ridge", alpha=0),
        "local": peer.model("sklearn.linear_model:Ridge").given(alpha=0),
    }
    for timing in hosts.race(entrants, estimators.best_fit, (X, X @ [1, 2, 3]), 1e-9).values():
        assert_allclose(timing.value.coef_, [1, 2, 3], rtol=1e-4)


def test_a_peer_gets_the_best_kernel_and_our_threads_whatever_was_set(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    if blas.best_kernel():
        monkeypatch.setenv("OPENBLAS_CORETYPE", "Prescott")
    peer = local_peer()
    record = peer.checked_record()
    assert f"Python {platform.python_version()}, numpy {np.__version__}" in record
    for library in peer.run(server.inventory).libraries:
        assert library["num_threads"] == _mlopt_core.thread_count()
        if library["internal_api"] == "openblas":
            assert blas.best_kernel() in (None, library["architecture"])
            assert f"{library['version']} ({library['architecture']})" in record


def test_processes_end_with_their_block():
    with pytest.raises(KeyboardInterrupt), hosts.peer_processes():  # noqa: PT012
        process = local_peer().run(os.getpid)
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_a_peer_that_cannot_be_installed_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path))
    peer = hosts.Peer("absent", [str(tmp_path / "absent")], [], python=sys.executable)
    with pytest.raises(hosts.PeerError, match="absent could not be set up"):
        peer.run(os.getpid)


def test_a_peer_that_cannot_be_imported_or_crashes_is_an_error():
    with pytest.raises(hosts.PeerError, match="No module named 'absent'"):
        local_peer(["absent"]).run(os.getpid)
    with pytest.raises(hosts.PeerError, match="status 3"):
        local_peer().run(os._exit, 3)


@pytest.mark.parametrize(
    ("flags", "kernel"),
    [
        ("sse2 avx2 fma avx512f avx512cd avx512bw avx512dq avx512vl", "SkylakeX"),
        ("sse2 avx2 fma avx512f avx512cd", "Haswell"),
        ("sse2 avx", None),
        ("", None),
    ],
)
def test_the_best_kernel_follows_the_instruction_set(flags, kernel):
    assert blas.best_kernel(flags.split()) == kernel


def test_a_lesser_kernel_or_other_threads_are_refused():
    library = {
        "filepath": "/lib/blas.so",
        "internal_api": "openblas",
        "architecture": "Haswell",
        "num_threads": 2,
    }
    blas.check([library], "Haswell", 2)
    blas.check([library], None, 2)
    with pytest.raises(blas.UnfairError, match="its Haswell kernel, not SkylakeX"):
        blas.check([library], "SkylakeX", 2)
    with pytest.raises(blas.UnfairError, match="2 threads, not 4"):
        blas.check([library], "Haswell", 4)


@pytest.mark.parametrize(
    "path", sorted((hosts.ROOT / "benchmarks" / "portable").glob("*.py")), ids=lambda one: one.name
)
def test_portable_code_needs_neither_mlopt_nor_a_newer_python(path):
    pythons = [one.python for one in vars(peers).values() if isinstance(one, hosts.Peer)]
    oldest = min(tuple(map(int, one.split("."))) for one in pythons)
    for node in ast.walk(ast.parse(path.read_text(), feature_version=oldest)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for module in [node.module] if hasattr(node, "module") else [node.names[0].name]:
                ours = module.startswith(("mlopt", "benchmarks"))
                assert not ours or module.startswith("benchmarks.portable")


def test_the_speed_up_is_over_the_fastest_peer():
    assert harness.fastest_peer({"slow": 9, "mlopt": 2, "quick": 3}) == ("quick", 1.5)
    assert harness.fastest_peer({"mlopt": 2, "quicker": 1}) == ("quicker", 0.5)
    assert harness.ratio_summary([0.5, 8]) == "geometric mean **2.0x**, least 0.5x"
    assert harness.ratio_summary([]) == "no rows were run"


def test_the_standard_error_is_that_of_paired_differences():
    assert classifier.lead([10, 20, 30], [11, 22, 33]) == "2.00 points (standard error 0.58)"


def test_a_scope_filters_and_a_smoke_run_shrinks():
    names, rows = ["ab", "b", "ac", "ad"], np.arange(4001)
    assert harness.Scope("a").pick(names) == ["ab", "ac", "ad"]
    assert harness.Scope("a", smoke=True).pick(names) == ["ab", "ad"]
    assert harness.Scope("c", smoke=True).pick(names) == ["ac"]
    assert len(harness.Scope().thin(rows)) == 4001
    assert list(harness.Scope(smoke=True).thin(rows)) == list(range(0, 4001, 3))


@pytest.mark.parametrize("suite", command.SUITES)
def test_writing_a_suite_leaves_the_rest_of_the_page(suite):
    page = command.PAGE.read_text()
    old = page.split(f"<!-- {suite} -->")[1].strip("\n")
    changed = command.with_report(page, suite, "new")
    assert old not in changed
    assert command.with_report(changed, suite, old) == page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--write", "--smoke"], "--write takes whole tables"),
        (["--write", "--only", "a"], "--write takes whole tables"),
        (["loyd"], "invalid choice"),
        (["nist"], "Set MLOPT_DATA"),
    ],
)
def test_the_command_says_what_is_wrong(arguments, message, monkeypatch):
    monkeypatch.delenv("MLOPT_DATA", raising=False)
    line = [sys.executable, "-m", "benchmarks", *arguments]
    ran = subprocess.run(line, cwd=hosts.ROOT, capture_output=True, text=True)
    assert ran.returncode != 0
    assert message in ran.stderr
    assert "Traceback" not in ran.stderr


def test_a_missing_data_folder_is_no_empty_table(monkeypatch, tmp_path):
    monkeypatch.setenv("MLOPT_DATA", str(tmp_path))
    with pytest.raises(workloads.NoDataError, match="no folder"):
        workloads.public_names("regression")
