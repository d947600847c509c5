"""The summary of rows that determines a least-squares fit."""

import copy
import threading
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.storage import Stored, public
from mlopt.linear._problem import AnyProblem, problem_of

if TYPE_CHECKING:
    from mlopt._mlopt_core import MomentsState


@public
class Moments(Stored):
    """The weighted means and cross-products of X and y, in memory that ignores the row count.

    Add rows with `update`, merge with `+`, and fit with `LinearRegression.fit_moments` or
    `Ridge.fit_moments`. `update` sums in about 32 digits, so a fit from moments is as accurate
    as one from the rows. Several threads may update one object.

    Examples
    --------
    >>> total = Moments().update(X1, y1) + Moments().update(X2, y2)
    >>> model = LinearRegression().fit_moments(total)
    """

    # A slot keeps the lock out of `__dict__`, and so out of copies and pickles.
    __slots__ = ("_updating",)

    def __init__(self) -> None:
        self._updating = threading.Lock()
        self._state: MomentsState | None = None
        self._names: NDArray[np.object_] | None = None
        self._flat = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._updating = threading.Lock()

    def __copy__(self) -> Self:
        """Copies share the arrays, which nothing changes in place."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        other._updating = threading.Lock()
        return other

    @classmethod
    def _of(cls, problem: AnyProblem, state: MomentsState | None = None) -> Moments:
        moments = cls()
        moments._state = problem.measure() if state is None else state
        moments._names, moments._flat = problem.table.names, problem.flat
        return moments

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows, and return this object. If it fails, nothing has changed."""
        added = Moments._of(problem_of(X, y, sample_weight))
        with self._updating:
            self.__dict__.update((self + added).__dict__)
        return self

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        if self._state is None or other._state is None:
            return copy.copy(other if self._state is None else self)
        shapes = self._shape, other._shape
        if shapes[0] != shapes[1]:
            raise ValueError(
                f"The numbers of columns of X and y must stay {shapes[0]}, got {shapes[1]}."
            )
        names = [list(one._names) for one in (self, other) if one._names is not None]
        if names and names[0] != names[-1]:
            raise ValueError(f"The columns of X must stay {names[0]}, got {names[1]}.")
        merged = copy.copy(self)
        merged._state = _mlopt_core.merge_moments(self._state, other._state)
        merged._names = other._names if self._names is None else self._names
        return merged

    def __radd__(self, other: Any) -> Moments:
        """Lets `sum` start from 0."""
        return copy.copy(self) if isinstance(other, int) and other == 0 else NotImplemented

    @property
    def _filled(self) -> MomentsState:
        if self._state is None:
            raise ValueError("These Moments hold no rows yet. Call update first.")
        return self._state

    @property
    def n_rows(self) -> int:
        """Rows of non-zero weight."""
        return 0 if self._state is None else self._state["rows"]

    @property
    def n_features(self) -> int:
        return self._shape[0]

    @property
    def n_targets(self) -> int:
        return self._shape[1]

    @property
    def _shape(self) -> tuple[int, int]:
        state = self._filled
        n_features, n_variables = np.size(state["precisions"]), np.size(state["shift"])
        if not 0 < n_features < n_variables - 1 or np.shape(state["high"])[:1] != (n_variables,):
            raise ValueError("These Moments are damaged: their arrays must agree in shape.")
        return n_features, n_variables - n_features - 1

    @property
    def weight(self) -> float:
        """The total weight of the rows."""
        return 0.0 if self._state is None else float(self._state["high"][0, 0])

    @property
    def means(self) -> NDArray[np.float64]:
        """Of the columns of X, then those of y."""
        state = self._filled
        return np.asarray(state["shift"][1:] + state["high"][1:, 0] / state["high"][0, 0])

    @property
    def cross_products(self) -> NDArray[np.float64]:
        """The weighted products of those columns about their means, rounded to float64.

        With more than 64 targets, the products of two different targets are not kept, and are NaN.
        """
        kept = _mlopt_core.centred_products(self._filled)[1:, 1:]
        if kept.shape[1] == len(kept):
            return kept
        size, products = self.n_features, np.full((len(kept), len(kept)), np.nan)
        products[:, :size], products[:size] = kept[:, :size], kept[:, :size].T
        np.fill_diagonal(products, self._squares)
        return products

    @property
    def _squares(self) -> NDArray[np.float64]:
        """The diagonal of `cross_products`."""
        kept = _mlopt_core.centred_products(self._filled)[1:, 1:]
        return np.concatenate([kept.diagonal(), kept[kept.shape[1] :, -1]])

    def __repr__(self) -> str:
        if self._state is None:
            return "Moments()"
        return f"<Moments of {self.n_rows} rows, {self.n_features} + {self.n_targets} columns>"
