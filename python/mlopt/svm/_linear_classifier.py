"""The linear support vector classifier."""

from typing import Any, Self

from mlopt._base.parameters import flag, one_of, positive
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt.linear._convex.estimator import ConvexClassifier
from mlopt.linear._convex.examples import examples_of
from mlopt.linear._convex.losses import named_loss
from mlopt.linear._convex.problem import Problem


@public
class LinearSVC(ConvexClassifier):
    """Minimises a penalty plus `C` times the weighted sum of the hinge losses, or of their squares.

    With more than two classes, each is fitted against the rest, and `result_.fun` is their sum.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        Half the squared norm of `coef_`, or its L1 norm. Either goes with either loss.
    loss : {"squared_hinge", "hinge"}
    tol : float, default 1e-6
        The duality gap that is allowed, as a share of the objective.
    C : float, default 1
    multi_class : {"ovr"}
    fit_intercept : bool, default True
        The intercept is not penalised.
    class_weight : dict or "balanced", optional
        Beyond two classes, as in scikit-learn, a class's weight counts only in its own problem.
    max_iter : int, default 10,000
        Newton steps and epochs.
    verbose, callback
    intercept_scaling, dual, random_state
        Accepted for compatibility, and change nothing.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features_in_), or (n_classes, n_features_in_) beyond two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray
    n_iter_ : int
    result_ : Result
        It also has `duality_gap`, which bounds how far `fun` is above the optimum.
    """

    n_iter_: int

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-6,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 10_000,
        callback: Callback | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit until the duality gap is within `tol`."""
        if one_of("multi_class", self.multi_class, "ovr", "crammer_singer") != "ovr":
            raise ValueError(
                'multi_class="crammer_singer" is not supported. Use "ovr", or LogisticRegression '
                "for one joint problem."
            )
        lasso = float(one_of("penalty", self.penalty, "l2", "l1") == "l1")
        loss = named_loss(one_of("loss", self.loss, "squared_hinge", "hinge"))
        intercept, C = flag("fit_intercept", self.fit_intercept), positive("C", self.C)
        options = self._solver_options()
        examples = examples_of(X, y, sample_weight, classify=True)
        problem = Problem(examples, loss, 1 - lasso, lasso, intercept, C)
        problem.weigh_classes(self.class_weight)
        report = self._solve(problem, options, problem.constant_models())
        result = problem.result(report)
        if self.loss == "hinge":
            problem.warn_if_constant(report)
        self._adopt_models(problem, report.models, result, n_iter_=max(result.n_iter, 1))
        return self
