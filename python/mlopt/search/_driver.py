"""The options and the report of the local-search driver."""

from typing import TYPE_CHECKING, Any

from mlopt._base.parameters import one_of, positive, whole_number
from mlopt._base.result import Result, build_result
from mlopt._mlopt_core import SearchOptions, Status

if TYPE_CHECKING:
    from mlopt._mlopt_core import SearchReport

_METHODS = {
    "ils": "iterated local search",
    "restarts": "random restarts",
    "annealing": "simulated annealing",
    "mcmc": "Markov chain Monte Carlo",
}

_MESSAGES = {
    Status.converged: "The search is complete. The optimum is local.",
    Status.max_iter: "The search used up max_evaluations. This is the best point seen.",
    Status.stopped: "The callback stopped the search. This is the best point seen.",
    Status.diverged: "The function seems to fall without limit.",
}


def search_options(
    search: Any, n_perturbations: Any, step: Any, max_evaluations: Any
) -> SearchOptions:
    return SearchOptions(
        list(_METHODS).index(one_of("search", search, *_METHODS)),
        -1 if n_perturbations is None else whole_number("n_perturbations", n_perturbations, 0),
        0.0 if step is None else positive("step", step),
        2**62 if max_evaluations is None else whole_number("max_evaluations", max_evaluations),
    )


def search_result(
    report: SearchReport, search: str, fun: float, start_fun: float, x: Any = None, **details: Any
) -> Result:
    return build_result(
        status=Status[report["status"]],
        messages=_MESSAGES,
        quiet=True,
        x=x,
        fun=fun,
        n_iter=report["perturbations"],
        history=report["history"],
        method=_METHODS[search],
        start_fun=start_fun,
        first_descent_fun=report["first_value"],
        gain=start_fun - fun,
        n_improvements=report["improvements"],
        n_evaluations=report["evaluations"],
        **details,
    )
