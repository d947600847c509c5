"""Ordinary and weighted least squares."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.memory import room_for_blas
from mlopt._base.parameters import non_negative
from mlopt._base.storage import public
from mlopt.linear._model import PenalisedLeastSquares
from mlopt.linear._summary import Summary, summarise

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport


@public
class LinearRegression(PenalisedLeastSquares):
    """Least squares, with scikit-learn's parameters and attributes.

    It raises its precision as far as the data need. When several fits are equally good, it gives
    the one whose coefficients have the least norm.

    Parameters
    ----------
    fit_intercept : bool, default True
    statistics : bool, default False
        Keep the moments, for `summary` and `partial_fit`, even with more than 64 columns.
    positive : bool, default False
        True is not supported.
    copy_X, tol, n_jobs
        Accepted for compatibility, and change nothing. Every solver runs to the rounding level.

    Attributes
    ----------
    coef_ : float64 ndarray of shape (n_features_in_,) or (n_targets, n_features_in_)
    intercept_ : float or ndarray of shape (n_targets,)
    rank_ : int or None
        Of X, centred if there is an intercept. None when the iterative solver was used.
    moments_ : Moments or None
    result_ : Result
        It has `rank`, `condition`, `residual_norm` and `error_estimate`.
    """

    rank_: int | None
    _fitted_intercept: bool

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        statistics: bool = False,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.statistics = statistics
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def _penalties(self, n_targets: int) -> NDArray[np.float64]:
        non_negative("tol", self.tol)
        return np.zeros(n_targets)

    def _own_attributes(self, report: LeastSquaresReport) -> dict[str, Any]:
        return {"rank_": report["rank"], "_fitted_intercept": bool(self.fit_intercept)}

    @property
    def singular_(self) -> NDArray[np.float64]:
        """The singular values of X, from the moments. Those below 1e-8 of the first are rough."""
        moments = self.__dict__.get("moments_")
        if moments is None:
            raise AttributeError("singular_ needs a fit that kept its moments: see statistics.")
        size = moments.n_features
        products = _mlopt_core.centred_products(moments._filled)[1 : 1 + size, 1 : 1 + size]
        if not self._fitted_intercept:
            products += moments.weight * np.outer(moments.means[:size], moments.means[:size])
        with room_for_blas(4 * products.nbytes):
            eigenvalues = np.linalg.eigvalsh(products)
        return np.asarray(np.sqrt(eigenvalues.clip(0))[::-1][: moments.n_rows])

    def summary(self, target: int | None = None, *, confidence: float = 0.95) -> Summary:
        """The coefficients with their standard errors, tests and intervals, and the fit's quality.

        Parameters
        ----------
        target : int, optional
            Which column of y, if it had several.
        confidence : float, default 0.95
        """
        moments = self._kept_moments("summary")
        if not 0 < non_negative("confidence", confidence) < 1:
            raise ValueError(f"confidence must be between 0 and 1, got {confidence!r}.")
        if target is None and moments.n_targets == 1:
            target = 0
        if target is None or target not in range(moments.n_targets):
            raise ValueError(f"target must be from 0 to {moments.n_targets - 1}, got {target!r}.")
        if np.atleast_2d(self.coef_).shape != (moments.n_targets, moments.n_features):
            raise ValueError(f"summary needs the fitted coef_, got shape {np.shape(self.coef_)}.")
        return summarise(
            moments,
            target,
            coefficients=np.atleast_2d(self.coef_)[target],
            intercept=np.atleast_1d(self.intercept_)[target] if self._fitted_intercept else None,
            residual_norm=np.atleast_1d(self.result_.residual_norm)[target],
            confidence=confidence,
        )
