"""Local search on any function."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.parameters import seed_from, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._data import as_floats
from mlopt._functions import Array, as_bounds, as_number, as_point, require_callable, with_arguments
from mlopt._mlopt_core import BoundedFunction, Box
from mlopt.search._driver import search_options, search_result


def local_search(
    fun: Callable[..., Any],
    x0: Any,
    *,
    args: Any = (),
    batched: bool = False,
    search: str = "ils",
    bounds: Any = None,
    step: float | None = None,
    n_perturbations: int = 100,
    max_evaluations: int | None = None,
    random_state: Any = None,
    verbose: int = 0,
    callback: Callback | None = None,
) -> Result:
    """Minimise a function without its gradient, by descents from many nearby points.

    Parameters
    ----------
    fun : callable
        Takes a 1D float64 array and `args`, and returns a number. It need not be continuous. NaN
        counts as infinity.
    x0 : array
        The start, where `fun` must be finite. It is moved into the bounds.
    batched : bool, default False
        If True, `fun` takes a 2D array with a point in each row, and returns a value for each. It
        gets a whole generation or gradient at once, and single points between those.
    search : {"ils", "restarts", "annealing", "mcmc"}, default "ils"
    bounds : scipy.optimize.Bounds or (low, high) pairs, optional
        `fun` is never called outside them. They set the size of the perturbations, which otherwise
        comes from `x0`.
    step : float, optional
        A fixed increment, for plain coordinate descent. By default the descents learn the
        function's shape.
    n_perturbations : int, default 100
    max_evaluations : int, optional
        The most points at which `fun` is evaluated.
    random_state : int, Generator or RandomState, optional
    verbose, callback
        They see the best value after each descent.

    Returns
    -------
    Result
        The best point seen. It also has `start_fun`, `first_descent_fun`, `gain`, `n_improvements`
        and `n_evaluations`.
    """
    require_callable("fun", fun)
    start, function = as_point("x0", x0), with_arguments(fun, args)
    lower, upper = as_bounds(bounds, len(start))
    n_perturbations = whole_number("n_perturbations", n_perturbations, 0)
    options = search_options(search, n_perturbations, step, max_evaluations)
    start, seed = np.clip(start, lower, upper), seed_from(random_state)
    problem = BoundedFunction(
        function=functools.partial(_values_of_rows, function) if batched else function,
        batched=bool(batched),
        as_number=functools.partial(as_number, "fun"),
        bounds=Box(lower, upper),
    )
    with observing("local_search", verbose, callback) as observer:
        found = _mlopt_core.search_function(problem, start, options, seed, observer)
    return search_result(found.summary, search, found.value, found.start_value, found.x)


def _values_of_rows(function: Callable[[Array], Any], points: Array) -> Array:
    values = np.asarray(as_floats("The result of fun", function(points))[0], dtype=np.float64)
    if values.size != len(points):
        raise ValueError(
            f"With batched=True, fun must return a value for each of its {len(points)} rows, "
            f"got shape {values.shape}."
        )
    return values.ravel()
