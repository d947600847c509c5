"""A linear classifier that minimises its errors directly."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mlopt import _mlopt_core
from mlopt._base.parameters import one_of, positive, seed_from
from mlopt._base.planes import PlaneClassifier, check_plane_memory, predicted_codes
from mlopt._base.progress import Callback, observing
from mlopt._base.storage import public
from mlopt._data import Codes, WeightedRows, as_table, classified_rows
from mlopt._functions import Array
from mlopt._mlopt_core import ClassifierOptions, MarginLoss
from mlopt._providers import in_memory
from mlopt.search._driver import search_options, search_result

_OBJECTIVES = {
    "error": MarginLoss.count,
    "margin": MarginLoss.hinge,
    "margin+error": MarginLoss.hinge_and_count,
    "smoothed": MarginLoss.sigmoid,
}


@public
class ZeroOneClassifier(PlaneClassifier):
    """A linear classifier that far-off and mislabelled rows cannot drag.

    With m a row's margin, s its weight and P = alpha / 2 * |coef_ * scale_|^2, it minimises one of

    - "error": `sum(s * [the row is misclassified])`
    - "margin": `sum(s * max(0, 1 - m)) + P`
    - "margin+error": the sum of those two
    - "smoothed": `sum(s / (1 + exp(m))) + P`

    Parameters
    ----------
    objective : {"smoothed", "error", "margin", "margin+error"}, default "smoothed"
    alpha : float, default 0.2
        For "error" it shapes only the start.
    search : {"ils", "restarts", "annealing", "mcmc"}, default "ils"
    step : float, optional
        A fixed increment for each scaled coefficient. The default is a line search.
    n_perturbations : int, optional
        The default is more for small tables, and for "error".
    max_evaluations : int, optional
        Ends the search after this many passes over the rows.
    class_weight : dict or "balanced", optional
    random_state : int, Generator or RandomState, optional
    verbose, callback
        They see the best objective after each descent.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features_in_), or (n_classes, n_features_in_) beyond two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
        Both are in the units of X.
    classes_ : ndarray
    scale_ : ndarray of shape (n_features_in_,)
        The columns' robust scales.
    n_errors_ : int
        The training rows of non-zero weight that `predict` gets wrong.
    n_iter_ : int
        The descents that the search made.
    result_ : Result
        It also has `n_errors`, `start_errors`, `start_fun`, `first_descent_fun`, `gain`,
        `n_improvements` and `n_evaluations`.
    """

    scale_: Array
    n_errors_: int
    n_iter_: int

    def __init__(
        self,
        objective: str = "smoothed",
        *,
        alpha: float = 0.2,
        search: str = "ils",
        step: float | None = None,
        n_perturbations: int | None = None,
        max_evaluations: int | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        verbose: int = 0,
        callback: Callback | None = None,
    ) -> None:
        self.objective = objective
        self.alpha = alpha
        self.search = search
        self.step = step
        self.n_perturbations = n_perturbations
        self.max_evaluations = max_evaluations
        self.class_weight = class_weight
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the planes, from a logistic fit with far-off rows weighted down."""
        loss = _OBJECTIVES[one_of("objective", self.objective, *_OBJECTIVES)]
        alpha, seed = positive("alpha", self.alpha), seed_from(self.random_state)
        search = search_options(self.search, self.n_perturbations, self.step, self.max_evaluations)
        options = ClassifierOptions(loss, alpha, search)
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = as_table(X)
        classes, codes, weighted = classified_rows(table, y, sample_weight, self.class_weight)
        check_plane_memory(table, len(classes) if len(classes) > 2 else 1)
        with observing("ZeroOneClassifier", self.verbose, self.callback) as observer:
            report = _mlopt_core.search_classifier(
                weighted.rows, codes, len(classes), options, seed, observer
            )
        planes, scales = report.planes, report.scales
        start_fun, start_errors = self._judge(report.start, scales, weighted, codes)
        fun, n_errors = self._judge(planes, scales, weighted, codes)
        counts = {"n_errors": n_errors, "start_errors": start_errors}
        self._adopt(
            table.n_columns,
            table.names,
            coef_=planes[:, :-1].copy(),
            intercept_=planes[:, -1].copy(),
            classes_=classes,
            scale_=scales,
            n_errors_=n_errors,
            n_iter_=len(report.summary.history),
            result_=search_result(report.summary, self.search, fun, start_fun, **counts),
        )
        return self

    def _judge(
        self, planes: Array, scales: Array, weighted: WeightedRows, codes: Codes
    ) -> tuple[float, int]:
        """The objective and the errors, from the float64 scores that `predict` would see."""
        scores = _mlopt_core.predict_linear(weighted.rows, planes[:, :-1], planes[:, -1])
        wrong = predicted_codes(scores) != codes
        losses: NDArray[Any] = wrong
        penalty = 0.0
        if self.objective != "error":
            penalty = self.alpha / 2 * np.square(planes[:, :-1] * scales).sum()
            margins = _margins(scores, codes, softly=self.objective == "smoothed")
            if self.objective == "smoothed":
                losses = 1 / (1 + np.exp(margins.clip(max=700, out=margins), out=margins))
            else:
                losses = (1 - margins).clip(0) + (self.objective == "margin+error") * wrong
        total = (losses if weighted.weights is None else losses * weighted.weights).sum()
        return float(total + penalty), int(np.count_nonzero(wrong))


def _margins(scores: Array, codes: Codes, softly: bool) -> Array:
    """Each row's own score less the others' maximum or log-sum-exp. Overwrites `scores`."""
    if scores.shape[1] == 1:
        return np.asarray(scores[:, 0] * (2 * codes - 1))
    places = np.arange(len(codes)), codes
    own = scores[places]
    scores[places] = -np.inf
    return np.asarray(own - (special.logsumexp(scores, axis=1) if softly else scores.max(axis=1)))
