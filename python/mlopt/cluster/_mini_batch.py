"""Mini-batch k-means."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.attributes import finite_values
from mlopt._base.parameters import flag, non_negative, seed_from, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Outcome, build_result
from mlopt._base.storage import public
from mlopt._data import as_table
from mlopt._mlopt_core import BatchReport, MiniBatchOptions, Status, StepOptions
from mlopt._providers import in_memory
from mlopt.cluster._centres import CentreModel, warn_of_idle_centres
from mlopt.cluster._source import MemorySource, check_cluster_count

_MESSAGES: dict[Outcome, str] = {
    Status.converged: "The batches have stopped improving. The optimum is approximate and local.",
    Status.max_iter: "The batches were still improving after max_iter passes over the rows.",
    Status.stopped: "The callback stopped the fit.",
    "running": "The centres are those of the batches so far.",
}


@public
class MiniBatchKMeans(CentreModel):
    """k-means from small batches, with scikit-learn's parameters and attributes.

    Use `partial_fit` for a stream whose rows are seen once. For rows that are all at hand,
    `KMeans` reaches a lower inertia, and `fit` is the quicker way to a rough one.

    Parameters
    ----------
    n_clusters : int, default 8
    init : "k-means++", "random", array or callable, default "k-means++"
        As for `KMeans`. Any start but an array is first fitted to `init_size` rows.
    max_iter : int, default 100
        Limits `fit` to batches that add up to this many times the rows.
    batch_size : int, default 1024
        For `fit`. `partial_fit` takes what it is given as one batch.
    verbose : int, default 0
        Show a progress bar.
    compute_labels : bool, default True
        Whether to label the rows with the final centres, and measure their inertia.
    random_state : int, RandomState, Generator or None
    tol : float, default 0
        Stop when the centres' squared steps add up to `tol` times the mean variance of the columns.
    max_no_improvement : int or None, default 10
        Stop when the smoothed inertia of the batches has not fallen in so many steps.
    init_size : int, optional
        By default the most of: 3 batches, 4 rows for each cluster, and a sixteenth of the rows up
        to 65,536.
    n_init : "auto" or int, default "auto"
        "auto" is 3 for "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default 0.01
        A centre with less than this share of the heaviest one's weight is moved, if that lowers
        the inertia. 0 also keeps centres from moving to a batch that lies far from them all.
    callback : callable, optional
        Called with a `Result` after each step of `fit`. Returning True stops the fit.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features_in_)
    labels_ : ndarray of int32
        Of the rows last given. Only with `compute_labels`.
    inertia_ : float
        Of the same rows. Without `compute_labels`, as it was before the last step.
    n_steps_ : int
        Batches so far.
    n_iter_ : int
        How many times the batches of `fit` add up to the rows, rounded up.
    result_ : Result
        Its history is the smoothed inertia of the batches.
    """

    n_steps_: int
    _weights: NDArray[np.float64]
    _scatters: NDArray[np.float64]
    _seed: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        callback: Callback | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.callback = callback

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Step on random batches of the rows, then once on them all. `y` is ignored."""
        max_iter, tolerance = whole_number("max_iter", self.max_iter), non_negative("tol", self.tol)
        patience = 2**62 if self.max_no_improvement is None else self.max_no_improvement
        patience = whole_number("max_no_improvement", patience, 0)
        seed = seed_from(self.random_state)
        X, sample_weight = in_memory(X, sample_weight)
        source = MemorySource(as_table(X), sample_weight)
        start, first_fit, start_size = self._first_fit(source, seed)
        batch_size = min(self.batch_size, source.n_rows)
        options = MiniBatchOptions(
            start=first_fit,
            start_size=start_size,
            batch_size=batch_size,
            max_steps=min(max_iter * source.n_rows // batch_size, 2**62),
            tolerance=tolerance,
            patience=patience,
        )
        step = self._step_options(source.table.dtype)
        with observing("MiniBatchKMeans", self.verbose, self.callback) as observer:
            report = _mlopt_core.fit_mini_batch(source.passes, options, step, observer)
        status, history = report.status, report.history
        fitted = _attributes(source, report, source.table.dtype)
        if "labels_" in fitted and not fitted["_weights"].all():
            warn_of_idle_centres(len(np.unique(fitted["labels_"])), self.n_clusters)
        epochs = -(-len(history) * batch_size // source.n_rows)
        fitted |= {"n_steps_": len(history), "n_iter_": epochs, "_seed": seed}
        return self._conclude(source, fitted, status, history, f"mini-batches from {start}")

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take the rows of X as one more batch. The first needs at least `n_clusters` rows."""
        X, sample_weight = in_memory(X, sample_weight)
        source = MemorySource(self._table_to_continue(X), sample_weight)
        if "cluster_centers_" in self.__dict__:
            centres, weights, scatters = self._clusters_so_far(source.table.n_columns)
            seed = self._seed if "_seed" in self.__dict__ else seed_from(self.random_state)
            steps = whole_number("n_steps_", self.__dict__.get("n_steps_", 0), 0)
            dtype = centres.dtype
        else:
            seed, steps, dtype = seed_from(self.random_state), 0, source.table.dtype
            _, options, start_size = self._first_fit(source, seed)
            centres = _mlopt_core.first_centres(source.passes, options, start_size)
            # Those rows are about to be counted with the rest of the batch.
            weights = scatters = np.zeros(len(centres))
        step, step_seed = self._step_options(dtype), (seed + steps) % 2**64
        report = _mlopt_core.absorb_batch(
            source.passes, centres, weights, scatters, step_seed, step
        )
        fitted = _attributes(source, report, dtype) | {"n_steps_": steps + 1, "_seed": seed}
        history = np.array([fitted["inertia_"]])
        return self._conclude(source, fitted, "running", history, "running means")

    def _step_options(self, dtype: np.dtype[Any]) -> StepOptions:
        starved_share = non_negative("reassignment_ratio", self.reassignment_ratio)
        label = flag("compute_labels", self.compute_labels)
        return StepOptions(starved_share, label, dtype == np.float32)

    def _first_fit(
        self, source: MemorySource, seed: int
    ) -> tuple[str, _mlopt_core.KMeansOptions, int]:
        """The kind of start, how it is fitted, and on how many rows."""
        clusters = whole_number("n_clusters", self.n_clusters)
        size = max(
            3 * whole_number("batch_size", self.batch_size),
            4 * clusters,
            min(source.n_rows // 16, 2**16),
        )
        if self.init_size is not None:
            size = max(whole_number("init_size", self.init_size), clusters)
        check_cluster_count(source, "n_clusters", clusters)
        start, starts = self._starts(source, clusters, seed, several=3)
        options = _mlopt_core.KMeansOptions(
            **starts,
            max_iter=10,
            tolerance=1e-3,
            refinement=_mlopt_core.Refinement.brief,
            single_precision=False,
        )
        return start, options, min(size, source.n_rows)

    def _clusters_so_far(self, n_columns: int) -> tuple[NDArray[Any], ...]:
        """The centres, weights and scatters. Centres set with no fit stand for no rows yet."""
        centres = finite_values("cluster_centers_", self.cluster_centers_)
        n_clusters = whole_number("n_clusters", self.n_clusters)
        shape = (len(self._weights) if "_weights" in self.__dict__ else n_clusters, n_columns)
        if centres.shape != shape or n_clusters != shape[0]:
            raise ValueError(
                f"n_clusters must stay {shape[0]}, and cluster_centers_ of shape {shape}, between "
                "calls of partial_fit."
            )
        zeros = np.zeros(n_clusters)
        return centres, self.__dict__.get("_weights", zeros), self.__dict__.get("_scatters", zeros)

    def _conclude(
        self,
        source: MemorySource,
        fitted: dict[str, Any],
        status: Outcome,
        history: NDArray[np.float64],
        method: str,
    ) -> Self:
        result = build_result(
            status=status,
            messages=_MESSAGES,
            quiet=True,
            fun=fitted["inertia_"],
            history=history,
            method=method,
        )
        self.__dict__.pop("labels_", None)
        self._adopt(source.table.n_columns, source.table.names, result_=result, **fitted)
        return self


def _attributes(source: MemorySource, report: BatchReport, dtype: np.dtype[Any]) -> dict[str, Any]:
    centres = report.centres.astype(dtype, copy=False)
    fitted = {
        "cluster_centers_": centres,
        "inertia_": report.inertia,
        "_weights": report.weights,
        "_scatters": report.scatters,
    }
    if (labels := report.labels) is not None:
        fitted["labels_"] = source.labels(centres, labels)
    return fitted
