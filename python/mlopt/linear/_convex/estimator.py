"""What the estimators on the convex core share."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._base.attributes import attribute_values, checked_classes
from mlopt._base.parameters import positive, whole_number
from mlopt._base.planes import PlaneClassifier, PlaneModel, only_plane, plane_values
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._base.scores import Regressor
from mlopt._data import Table
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions, ConvexReport, Link
from mlopt._providers import DASK, provider_of
from mlopt.linear._convex.problem import Problem


class ConvexModel(PlaneModel):
    tol: Any
    max_iter: int
    verbose: int
    callback: Callback | None

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which an L1 penalty makes small."""
        self._check_fitted()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        self._check_fitted()
        values = attribute_values("coef_", self.coef_)
        self.coef_ = values if hasattr(self, "classes_") else values.ravel()
        return self

    def _solver_options(self) -> ConvexOptions:
        return ConvexOptions(positive("tol", self.tol), whole_number("max_iter", self.max_iter, 0))

    def _solve(self, problem: Problem[Any], options: ConvexOptions, starts: Array) -> ConvexReport:
        with observing(type(self).__name__, self.verbose, self.callback) as observer:
            report: ConvexReport = problem.examples.solve(
                problem.objectives(), starts, options, observer
            )
        return report

    def _adopt_models(
        self, problem: Problem[Any], models: Array, result: Result, **fitted: Any
    ) -> None:
        """`models` has a row for each output: the coefficients, and then the intercept."""
        coefficients, intercepts = models[:, :-1].copy(), models[:, -1].copy()
        self._adopt_solution(problem, coefficients, intercepts, result, **fitted)

    def _adopt_solution(
        self,
        problem: Problem[Any],
        coefficients: Array,
        intercepts: Array,
        result: Result,
        **fitted: Any,
    ) -> None:
        table, classes = problem.examples.table, problem.examples.classes
        self._adopt(
            table.n_columns,
            table.names,
            coef_=coefficients[0] if classes is None else coefficients,
            intercept_=intercepts,
            result_=result,
            **fitted,
            **({} if classes is None else {"classes_": classes}),
        )

    def _from_scores(self, X: Any, finish: Callable[..., NDArray[Any]], *arguments: Any) -> Any:
        """`finish(scores, *arguments)`, lazily if X is in Dask."""
        if provider_of(X) is not DASK:
            return finish(self._plane_values(X), *arguments)
        self._check_fitted()
        model = self.coef_, self.intercept_
        return self._for_each_row(X, functools.partial(_finished, model, finish, arguments))


class ConvexRegressor(Regressor, ConvexModel):
    def predict(self, X: Any) -> Any:
        """The fitted values, in float64. Lazy for Dask input."""
        return self._from_scores(X, only_plane)


class ConvexClassifier(PlaneClassifier, ConvexModel):
    """Its predictions are lazy for Dask input."""

    def _probabilities(self, X: Any, link: Link, *, logarithms: bool = False) -> Any:
        finish = _log_probabilities if logarithms else _probabilities
        return self._from_scores(X, finish, self.__dict__.get("classes_"), link.name)


def _finished(
    model: tuple[Any, Any],
    finish: Callable[..., NDArray[Any]],
    arguments: tuple[Any, ...],
    table: Table,
) -> NDArray[Any]:
    return finish(plane_values(*model, table), *arguments)


def _probabilities(scores: Array, classes: Any, link: str) -> Array:
    checked_classes(classes, scores.shape[1])
    return _mlopt_core.class_probabilities(scores, Link[link])


def _log_probabilities(scores: Array, classes: Any, link: str) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(_probabilities(scores, classes, link)))
