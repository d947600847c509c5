"""What the linear estimators share."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
from mlopt._base.parameters import one_of
from mlopt._base.planes import PlaneModel, plane_values
from mlopt._base.scores import Regressor, check_targets, explained_share
from mlopt._data import Table
from mlopt._providers import DASK, MEMORY, in_memory, provider_of
from mlopt.linear._moments import Moments
from mlopt.linear._problem import AnyProblem, Problem, check_width, problem_of, to_result
from mlopt.linear._solve import NARROW, solve
lazy from mlopt.linear._blocks import BlockProblem

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport


class LinearModel(MultiOutputMixin, Regressor, PlaneModel):
    fit_intercept: bool

    def predict(self, X: Any) -> Any:
        """The fitted values, in float64. Lazy for Dask input."""
        if provider_of(X) is DASK:
            return self._for_each_row(X, self._predictor())
        return _shaped(self._plane_values(X), self.coef_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, averaged over the targets."""
        if provider_of(X) is not DASK:
            return super().score(X, y, sample_weight)

        self._check_columns(X)
        problem = BlockProblem(X, y, sample_weight, ("X", "y"))
        check_targets(problem.n_targets, len(np.atleast_2d(self.coef_)))
        moments = Moments._of(problem, problem.residual_moments(self._predictor()))
        count = problem.n_targets
        squares, means = moments._squares[-2 * count :], moments.means[-2 * count : -count]
        return explained_share(squares[:count] + moments.weight * means**2, squares[count:])

    def _predictor(self) -> Callable[[Table], NDArray[np.float64]]:
        self._check_fitted()
        return functools.partial(_predictions, self.coef_, self.intercept_)

    def _has_intercept(self) -> bool:
        return bool(one_of("fit_intercept", self.fit_intercept, True, False))


def _predictions(coefficients: NDArray[Any], intercepts: Any, table: Table) -> NDArray[np.float64]:
    return _shaped(plane_values(coefficients, intercepts, table), coefficients)


def _shaped(values: NDArray[np.float64], coefficients: NDArray[Any]) -> NDArray[np.float64]:
    return values[:, 0] if np.ndim(coefficients) == 1 else values


class PenalisedLeastSquares(LinearModel):
    """A model that the moments of the rows determine."""

    positive: bool
    statistics: bool
    moments_: Moments | None
    _flattens_one_target = False
    """scikit-learn's estimators differ on the shape of `coef_` for a y of one column."""

    def _penalties(self, n_targets: int) -> NDArray[np.float64]:
        """Check the subclass's own parameters, and return each target's penalty."""
        raise NotImplementedError

    def _own_attributes(self, report: LeastSquaresReport) -> dict[str, Any]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to all the rows at once. y has one column or several."""
        return self._fit_problem(problem_of(X, y, sample_weight))

    def _fit_problem(self, problem: AnyProblem) -> Self:
        table, intercept = problem.table, self._has_intercept()
        keep = one_of("statistics", self.statistics, True, False) or table.n_columns <= NARROW
        if keep:
            check_width(problem)
        penalties = self._checked_penalties(problem.n_targets)
        report, state = solve(
            problem,
            intercept=intercept,
            penalties=penalties,
            keep_moments=bool(keep),
            max_iter=getattr(self, "max_iter", None),
        )
        moments = None if state is None else Moments._of(problem, state)
        fitted = self._fitted_attributes(report, penalties, problem.flat)
        self._adopt(table.n_columns, table.names, moments_=moments, **fitted)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to those already fitted. The result is that of `fit` on all of them."""
        if not hasattr(self, "moments_"):
            return self.fit_moments(Moments().update(X, y, sample_weight))
        earlier = self._kept_moments("partial_fit after fit")
        if provider_of(X) is MEMORY:
            X, y, sample_weight = in_memory(X, y, sample_weight)
            problem: AnyProblem = Problem.of(self._table_like_training(X), y, sample_weight)
        else:
            self._check_columns(X)
            problem = problem_of(X, y, sample_weight)
        return self.fit_moments(earlier + Moments._of(problem))

    def fit_moments(self, moments: Moments) -> Self:
        """Fit to the rows that `moments` summarises."""
        if not isinstance(moments, Moments):
            raise TypeError(f"moments must be a Moments, got {type(moments).__name__}.")
        moments = copy.copy(moments)
        state, intercept = moments._filled, self._has_intercept()
        penalties = self._checked_penalties(moments.n_targets)
        report = _mlopt_core.solve_moments(state, intercept, penalties)
        fitted = self._fitted_attributes(report, penalties, moments._flat)
        self._adopt(moments.n_features, moments._names, moments_=moments, **fitted)
        return self

    def _checked_penalties(self, n_targets: int) -> NDArray[np.float64]:
        if one_of("positive", self.positive, True, False):
            raise ValueError("positive=True is not supported: coefficients cannot be constrained.")
        return self._penalties(n_targets)

    def _fitted_attributes(
        self, report: LeastSquaresReport, penalties: NDArray[np.float64], flat: bool
    ) -> dict[str, Any]:
        result = to_result(report, flat, penalties)
        if not result.success:
            warnings.warn(result.message, ConvergenceWarning, stacklevel=4)
        one_row = flat or (len(penalties) == 1 and self._flattens_one_target)
        intercepts = float(report["intercepts"][0]) if flat else report["intercepts"]
        return {
            "coef_": report["coefficients"][0] if one_row else report["coefficients"],
            "intercept_": intercepts if self.fit_intercept else 0.0,
            "result_": result,
            **self._own_attributes(report),
        }

    def _kept_moments(self, purpose: str) -> Moments:
        self._check_fitted()
        if self.moments_ is None:
            raise ValueError(
                f"{purpose} needs the moments, which a fit on more than {NARROW} columns keeps "
                "only with statistics=True."
            )
        return self.moments_
