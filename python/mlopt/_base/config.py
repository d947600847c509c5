"""The kernels' threads and instruction set: how they are chosen, limited and shown."""

import os
import platform
from importlib.metadata import version

import joblib
import threadpoolctl

from mlopt import _mlopt_core

__version__ = version("mlopt-native")


class _ThreadController(threadpoolctl.LibController):
    """Lets `threadpoolctl.threadpool_limits` see and limit the thread pool."""

    user_api = "mlopt"
    internal_api = "mlopt"
    filename_prefixes = ("_mlopt_core",)

    def get_num_threads(self) -> int:
        return _mlopt_core.thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        _mlopt_core.set_thread_count(num_threads)

    def get_version(self) -> str:
        return __version__


def _default_thread_count() -> int:
    """`OMP_NUM_THREADS`, within what the CPU affinity and any container quota allow."""
    available: int = joblib.cpu_count()
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    requested = int(outermost) if outermost.isdecimal() else 0
    return min(requested or available, available)


def show_config() -> None:
    """Print the versions, the instruction set and the number of threads in use."""
    facts = {
        "mlopt": __version__,
        "platform": platform.platform(),
        "compiler": _mlopt_core.compiler,
        "SIMD": f"{_mlopt_core.level()} (available: {', '.join(_mlopt_core.available_levels())})",
        "threads": _mlopt_core.thread_count(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in facts.items():
        print(f"{name:>12}: {value}")


def configure() -> None:
    """Apply the environment's settings. The package calls this once, as it is imported."""
    threadpoolctl.register(_ThreadController)
    _mlopt_core.set_thread_count(_default_thread_count())
    if forced_level := os.environ.get("MLOPT_SIMD"):
        _mlopt_core.set_level(forced_level)
