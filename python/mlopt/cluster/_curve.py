"""The inertia as a function of k, and what counts as an elbow in it."""

import math
from collections.abc import Iterable

import numpy as np

from mlopt._mlopt_core import KMeansReport, Scan
from mlopt.cluster._source import Source

_LEAST_ROWS_PER_CLUSTER = 3


class InertiaCurve:
    """Fits are made on demand, in rising order of k. Each depends only on those before it."""

    def __init__(self, source: Source, seed: int) -> None:
        self._source = source
        self._scan = Scan(source.passes, source.table.dtype == np.float32, seed)
        self._inertias: dict[int, float] = {}
        self._recent: dict[int, KMeansReport] = {}
        self._lowest = math.inf

    def elbows_among(self, ks: Iterable[int]) -> dict[int, KMeansReport]:
        """The fits at the elbows. `ks` rises, and lies above that of any earlier call."""
        elbows = {}
        for k in ks:
            for needed in range(max(k - 1, 1), min(k + 2, self._source.n_rows) + 1):
                if needed not in self._inertias:
                    self._fit(needed)
            if self._is_elbow(k):
                elbows[k] = self._recent[k]
        return elbows

    def _fit(self, k: int) -> None:
        self._recent = {kept: fit for kept, fit in self._recent.items() if kept >= k - 2}
        self._recent[k] = self._scan.fit(k)
        # Rounding the centres can lift a fit above one that it is no worse than.
        self._lowest = self._inertias[k] = min(self._lowest, self._recent[k].clustering.inertia)

    def inertia(self, k: int) -> float:
        return self._inertias[k] if k <= self._source.n_rows else 0.0

    def drop(self, k: int) -> float:
        """How much the k-th centre lowers the logarithm of the inertia."""
        before, after = self.inertia(k - 1), self.inertia(k)
        if after == 0:
            return math.inf if before > 0 else 0.0
        return math.log(before) - math.log(after)

    def score(self, k: int) -> float:
        """The drop at k over the larger of the next two. Zero where there is no drop."""
        if k == 1 or self.drop(k) == 0:
            return 0.0
        later = max(self.drop(k + 1), self.drop(k + 2))
        return self.drop(k) / later if later > 0 else math.inf

    def steepness(self, first: int, last: int) -> float:
        """Minus the slope on log-log axes. A smooth cloud in d dimensions gives about 2 / d."""
        return sum(map(self.drop, range(first + 1, last + 1))) / math.log(last / first)

    def _is_elbow(self, k: int) -> bool:
        """Whether the score is beyond chance, and the data thin out between the clusters.

        The curve alone cannot tell: a uniform square bends more at k = 4 than overlapping groups
        do at their true k.
        """
        n_rows, score = self._source.n_rows, self.score(k)
        if n_rows < _LEAST_ROWS_PER_CLUSTER * k or score < 1.4 + 4 * math.sqrt(k / n_rows):
            return False
        centres = self._recent[k].clustering.centres
        counts = self._source.valley(centres) * (n_rows / self._source.weight)
        at_centres, between = np.sqrt(counts[:, 0] * counts[:, 2]).sum(), counts[:, 1].sum()
        # Counts vary by about their square root, and k-means seeks out chance gaps. A bend far
        # beyond any cloud's needs no such margin, so that a handful of rows can have an elbow.
        chance = 0.0 if score > 10 else (3.7 + k / 10) * math.sqrt(between + at_centres / 2)
        return bool(between < min(0.7 * at_centres, at_centres - chance))
