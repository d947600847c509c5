"""What the estimators whose model is `X @ coef_.T + intercept_` share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._base.estimator import Estimator
from mlopt._base.memory import require_memory
from mlopt._base.result import Result
from mlopt._base.scores import Classifier
from mlopt._data import Table


class PlaneModel(Estimator):
    coef_: NDArray[np.float64]
    intercept_: Any
    result_: Result

    def _dense_coefficients(self) -> NDArray[np.float64]:
        return self.coef_

    def _plane_values(self, X: Any) -> NDArray[np.float64]:
        """Rows by planes."""
        if self._is_read_by_column(X):
            planes = np.atleast_2d(self._dense_coefficients())
            values = X @ planes.T.astype(np.float64) + self.intercept_
            if np.isfinite(values).all():  # Otherwise the kernels name the cause.
                return np.asarray(values)
        table = self._table_like_training(X)
        return plane_values(self._dense_coefficients(), self.intercept_, table)

    def _is_read_by_column(self, X: Any) -> bool:
        """Converting a CSC matrix would take several times as long as the product."""
        return (
            isinstance(X, sparse.csc_matrix | sparse.csc_array)
            and X.dtype in (np.float32, np.float64)
            and X.shape[0] > 0
            and X.shape[1] == self.__dict__.get("n_features_in_")
            and "feature_names_in_" not in self.__dict__
        )


class PlaneClassifier(Classifier, PlaneModel):
    classes_: NDArray[Any]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """For two classes, a score that is positive for the second. Otherwise, one for each."""
        scores = self._plane_values(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        codes = predicted_codes(self._plane_values(X))
        return self.classes_.take(codes)


def check_plane_memory(table: Table, n_planes: int) -> None:
    """Solvers hold some copies of each plane, and a value for each row and plane."""
    n_bytes = n_planes * (80 * table.n_columns + 4 * table.n_rows)
    require_memory(n_bytes, f"{n_planes} plane(s) on {table.n_rows} x {table.n_columns} values")


def plane_values(coefficients: NDArray[Any], intercepts: Any, table: Table) -> NDArray[np.float64]:
    planes = np.atleast_2d(coefficients)
    return _mlopt_core.predict_linear(table.rows, planes, np.zeros(len(planes)) + intercepts)


def predicted_codes(scores: NDArray[Any]) -> NDArray[Any]:
    if scores.shape[1] == 1:
        return (scores[:, 0] > 0).view(np.uint8)
    return _mlopt_core.highest_columns(scores)
