"""Logistic regression."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlopt._base.parameters import flag, fraction, non_negative, one_of, positive
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt._mlopt_core import Link
from mlopt.linear._convex.estimator import ConvexClassifier
from mlopt.linear._convex.examples import examples_of
from mlopt.linear._convex.losses import named_loss
from mlopt.linear._convex.problem import Problem

_UNSET = "deprecated"
"""scikit-learn's default for the parameters that `alpha` and `l1_ratio` replace."""


@public
class LogisticRegression(ConvexClassifier):
    """Binary or multinomial logistic regression, with a proved gap and no need to scale X.

    It minimises the weighted sum of the log losses, plus `alpha` times the penalty. `result_.fun`
    is that over the total weight.

    Parameters
    ----------
    alpha : float, default 1
        0 fits with no penalty. If classes are then separable, the status says so.
    l1_ratio : float, default 0
        The penalty is this share of the L1 norm, and the rest of half the squared norm.
    C : float, optional
        If given, `alpha` is 1 / C.
    penalty : {"l2", "l1", "elasticnet", None}, optional
        If given, it overrules `l1_ratio`, except for "elasticnet".
    tol : float, default 1e-6
        The duality gap that is allowed, as a share of the objective.
    fit_intercept : bool, default True
        The intercept is not penalised.
    class_weight : dict or "balanced", optional
    max_iter : int, default 100
        Newton steps.
    warm_start, verbose, callback
    solver, dual, intercept_scaling, random_state, n_jobs
        Accepted for compatibility, and change nothing.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features_in_), or (n_classes, n_features_in_) beyond two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray
    n_iter_ : ndarray of shape (1,)
    result_ : Result
        It also has `duality_gap`, which bounds how far `fun` is above the optimum.
    """

    n_iter_: NDArray[np.int32]

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        C: float | str = _UNSET,
        penalty: str | None = _UNSET,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: Any = None,
        max_iter: int = 100,
        warm_start: bool = False,
        verbose: int = 0,
        callback: Callback | None = None,
        solver: str = "auto",
        dual: bool | str = _UNSET,
        intercept_scaling: float | str = _UNSET,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.C = C
        self.penalty = penalty
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.callback = callback
        self.solver = solver
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit until the duality gap is within `tol`."""
        ridge, lasso = self._penalties()
        options, intercept = self._solver_options(), flag("fit_intercept", self.fit_intercept)
        examples = examples_of(X, y, sample_weight, classify=True)
        assert examples.classes is not None
        loss = named_loss("log_loss" if len(examples.classes) == 2 else "multinomial")
        problem = Problem(examples, loss, ridge, lasso, intercept)
        problem.weigh_classes(self.class_weight)
        if self.class_weight is not None and not (totals := problem.examples.class_totals()).all():
            raise ValueError(
                f"class_weight is 0 for {examples.classes[totals == 0].tolist()}, whose "
                "probability would fall without end. To leave a class out, give its rows a "
                "sample_weight of 0."
            )
        problem.loss_factor = share = 1 / problem.examples.weight
        problem.ridge, problem.lasso = share * ridge, share * lasso
        starts = problem.constant_models()
        if flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            intercepts = getattr(self, "intercept_", None) if intercept else None
            starts = problem.given_models(("coef_", self.coef_), ("intercept_", intercepts))
        report = self._solve(problem, options, starts)
        result = problem.result(report)
        self._adopt_models(
            problem, report.models, result, n_iter_=np.array([result.n_iter], np.int32)
        )
        return self

    def predict_proba(self, X: Any) -> Any:
        """Each class's probability."""
        return self._probabilities(X, Link.softmax)

    def predict_log_proba(self, X: Any) -> Any:
        return self._probabilities(X, Link.softmax, logarithms=True)

    def _penalties(self) -> tuple[float, float]:
        """The ridge and the lasso."""
        alpha = non_negative("alpha", self.alpha)
        if not (isinstance(self.C, str) and self.C == _UNSET):
            alpha = 0.0 if math.inf == self.C else 1 / positive("C", self.C)
        if self.penalty is None:
            return 0.0, 0.0
        share = {"l2": 0, "l1": 1}.get(
            one_of("penalty", self.penalty, _UNSET, "l2", "l1", "elasticnet"), self.l1_ratio or 0
        )
        return alpha * (1 - fraction("l1_ratio", share)), alpha * share
