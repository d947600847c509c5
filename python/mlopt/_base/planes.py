"""What the estimators whose model is `X @ coef_.T + intercept_` share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._base.attributes import attribute_values, checked_classes, finite_values, is_finite
from mlopt._base.estimator import Estimator
from mlopt._base.memory import require_memory
from mlopt._base.result import Result
from mlopt._base.scores import Classifier
from mlopt._data import Table, is_compressed

_CSC = (sparse.csc_array, sparse.csc_matrix)


class PlaneModel(Estimator):
    coef_: NDArray[np.float64]
    intercept_: Any
    result_: Result

    _MODEL: tuple[str, ...] = ("coef_", "intercept_")

    def _from_scores(self, X: Any, finish: Callable[..., NDArray[Any]], *arguments: Any) -> Any:
        """`finish(scores, *arguments)`. That must not refer to the model."""
        return finish(self._plane_values(X), *arguments)

    def _plane_values(self, X: Any) -> NDArray[np.float64]:
        """Rows by planes."""
        if isinstance(X, _CSC) and (values := self._values_by_column(X)) is not None:
            return values
        table = self._table_like_training(X)
        return plane_values(self.coef_, self.intercept_, table)

    def _values_by_column(self, X: Any) -> NDArray[np.float64] | None:
        """Converting a CSC matrix would take several times as long as the product.

        None leaves it to the usual way, which names the cause of any error.
        """
        n_rows, n_columns = X.shape
        if (
            X.data.dtype.char not in "fd"
            or n_rows == 0
            or n_columns != self.__dict__.get("n_features_in_")
            or "feature_names_in_" in self.__dict__
            or not is_compressed(X, n_columns, n_rows)
        ):
            return None
        planes, intercepts = as_planes(self.coef_, self.intercept_, n_columns)
        planes = planes.astype(np.float64, copy=False)
        # SciPy takes microseconds to notice that a matrix is one column.
        values = (X @ planes[0])[:, None] if len(planes) == 1 else X @ planes.T
        values += intercepts
        return values if is_finite(values) else None


class PlaneClassifier(Classifier, PlaneModel):
    classes_: NDArray[Any]

    _MODEL = ("coef_", "intercept_", "classes_")

    def decision_function(self, X: Any) -> Any:
        """For two classes, a score that is positive for the second. Otherwise, one for each."""
        return self._from_scores(X, _decisions)

    def predict(self, X: Any) -> Any:
        """The class with the highest score."""
        return self._from_scores(X, _labels, self.__dict__.get("classes_"))


def _decisions(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _labels(scores: NDArray[np.float64], classes: Any) -> NDArray[Any]:
    return np.asarray(checked_classes(classes, scores.shape[1]).take(predicted_codes(scores)))


def check_plane_memory(table: Table, n_planes: int) -> None:
    """Solvers hold some copies of each plane, and a value for each row and plane."""
    n_bytes = n_planes * (80 * table.n_columns + 4 * table.n_rows)
    require_memory(n_bytes, f"{n_planes} plane(s) on {table.n_rows} x {table.n_columns} values")


def as_planes(coefficients: Any, intercepts: Any, n_columns: int) -> tuple[NDArray[Any], ...]:
    """`coef_` with a row for each plane, and `intercept_` with a value for each."""
    planes = attribute_values("coef_", coefficients)
    levels = attribute_values("intercept_", intercepts)
    if planes.ndim not in (1, 2) or planes.shape[-1] != n_columns or planes.size == 0:
        raise ValueError(
            f"coef_ must have as many columns as X, {n_columns}, got shape {planes.shape}."
        )
    planes = planes if planes.ndim == 2 else planes[None]
    if levels.size == len(planes):
        return planes, levels.ravel()
    if levels.size != 1:
        raise ValueError(
            f"intercept_ must hold one value, or one for each of the {len(planes)} row(s) of "
            f"coef_, got shape {levels.shape}."
        )
    return planes, levels.repeat(len(planes))


def plane_values(coefficients: Any, intercepts: Any, table: Table) -> NDArray[np.float64]:
    planes, levels = as_planes(coefficients, intercepts, table.n_columns)
    try:
        return _mlopt_core.predict_linear(table.rows, planes, levels)
    except ValueError:
        finite_values("coef_", planes)
        finite_values("intercept_", levels)
        raise


def only_plane(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The predictions of a model that has one target."""
    if values.shape[1] != 1:
        raise ValueError(f"coef_ must have one row, got {values.shape[1]}.")
    return values[:, 0]


def predicted_codes(scores: NDArray[Any]) -> NDArray[Any]:
    if scores.shape[1] == 1:
        return (scores[:, 0] > 0).view(np.uint8)
    return _mlopt_core.highest_columns(scores)
