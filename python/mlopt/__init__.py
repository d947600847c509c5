"""Fast, exact optimisation for classical machine learning."""

from mlopt import plot
from mlopt._config import __version__, show_config
from mlopt._result import Result
from mlopt.cluster._kmeans import KMeans

__all__ = ["KMeans", "Result", "__version__", "plot", "show_config"]
