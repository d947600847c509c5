"""Where a job runs: this process for mlopt, and a process of its own for each peer.

    with peer_processes():
        timing = peers.INTELEX.model("sklearnex.svm:SVR", C=10).run(estimators.best_fit, (X, y))

Jobs come from `benchmarks.portable`. They keep their own time, so sending the data costs a peer
nothing, and `run` waits for each, so no two run together.
"""

import contextlib
import functools
import os
import pickle
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Concatenate

from benchmarks import blas
from benchmarks.portable import estimators, server
from mlopt import _mlopt_core

ROOT = Path(__file__).parent.parent


class PeerError(RuntimeError):
    """A peer is missing or has failed. No table is made without it."""


class Host(ABC):
    """Importing `modules` loads the libraries that it computes with.

    `linked_blas` names one that is linked in statically, where threadpoolctl cannot see it.
    """

    def __init__(
        self, name: str, requirements: Sequence[str], modules: Sequence[str], linked_blas: str = ""
    ) -> None:
        self.name, self.requirements = name, requirements
        self.modules, self.linked_blas = modules, linked_blas

    @abstractmethod
    def run[**P, T](self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...

    def model(self, path: str, /, **options: Any) -> Entrant:
        return Entrant(self, path, options)

    def checked_record(self) -> str:
        """Its versions and BLAS kernels. Raises without the best kernel and mlopt's threads."""
        found = self.run(server.inventory, self.modules)
        try:
            blas.check(found.libraries, blas.best_kernel(), _mlopt_core.thread_count())
        except blas.UnfairError as error:
            raise blas.UnfairError(f"In {self.name}'s process, {error}.") from None
        packages = [re.split(r"[^\w-]", one)[0] for one in self.requirements]
        names = dict.fromkeys([*packages, "numpy", "scipy", "scikit-learn"])
        versions = [f"{one} {found.versions[one]}" for one in names if one in found.versions]
        return (
            f"{self.name}: Python {found.python}, {', '.join(versions)}. "
            f"BLAS: {blas.describe(found.libraries, self.linked_blas)}."
        )


class ThisProcess(Host):
    def run[**P, T](self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return server.perform(functools.partial(job, *args, **kwargs))


class Peer(Host):
    """A library in an environment that uv makes from `requirements`, on the given Python.

    Its first job starts its process, which lasts until the enclosing `peer_processes` ends.
    """

    running: ClassVar[dict[Peer, subprocess.Popen[bytes]]] = {}

    def __init__(self, *args: Any, python: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.python = python

    def interpreter(self) -> list[str]:
        """uv finds or downloads the Python, and keeps the packages in its cache."""
        isolation = ["--isolated", "--no-project", "--no-build", f"--python={self.python}"]
        packages = [f"--with={one}" for one in (*self.requirements, "numpy", "threadpoolctl")]
        return [sys.executable, "-m", "uv", "run", *isolation, *packages, "python"]

    def run[**P, T](self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self not in self.running:
            self._start()
        process = self.running[self]
        # Pickled twice, so that the peer reads all of a job even if it cannot unpickle it.
        request = pickle.dumps(functools.partial(job, *args, **kwargs), server.PROTOCOL)
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            failure, value = pickle.load(process.stdout)
        except BrokenPipeError, EOFError:
            raise PeerError(
                f"{self.name} could not be set up, or has crashed: its process ended with status "
                f"{process.wait()}, for the reason above. It needs uv, Python {self.python} and "
                f"wheels of {', '.join(self.requirements)}."
            ) from None
        if failure:
            raise PeerError(f"{self.name} failed in its own process:\n{failure}")
        return value

    def _start(self) -> None:
        variables = blas.kernel_variables() | blas.thread_variables(_mlopt_core.thread_count())
        self.running[self] = subprocess.Popen(
            [*self.interpreter(), "-m", "benchmarks.portable"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=2**20,  # Linux's usual limit. Tables are of up to a gigabyte.
            env=os.environ | variables | {"PYTHONPATH": str(ROOT)},
        )
        self.checked_record()


@contextlib.contextmanager
def peer_processes() -> Iterator[Iterable[Peer]]:
    """Gives a live view of the peers that have run a job, and ends their processes afterwards."""
    try:
        yield Peer.running.keys()
    finally:
        while Peer.running:
            _, process = Peer.running.popitem()
            with contextlib.suppress(BrokenPipeError), process:
                process.terminate()


@dataclass(frozen=True)
class Entrant:
    """A model in a contest: where it runs, its class as "module:name", and its parameters."""

    host: Host
    path: str
    options: dict[str, Any] = field(default_factory=dict)

    def given(self, **options: Any) -> Entrant:
        return Entrant(self.host, self.path, self.options | options)

    @property
    def factory(self) -> estimators.Factory:
        return functools.partial(estimators.construct, self.path, **self.options)

    def run[**P, T](
        self,
        job: Callable[Concatenate[estimators.Factory, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        return self.host.run(job, self.factory, *args, **kwargs)


def race[**P, T](
    entrants: Mapping[str, Entrant],
    job: Callable[Concatenate[estimators.Factory, P], T],
    *args: P.args,
    **kwargs: P.kwargs,
) -> dict[str, T]:
    """The same job for each entrant in turn."""
    return {name: entrant.run(job, *args, **kwargs) for name, entrant in entrants.items()}
