"""The options and the report of the local-search driver."""

from typing import Any

from mlopt._base.parameters import one_of, positive, whole_number
from mlopt._base.result import Result, build_result
from mlopt._mlopt_core import SearchOptions, SearchReport, Status, Strategy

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
        strategy=Strategy[one_of("search", search, *_METHODS)],
        perturbations=-1
        if n_perturbations is None
        else whole_number("n_perturbations", n_perturbations, 0),
        step=0.0 if step is None else positive("step", step),
        max_evaluations=2**62
        if max_evaluations is None
        else whole_number("max_evaluations", max_evaluations),
    )


def search_result(
    report: SearchReport, search: str, fun: float, start_fun: float, x: Any = None, **details: Any
) -> Result:
    return build_result(
        status=report.status,
        messages=_MESSAGES,
        quiet=True,
        x=x,
        fun=fun,
        n_iter=report.perturbations,
        history=report.history,
        method=_METHODS[search],
        start_fun=start_fun,
        first_descent_fun=report.first_value,
        gain=start_fun - fun,
        n_improvements=report.improvements,
        n_evaluations=report.evaluations,
        **details,
    )
