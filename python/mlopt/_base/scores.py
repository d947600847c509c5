"""R squared and accuracy, and the `score` methods that give them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from mlopt import _mlopt_core
from mlopt._data import as_targets, positive_weights, scored_labels, weighted_rows
from mlopt._providers import in_memory


def explained_share(unexplained: NDArray[Any], total: NDArray[Any]) -> float:
    """The mean R squared. As in scikit-learn, a constant y scores 1 if it is met, and else 0."""
    return float(
        1 - np.divide(unexplained, total, out=np.sign(unexplained), where=total > 0).mean()
    )


def r_squared(truth: NDArray[Any], predictions: NDArray[Any], weights: Any) -> float:
    """The weights are positive, or None."""
    truth = truth.reshape(len(truth), -1).astype(np.float64, copy=False)
    spread = truth - truth[0]  # So that a constant y has none, whatever the rounding of its mean.
    spread -= np.average(spread, axis=0, weights=weights)
    misses = truth - predictions.reshape(truth.shape)
    return explained_share(
        *(
            np.einsum("ij,ij->j", one, one if weights is None else one * weights[:, None])
            for one in (misses, spread)
        )
    )


def accuracy(truth: NDArray[Any], predictions: NDArray[Any], weights: Any) -> float:
    """With several labels, all of a row's must be right."""
    right = predictions == truth
    right = right if right.ndim == 1 else right.all(axis=1)
    return float(
        np.count_nonzero(right) / len(right)
        if weights is None
        else np.average(right, weights=weights)
    )


class Regressor(RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, averaged over the targets. NaN for a single row."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        predictions = self.predict(X)
        targets, _ = as_targets(y, len(predictions), "y")
        check_targets(targets.n_columns, predictions[0].size)
        weighted, truth = weighted_rows(targets, sample_weight), targets.values
        if weighted.kept is not None:
            truth, predictions = truth[weighted.kept], predictions[weighted.kept]
        with np.errstate(all="ignore"):
            found = r_squared(truth, predictions, weighted.weights)
        if not np.isfinite(truth).all() or not np.isfinite(found):
            _mlopt_core.require_moderate(weighted.rows)
        return found if targets.n_rows > 1 else np.nan


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose label is predicted."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        predictions = self.predict(X)
        kept, weights = positive_weights(sample_weight, len(predictions))
        rows = slice(None) if kept is None else kept
        return accuracy(scored_labels(y, predictions, rows), predictions[rows], weights)


def check_targets(given: int, fitted: int) -> None:
    if given != fitted:
        raise ValueError(f"y must have {fitted} column(s), as in the fit, got {given}.")
