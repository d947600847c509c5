"""A peer's process: reads pickled jobs from standard input, and writes back their outcomes."""

import copy
import importlib
import os
import pickle
import platform
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from typing import Any

import threadpoolctl

PROTOCOL = 4  # The newest in which NumPy 1, which some peers need, and NumPy 2 share arrays.


@dataclass
class Inventory:
    """A process's Python, its packages' versions, and threadpoolctl's list of loaded libraries."""

    python: str
    versions: dict[str, str]
    libraries: list[dict[str, Any]]


def inventory(modules: Sequence[str] = ()) -> Inventory:
    """After importing `modules`, since threadpoolctl sees only what is loaded."""
    for module in modules:
        importlib.import_module(module)
    versions = {one.name.lower().replace("_", "-"): one.version for one in distributions()}
    return Inventory(platform.python_version(), versions, threadpoolctl.threadpool_info())


def perform[T](job: Callable[[], T]) -> T:
    """Epochs are limited on purpose, and printing a warning would add to a library's time."""
    with warnings.catch_warnings(action="ignore"):
        return job()


def serve() -> None:
    """Each reply is a traceback or None, and the job's value. The end of the input ends it."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a peer prints is no reply.
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        try:
            # Unpickled arrays lie in the pickle's buffers. Copies get NumPy's own allocation, with
            # the huge pages that mlopt's data have.
            job = copy.deepcopy(pickle.loads(request))
            del request
            reply = pickle.dumps((None, perform(job)), PROTOCOL)
            del job
        except Exception:
            reply = pickle.dumps((traceback.format_exc(), None))
        replies.write(reply)
        replies.flush()
