"""The k-means estimator."""

from typing import Any, Self

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.parameters import non_negative, one_of, seed_from, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import build_result
from mlopt._base.storage import public
from mlopt._mlopt_core import KMeansReport, Refinement, Status
from mlopt.cluster._centres import CentreModel, warn_of_idle_centres
from mlopt.cluster._source import Source, check_cluster_count, source_of

_REFINEMENTS = {"auto": Refinement.budgeted, True: Refinement.thorough, False: Refinement.none}
_MESSAGES = {
    Status.converged: "The centres have settled. The optimum is local: a lower inertia may exist.",
    Status.max_iter: "The centres were still moving after max_iter iterations.",
    Status.stopped: "The callback stopped the fit.",
}


@public
class KMeans(CentreModel):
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
        A lazy Dask array for Dask input, and then left out of a pickle.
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
        source = source_of(X, sample_weight)
        check_cluster_count(source, "n_clusters", clusters)
        start, starts = self._starts(source, clusters, seed, several=10)
        if refine == "auto" and start == "given centres":
            refine = False
        options = _mlopt_core.KMeansOptions(
            **starts,
            max_iter=max_iter,
            tolerance=tolerance,
            refinement=_REFINEMENTS[refine],
            single_precision=source.table.dtype == np.float32,
        )
        with observing("KMeans", self.verbose, self.callback) as observer:
            report = _mlopt_core.kmeans(source.passes, options, observer)
        warn_of_idle_centres(report.clustering.occupied, clusters)
        return self._adopt_report(source, report, f"Lloyd from {start}")

    def _adopt_report(self, source: Source, report: KMeansReport, method: str) -> Self:
        table, history, iterations = source.table, report.history, report.iterations
        centres = report.clustering.centres.astype(table.dtype, copy=False)
        labels: Any = report.labels  # Each kind of source takes what its own passes leave.
        refined = len(history) > iterations
        details: dict[str, Any] = (
            {"lloyd_inertia": float(history[iterations - 1])} if refined else {}
        )
        result = build_result(
            status=report.status,
            messages=_MESSAGES,
            quiet=True,
            fun=report.clustering.inertia,
            history=history,
            method=f"{method}, refined" if refined else method,
            **details,
        )
        self._adopt(
            table.n_columns,
            table.names,
            cluster_centers_=centres,
            labels_=source.labels(centres, labels),
            inertia_=result.fun,
            n_iter_=iterations,
            result_=result,
        )
        return self
