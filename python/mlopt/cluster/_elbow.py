"""The elbow method."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes

from mlopt import plot
from mlopt._base.parameters import seed_from, whole_number
from mlopt._base.result import aligned_lines
from mlopt._base.storage import Stored, public
from mlopt.cluster._curve import InertiaCurve
from mlopt.cluster._kmeans import KMeans
from mlopt.cluster._source import check_cluster_count, source_of

_DEFAULT_LAST_K = 20
_FURTHEST_DEFAULT_K = 128


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ElbowResult(Stored):
    """What `elbow` found.

    Attributes
    ----------
    k : int or None
        The strongest elbow, or None if there is none among `ks`.
    candidates : list of int
        The other elbows, strongest first. Groups within groups give several.
    ks, inertias, scores : ndarray
        The scanned k, the inertia of each, and how sharply the curve bends there. A score near 1
        is no bend, and 0 means that there is no drop to judge, as at k = 1.
    model : KMeans or None
        Fitted with `k` clusters.
    """

    k: int | None
    candidates: list[int]
    ks: NDArray[np.int64]
    inertias: NDArray[np.float64]
    scores: NDArray[np.float64]
    model: KMeans | None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve and mark its elbows."""
        return plot.elbow(self, ax=ax)

    def __repr__(self) -> str:
        fields: dict[str, Any] = {"k": self.k or "None (no elbow among the scanned k)"}
        if self.k is not None:
            chosen = self.ks == self.k
            fields["score"] = f"{self.scores[chosen][0]:.3g}"
            fields["inertia"] = self.inertias[chosen][0]
            fields["candidates"] = self.candidates
        fields["scanned"] = f"{len(self.ks)} values from {self.ks[0]} to {self.ks[-1]}"
        return aligned_lines(fields)


def elbow(
    X: Any, ks: Iterable[int] | None = None, *, sample_weight: Any = None, random_state: Any = None
) -> ElbowResult:
    """Choose the number of clusters from where the k-means inertia stops falling fast.

    Parameters
    ----------
    X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_columns)
    ks : increasing integers, optional
        The k to choose among. By default 1 to 20, and further, up to 128, while the curve
        suggests more groups.
    sample_weight : array of shape (n_rows,), optional
    random_state : int, RandomState, Generator or None

    Returns
    -------
    ElbowResult
    """
    seed = seed_from(random_state)
    source = source_of(X, sample_weight)
    if ks is None:
        listed = list(range(1, min(_DEFAULT_LAST_K, source.n_rows) + 1))
    else:
        listed = _checked_ks(ks, source.n_rows)
    check_cluster_count(source, "max(ks)", listed[-1])

    curve = InertiaCurve(source, seed)
    elbows = curve.elbows_among(listed)
    furthest = min(_FURTHEST_DEFAULT_K, source.n_rows // 10)
    while ks is None and listed[-1] < furthest and _suggests_more(curve, listed[-1], bool(elbows)):
        more = range(listed[-1] + 1, min(3 * listed[-1] // 2, furthest) + 1)
        elbows |= curve.elbows_among(more)
        listed += more

    ranked = sorted(elbows, key=curve.score, reverse=True)
    model = None
    if ranked:
        model = KMeans(ranked[0], random_state=random_state)
        model._adopt_report(source, elbows[ranked[0]], "Lloyd from the elbow scan")
    return ElbowResult(
        k=ranked[0] if ranked else None,
        candidates=ranked[1:],
        ks=np.array(listed),
        inertias=np.array([curve.inertia(k) for k in listed]),
        scores=np.array([curve.score(k) for k in listed]),
        model=model,
    )


def _suggests_more(curve: InertiaCurve, last: int, found_one: bool) -> bool:
    """The curve is as steep as a plane's, or it is still steepening towards a first elbow."""
    middle = 7 * last // 10
    earlier, recent = curve.steepness(4 * last // 10, middle), curve.steepness(middle, last)
    return curve.inertia(last) > 0 and (recent > 0.9 or (not found_one and recent > 1.2 * earlier))


def _checked_ks(ks: Any, n_rows: int) -> list[int]:
    if not np.iterable(ks):
        raise TypeError(f"ks must list the k to try, such as range(1, 21), got {ks!r}.")
    # One more than can be valid is enough to refuse a vast range.
    listed = [whole_number("Each k in ks", k) for k in itertools.islice(ks, n_rows + 1)]
    if not listed:
        raise ValueError("ks must list at least one k.")
    for earlier, later in itertools.pairwise(listed):
        if later <= earlier:
            raise ValueError(f"ks must be increasing, got {later} after {earlier}.")
    return listed
