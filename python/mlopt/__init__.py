"""Fast, exact optimisation for classical machine learning."""

from mlopt import plot
from mlopt._config import __version__, show_config
from mlopt._result import Result
from mlopt.cluster._elbow import ElbowResult, elbow
from mlopt.cluster._kmeans import KMeans
from mlopt.cluster._median import geometric_median

__all__ = [
    "ElbowResult",
    "KMeans",
    "Result",
    "__version__",
    "elbow",
    "geometric_median",
    "plot",
    "show_config",
]
