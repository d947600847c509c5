"""What the estimators whose model is a set of centres share."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
from mlopt._base.attributes import attribute_values, finite_values
from mlopt._base.estimator import Estimator
from mlopt._base.parameters import one_of, whole_number
from mlopt._base.result import Result
from mlopt._data import Table, weighted_rows
from mlopt._providers import DASK, MEMORY, in_memory, provider_of
from mlopt.cluster._source import Source, inertia_of
lazy from mlopt.cluster._blocks import total_inertia


class CentreModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    init: Any
    n_init: int | str
    cluster_centers_: NDArray[Any]
    labels_: NDArray[np.int32]
    inertia_: float
    n_iter_: int
    result_: Result
    _MODEL = ("cluster_centers_",)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Cluster the rows of X, and return their labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if "labels_" in self.__dict__ else self.predict(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Cluster the rows of X, and return their distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Any:
        """The nearest centre of each row, and the first of them on a tie. Lazy for Dask input."""
        return self._for_each_row(X, functools.partial(_nearest, self._centres()))

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre. float32 if X and the centres both are."""
        return self._for_each_row(X, functools.partial(_distances, self._centres()))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        if provider_of(X) is DASK:
            self._check_columns(X)
            return -total_inertia(X, sample_weight, self._centres())
        X, sample_weight = in_memory(X, sample_weight)
        rows = weighted_rows(self._table_like_training(X), sample_weight).rows
        return -inertia_of(rows, self._centres())

    def _centres(self) -> NDArray[Any]:
        """Users may have set them, as any array or list."""
        centres = self.__dict__.get("cluster_centers_")
        if type(centres) is np.ndarray and centres.ndim == 2 and centres.dtype.kind == "f":
            return centres
        self._check_fitted()
        centres = attribute_values("cluster_centers_", self.cluster_centers_)
        if centres.ndim != 2:
            raise ValueError(
                f"cluster_centers_ must have a row for each centre, got shape {centres.shape}."
            )
        return centres

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __getstate__(self) -> dict[str, Any]:
        """Labels that are held elsewhere are left out. A Dask graph may hold the rows."""
        state = super().__getstate__()
        return {name: value for name, value in state.items() if provider_of(value) is MEMORY}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _starts(
        self, source: Source, clusters: int, seed: int, several: int
    ) -> tuple[str, dict[str, Any]]:
        """The kind of start, and the options for it. `several` is what "auto" may stand for."""
        init = self.init
        automatic = isinstance(self.n_init, str) and one_of("n_init", self.n_init, "auto")
        starts = several if automatic else whole_number("n_init", self.n_init)
        shape = (clusters, source.table.n_columns)
        if isinstance(init, str):
            greedy = one_of("init", init, "k-means++", "random") == "k-means++"
            kind, given = init if greedy else "random rows", None
            starts = 1 if greedy and automatic else starts
        elif callable(init):
            state = np.random.RandomState(seed % 2**32)
            drawn = (init(source.data, clusters, random_state=state) for _ in range(starts))
            kind, given = "init()", np.vstack([_checked_centres(one, shape) for one in drawn])
        else:
            kind, given, starts = "given centres", _checked_centres(init, shape), 1
        greedy = kind == "k-means++"
        return kind, {
            "clusters": clusters,
            "given": given,
            "greedy": greedy,
            "starts": starts,
            "seed": seed,
        }


def warn_of_idle_centres(occupied: int, clusters: int) -> None:
    if occupied < clusters:
        warnings.warn(
            f"Number of distinct clusters ({occupied}) found smaller than "
            f"n_clusters ({clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=3,
        )


def _nearest(centres: NDArray[Any], table: Table) -> NDArray[np.int32]:
    try:
        return _mlopt_core.nearest(table.rows, centres)
    except ValueError:
        finite_values("cluster_centers_", centres)
        raise


def _distances(centres: NDArray[Any], table: Table) -> NDArray[Any]:
    distances = np.empty((table.n_rows, len(centres)), np.result_type(table.dtype, centres))
    try:
        _mlopt_core.distances(table.rows, centres, distances)
    except ValueError:
        finite_values("cluster_centers_", centres)
        raise
    return distances


def _checked_centres(init: Any, shape: tuple[int, int]) -> NDArray[Any]:
    centres = finite_values("init", init)
    if centres.shape != shape:
        raise ValueError(
            f"init must have shape (n_clusters, n_features) = {shape}, got {centres.shape}."
        )
    return centres
