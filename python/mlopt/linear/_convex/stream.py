"""What stochastic gradient descent carries from one call to the next.

A call on sparse rows costs their non-zeros. It works on the columns that it has, and on the
frequent ones. Those alone are centred and averaged. Of any other column, only two sums are kept.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlopt._columns import Columns
from mlopt._functions import Array

type Indices = NDArray[np.intp]

TRUSTED_ROWS = 30
"""Fewer rows than this say little about the columns' scales."""

FREQUENT = 0.02
"""The share of the weight that a frequent column is filled in."""


@dataclass(slots=True)
class Stream:
    """Models are in the user's units: for each output, the coefficients of the `chosen` columns,
    and then the intercept."""

    n_columns: int
    chosen: Indices | None
    """In ascending order, or None for all."""
    columns: Columns
    """Their statistics, over all the rows so far."""
    others: Array | None
    """For each other column, the weighted sums of its squares and of its non-zeros. It is as long
    as `coef_`, so it is updated in place, once a call has succeeded."""
    iterates: Array
    averages: Array
    shown: Array
    """As reported, to tell if the user has changed `coef_` or `intercept_`."""
    given: Array
    """The coefficients that the user started from, or 0, until the scales are trusted."""
    curvature: float
    """A first guess at the loss's second derivative."""
    curvatures: Array
    ages: Array
    typical_losses: Array
    """These three are explained in cpp/convex/stochastic_passes.hpp."""
    totals: Array
    """The weight in each class, if class weights need it."""

    def places_in(self, chosen: Indices | None) -> Indices | slice:
        """Of this stream's columns, among more."""
        if self.chosen is None:
            return slice(None)
        return self.chosen if chosen is None else np.searchsorted(chosen, self.chosen)

    def widened(self, chosen: Indices | None, current: Array) -> Stream:
        """With more columns. `current` has their fitted attributes, which overrule the rest."""
        if self.chosen is None:
            same = np.array_equal(current, self.shown)
            return self if same else self._restarted(current)
        places, weight = (
            np.arange(current.shape[1] - 1)[self.places_in(chosen)],
            self.columns.weight,
        )
        statistics = np.zeros((3, current.shape[1] - 1))
        if self.others is not None:
            statistics[1:] = (self.others if chosen is None else self.others[chosen]).T / weight
        statistics[:, places] = self.columns[2:]
        wide = replace(self, chosen=chosen, columns=Columns(*self.columns[:2], *statistics))
        kept = np.append(places, -1)
        if not np.array_equal(current[:, kept], self.shown):
            return wide._restarted(current)
        wide.iterates, wide.averages, wide.given = current.copy(), current.copy(), np.zeros(())
        wide.iterates[:, kept], wide.averages[:, kept] = self.iterates, self.averages
        if self.given.ndim:
            wide.given = current[:, :-1].copy()
            wide.given[:, places] = self.given
        return wide

    def _restarted(self, current: Array) -> Stream:
        stream = replace(self, iterates=current, averages=current, given=current[:, :-1])
        if len(current) != len(self.shown):
            unknown = np.zeros(len(current))
            stream.curvatures = stream.typical_losses = stream.totals = unknown
            stream.ages = unknown + self.ages.max()
        return stream

    def corrected(self, columns: Columns, intercept: bool) -> Stream:
        """For the statistics with more rows, while the first few have set the scales.

        A column that seemed to vary little has had its coefficient moved too far.
        """
        before = self.columns
        least = np.minimum(before.variances, columns.variances)
        shrink = np.sqrt(least / columns.variances.clip(1e-300))

        def shrunk(models: Array) -> Array:
            learnt = models[:, :-1] - self.given
            intercepts = models[:, -1] + learnt * (1 - shrink) @ before.means * intercept
            return np.column_stack([self.given + learnt * shrink, intercepts])

        return replace(self, iterates=shrunk(self.iterates), averages=shrunk(self.averages))

    def narrowed(self, frequent: NDArray[np.bool_]) -> Stream:
        """With only these of its columns. The others' sums are written in place."""
        n_rows, weight, means, variances, filled = self.columns
        numbers = np.arange(self.n_columns) if self.chosen is None else self.chosen
        others = np.zeros((self.n_columns, 2)) if self.others is None else self.others
        others[numbers] = weight * np.column_stack([variances + means**2, filled])
        kept = np.append(np.flatnonzero(frequent), -1)
        return replace(
            self,
            chosen=numbers[frequent],
            columns=Columns(n_rows, weight, means[frequent], variances[frequent], filled[frequent]),
            others=others,
            iterates=self.iterates[:, kept],
            averages=self.averages[:, kept],
            shown=self.shown[:, kept],
            given=self.given[:, frequent] if self.given.ndim else self.given,
        )

    def to_stored(self) -> dict[str, Any]:
        """Plain values, without the columns that have never had an entry."""
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.others is not None:
            seen = self.others[:, 1] > 0
            stored["others"] = np.packbits(seen), self.others[seen]
        return stored | {"columns": tuple(self.columns)}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        stream = cls(**stored)
        stream.columns = Columns(*stored["columns"])
        if stored["others"] is not None:
            seen, sums = stored["others"]
            stream.others = np.zeros((stream.n_columns, 2))
            stream.others[np.unpackbits(seen, count=stream.n_columns).view(bool)] = sums
        return stream

    @classmethod
    def from_format_2(cls, progress: dict[str, Any]) -> Self:
        """Format 1 is the same, without `given` and `totals`."""
        shown = progress["shown"]
        unknown = np.zeros(len(shown))
        return cls(
            n_columns=shown.shape[1] - 1,
            chosen=None,
            columns=Columns(*progress["columns"]),
            others=None,
            iterates=progress["planes"],
            averages=progress["averages"],
            shown=shown,
            given=np.asarray(progress.get("given", 0.0)),
            curvature=progress["bend"],
            curvatures=progress["curvatures"],
            ages=unknown + progress["steps"],
            typical_losses=unknown,
            totals=progress.get("totals", unknown),
        )
