"""Local search on any function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.parameters import seed_from, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._functions import Array, as_bounds, as_point, scalar_function
from mlopt.search._driver import search_options, search_result


def local_search(
    fun: Callable[[Array], Any],
    x0: Any,
    *,
    search: str = "ils",
    bounds: Any = None,
    step: float | None = None,
    n_perturbations: int = 100,
    max_evaluations: int | None = None,
    random_state: Any = None,
    verbose: int = 0,
    callback: Callback | None = None,
) -> Result:
    """Minimise a function without its gradient, by coordinate descent from many nearby points.

    Parameters
    ----------
    fun : callable
        Takes a 1D float64 array, and returns a number. It need not be continuous. NaN counts as
        infinity.
    x0 : array
        The start, where `fun` must be finite. It is moved into the bounds.
    search : {"ils", "restarts", "annealing", "mcmc"}, default "ils"
    bounds : scipy.optimize.Bounds or (low, high) pairs, optional
        `fun` is never called outside them. They set the size of the perturbations, which otherwise
        comes from `x0`.
    step : float, optional
        A fixed increment for each coordinate. The default is a line search.
    n_perturbations : int, default 100
    max_evaluations : int, optional
        The most calls of `fun`.
    random_state : int, Generator or RandomState, optional
    verbose, callback
        They see the best value after each descent.

    Returns
    -------
    Result
        The best point seen. It also has `start_fun`, `first_descent_fun`, `gain`, `n_improvements`
        and `n_evaluations`.
    """
    function, start = scalar_function("fun", fun), as_point("x0", x0)
    lower, upper = as_bounds(bounds, len(start))
    n_perturbations = whole_number("n_perturbations", n_perturbations, 0)
    options = search_options(search, n_perturbations, step, max_evaluations)
    start, seed = np.clip(start, lower, upper), seed_from(random_state)
    with observing("local_search", verbose, callback) as observer:
        x, value, start_value, report = _mlopt_core.search_function(
            function, start, lower, upper, options, seed, observer
        )
    return search_result(report, search, value, start_value, x)
