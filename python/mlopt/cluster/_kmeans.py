"""The k-means estimator."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
from mlopt._estimator import Estimator
from mlopt._parameters import non_negative, one_of, seed_from, whole_number
from mlopt._progress import Callback, observing
from mlopt._result import Result
from mlopt._storage import public
from mlopt._validation import Table, WeightedRows, as_floats, as_table, weighted_rows

if TYPE_CHECKING:
    from mlopt._mlopt_core import KMeansReport

_MESSAGES = {
    "converged": "The centres have settled. The optimum is local: a lower inertia may exist.",
    "max_iter": "The centres were still moving after max_iter iterations.",
    "stopped": "The callback stopped the fit.",
}


@public
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means clustering, with scikit-learn's parameters and attributes.

    Minimises the inertia: the weighted sum of squared distances from rows to their nearest
    centres. Every label is the one that a float64 search gives.

    Parameters
    ----------
    n_clusters : int, default 8
    init : "k-means++", "random", array or callable, default "k-means++"
        Greedy k-means++, rows drawn by weight, the starting centres themselves, or
        `init(X, n_clusters, random_state)` returning them.
    n_init : "auto" or int, default "auto"
        Starts to run Lloyd's algorithm from; the best is kept and refined. "auto" is 10 for
        "random" or a callable, and otherwise 1. An array is always one start.
    max_iter : int, default 300
        Limits each run of Lloyd's algorithm, and each descent within refinement.
    tol : float, default 1e-4
        Lloyd's algorithm stops when the centres' squared steps add up to `tol` times the mean
        variance of the columns.
    refine : "auto" or bool, default "auto"
        Whether to go on from Lloyd's local optimum by relocating centres and moving single rows.
        "auto" does so within a budget of work, unless `init` is an array. True goes on until it
        stops finding anything. False gives textbook Lloyd.
    callback : callable, optional
        Called with a `Result` after each step. Returning True stops the fit.
    verbose : int, default 0
        Show a progress bar.
    random_state : int, RandomState, Generator or None
    copy_x, algorithm
        Accepted for compatibility, and change nothing. X is never written to.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features_in_)
    labels_ : ndarray of int32
    inertia_ : float
    n_iter_ : int
        Lloyd iterations of the best start.
    result_ : Result
        Its steps are those iterations, then the rounds of refinement. `lloyd_inertia` is the
        inertia before refinement.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had string column names.
    """

    cluster_centers_: NDArray[Any]
    labels_: NDArray[np.int32]
    inertia_: float
    n_iter_: int
    result_: Result

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        refine: bool | str = "auto",
        callback: Callback | None = None,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.refine = refine
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        clusters = whole_number("n_clusters", self.n_clusters)
        max_iter = whole_number("max_iter", self.max_iter)
        tolerance = non_negative("tol", self.tol)
        one_of("algorithm", self.algorithm, "lloyd", "elkan")
        refine = one_of("refine", self.refine, "auto", True, False)
        seed = seed_from(self.random_state)
        table = as_table(X)
        weighted = weighted_rows(table, sample_weight)
        check_enough_rows(weighted, "n_clusters", clusters)
        start, starts, given = self._starts(table, clusters, seed)
        if refine == "auto":
            refine = False if start == "given centres" else None

        with observing("KMeans", self.verbose, self.callback) as observer:
            report, labels = _mlopt_core.kmeans(
                weighted.rows,
                clusters=clusters,
                given=given,
                greedy=start == "k-means++",
                starts=starts,
                max_iter=max_iter,
                tolerance=tolerance,
                refine=None if refine is None else bool(refine),
                single_precision=table.dtype == np.float32,
                seed=seed,
                observer=observer,
            )
        if report["occupied"] < clusters:
            warnings.warn(
                f"Number of distinct clusters ({report['occupied']}) found smaller than "
                f"n_clusters ({clusters}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self._adopt_report(table, weighted, report, labels, f"Lloyd from {start}")

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int32]:
        """Cluster the rows of X, and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[Any]:
        """Cluster the rows of X, and return their distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The nearest centre of each row, and the first of them on a tie."""
        return _mlopt_core.nearest(self._table_like_training(X).rows, self.cluster_centers_)

    def transform(self, X: Any) -> NDArray[Any]:
        """The distance from each row to each centre. float32 if X and the centres both are."""
        table = self._table_like_training(X)
        centres = self.cluster_centers_
        distances = np.empty((table.n_rows, len(centres)), np.result_type(table.dtype, centres))
        _mlopt_core.distances(table.rows, centres, distances)
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        rows = weighted_rows(self._table_like_training(X), sample_weight).rows
        centres = self.cluster_centers_
        return -_mlopt_core.inertia(rows, centres, _mlopt_core.nearest(rows, centres))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _starts(
        self, table: Table, clusters: int, seed: int
    ) -> tuple[str, int, NDArray[Any] | None]:
        """The kind of start, how many to run, and their stacked centres if the user gives them."""
        init = self.init
        automatic = isinstance(self.n_init, str) and one_of("n_init", self.n_init, "auto")
        starts = 10 if automatic else whole_number("n_init", self.n_init)
        shape = (clusters, table.n_columns)
        if isinstance(init, str):
            if one_of("init", init, "k-means++", "random") == "random":
                return "random rows", starts, None
            return init, 1 if automatic else starts, None
        if not callable(init):
            return "given centres", 1, _checked_centres(init, shape)
        state = np.random.RandomState(seed % 2**32)
        drawn = (init(table.values, clusters, random_state=state) for _ in range(starts))
        return "init()", starts, np.vstack([_checked_centres(one, shape) for one in drawn])

    def _adopt_report(
        self,
        table: Table,
        weighted: WeightedRows,
        report: "KMeansReport",
        labels: NDArray[np.int32],
        method: str,
    ) -> Self:
        centres = report["centres"].astype(table.dtype, copy=False)
        if weighted.kept is not None:
            kept_labels, labels = labels, np.empty(table.n_rows, np.int32)
            labels[weighted.kept] = kept_labels
            weightless = table.rows.selected(np.flatnonzero(~weighted.kept))
            labels[~weighted.kept] = _mlopt_core.nearest(weightless, centres, strict=False)
        status, history, iterations = report["status"], report["history"], report["iterations"]
        refined = len(history) > iterations
        result = Result(
            fun=report["inertia"],
            success=status == "converged",
            status=status,
            message=_MESSAGES[status],
            n_iter=len(history),
            history=history,
            method=f"{method}, refined" if refined else method,
            details={"lloyd_inertia": float(history[iterations - 1])} if refined else {},
        )
        self._adopt(
            table.n_columns,
            table.names,
            cluster_centers_=centres,
            labels_=labels,
            inertia_=result.fun,
            n_iter_=iterations,
            result_=result,
        )
        return self


def check_enough_rows(weighted: WeightedRows, name: str, clusters: int) -> None:
    if clusters > weighted.n_rows:
        counted = "" if weighted.kept is None else " Rows of weight 0 do not count."
        raise ValueError(f"n_samples={weighted.n_rows} should be >= {name}={clusters}.{counted}")
    if clusters > 2**24:
        raise ValueError(f"{name} must be at most 2**24, got {clusters}.")


def _checked_centres(init: Any, shape: tuple[int, int]) -> NDArray[Any]:
    centres, _ = as_floats("init", init.toarray() if sparse.issparse(init) else init)
    if centres.shape != shape:
        raise ValueError(
            f"init must have shape (n_clusters, n_features) = {shape}, got {centres.shape}."
        )
    if not np.isfinite(centres).all():
        raise ValueError("init contains NaN or infinity.")
    return centres
