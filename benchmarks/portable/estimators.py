"""Jobs that fit and time anything with scikit-learn's interface."""

import functools
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.portable import timing
from benchmarks.portable.resident import peak_extra_bytes
from benchmarks.portable.timing import Timing

type Factory = Callable[..., Any]
type Data = tuple[Any, ...]

FITTED = ["cluster_centers_", "coef_", "intercept_", "dual_coef_", "support_", "inertia_"]
WARM_UP_ROWS = 2048


def construct(path: str, /, **options: Any) -> Any:
    """Calls what `path` names, as in "sklearn.svm:SVR". Only its own process imports it."""
    return pkgutil.resolve_name(path)(**options)


def fitted_state(model: Any) -> SimpleNamespace:
    return SimpleNamespace(**{one: getattr(model, one) for one in FITTED if hasattr(model, one)})


def warm_up(make: Factory, data: Data) -> None:
    """An untimed fit on some of the rows pays for late imports and for starting threads."""
    step = max(1, data[0].shape[0] // WARM_UP_ROWS)
    make().fit(*(one[::step].copy() for one in data))


def fit(make: Factory, data: Data) -> SimpleNamespace:
    return fitted_state(make().fit(*data))


def best_fit(make: Factory, data: Data, patience: float = 1.0) -> Timing:
    """The least time of repeated fits, with the fitted state."""
    warm_up(make, data)
    model = make()
    seconds = timing.best_time(functools.partial(model.fit, *data), patience).seconds
    return Timing(seconds, fitted_state(model))


def fit_memory(make: Factory, data: Data) -> int:
    """The extra bytes at the peak of a fit, its fitted state included."""
    warm_up(make, data)
    return peak_extra_bytes(functools.partial(make().fit, *data))


def best_fit_and_predict(make: Factory, data: Data, rows: Any) -> dict[str, Timing]:
    warm_up(make, data)
    model = make()
    seconds = timing.best_time(functools.partial(model.fit, *data)).seconds
    predict = timing.best_time(functools.partial(model.predict, rows))
    return {"fit": Timing(seconds, fitted_state(model)), "predict": predict}


def _stream(model: Any, batches: list[Data]) -> None:
    for batch in batches:
        model.partial_fit(*batch)


def seeded_fits(
    make: Factory, data: Data, seeds: int, limit: float = np.inf, batch: int | None = None
) -> list[Timing]:
    """One fit for each seed that starts within `limit` seconds, with its fitted state.

    With `batch`, a fit is one sweep of `partial_fit` over that many rows at a time.
    """
    warm_up(make, data)
    starts = range(0, data[0].shape[0], batch) if batch else ()
    batches = [tuple(one[start : start + batch] for one in data) for start in starts]
    fits: list[Timing] = []
    while len(fits) < seeds and sum(one.seconds for one in fits) < limit:
        model = make(random_state=len(fits))
        if batch:
            train = functools.partial(_stream, model, batches)
        else:
            train = functools.partial(model.fit, *data)
        fits.append(Timing(timing.once(train, settle=not fits), fitted_state(model)))
    return fits


def held_out_predictions(make: Factory, splits: Sequence[tuple[Data, Any]]) -> list[Timing]:
    """The time to fit each split's training data, and the predictions on its test rows.

    A split's seed is its number.
    """
    warm_up(make, splits[0][0])
    results = []
    for seed, (data, test_rows) in enumerate(splits):
        model = make(random_state=seed)
        seconds = timing.once(functools.partial(model.fit, *data), settle=seed == 0)
        results.append(Timing(seconds, model.predict(test_rows)))
    return results


def inertia_curve(make: Factory, X: Any, ks: Iterable[int], patience: float) -> Timing:
    """The loop that an elbow plot needs."""
    warm_up(make, (X,))
    return timing.best_time(lambda: [make(n_clusters=k).fit(X).inertia_ for k in ks], patience)
