"""The public classification sets, their splits, and ways to spoil the training rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ShuffleSplit

from benchmarks import harness, workloads

type Spoiler = Callable[[Any, Any, np.random.Generator], None]


@dataclass
class Split:
    X: Any
    y: Any
    test_X: Any
    test_y: Any

    def spoiled(self, spoil: Spoiler, seed: int) -> Split:
        X, y = self.X.copy(), self.y.copy()
        spoil(X, y, np.random.default_rng(seed))
        return Split(X, y, self.test_X, self.test_y)

    def test_error(self, predictions: Any) -> float:
        return float(100 * np.mean(predictions != self.test_y))


def two_class_set(folder: str, name: str, scope: harness.Scope) -> tuple[Any, Any]:
    """The largest class against the rest, and the lowest code on a tie."""
    data = workloads.public_data(folder, name, scope)
    classes, counts = np.unique(data["y"], return_counts=True)
    return data["X"].astype(float), (data["y"] == classes[counts.argmax()]).astype(int)


def two_class_sets(scope: harness.Scope) -> Iterator[tuple[str, Any, Any]]:
    for name in scope.pick(workloads.public_names("classification")):
        yield name, *two_class_set("classification", name, scope)


def standardised(X: Any, like: Any) -> Any:
    spread = like.std(axis=0)
    return (X - like.mean(axis=0)) / np.where(spread > 0, spread, 1)


def splits(X: Any, y: Any, count: int = 10, seed: int = 0) -> Iterator[Split]:
    for train, test in ShuffleSplit(count, test_size=0.1, random_state=seed).split(X):
        rows = X[train]
        yield Split(standardised(rows, rows), y[train], standardised(X[test], rows), y[test])


def inner_splits(X: Any, y: Any, count: int) -> Iterator[Split]:
    """Splits of each training part, which see none of its test rows."""
    for number, outer in enumerate(splits(X, y)):
        yield from splits(outer.X, outer.y, count, seed=1 + number)


def _some_rows(y: Any, share: float, rng: np.random.Generator) -> Any:
    return rng.choice(len(y), round(share * len(y)), replace=False)


def _flip(_: Any, y: Any, rng: np.random.Generator) -> None:
    y[_some_rows(y, 0.15, rng)] ^= 1


def _stretch_and_flip(factor: float) -> Spoiler:
    def spoil(X: Any, y: Any, rng: np.random.Generator) -> None:
        rows = _some_rows(y, 0.1, rng)
        X[rows] *= factor
        y[rows] ^= 1

    return spoil


def _far_cluster(X: Any, y: Any, rng: np.random.Generator) -> None:
    """Far out on the side of class 1, and labelled 0."""
    towards = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    rows = _some_rows(y, 0.1, rng)
    place = 3 * np.sqrt(X.shape[1]) * towards / np.linalg.norm(towards)
    X[rows], y[rows] = place + 0.5 * rng.normal(size=X[rows].shape), 0


def _wild_cells(X: Any, y: Any, rng: np.random.Generator) -> None:
    rows = _some_rows(y, 0.1, rng)
    X[rows, rng.integers(X.shape[1], size=len(rows))] = 9999


SPOILERS: dict[str, Spoiler] = {
    "clean": lambda *_: None,
    "15% flipped": _flip,
    "10% times 5 and flipped": _stretch_and_flip(5),
    "10% times 100 and flipped": _stretch_and_flip(100),
    "10% in a far cluster": _far_cluster,
    "10% with one cell at 9999": _wild_cells,
}
