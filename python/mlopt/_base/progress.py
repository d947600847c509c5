"""Connects a solver's steps to the user's progress bar and callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy from tqdm.auto import tqdm

from mlopt._base.result import Outcome, Result, build_result

type Callback = Callable[[Result], object]
type Observer = Callable[..., bool]
"""Takes the stage, the steps so far, the objective and perhaps the point. Returns True to stop."""

_MESSAGES: dict[Outcome, str] = {"running": "In progress."}


@contextmanager
def observing(title: str, verbose: int, callback: Callback | None) -> Iterator[Observer | None]:
    """Yield what the kernels call after each step, or None if nobody is watching."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable or None, got {callback!r}.")
    if not verbose and callback is None:
        yield None
        return

    with tqdm(desc=title, unit=" steps", disable=not verbose) as bar:

        def observe(stage: str, n_iter: int, objective: float, x: Any = None) -> bool:
            bar.set_postfix(stage=stage, objective=f"{objective:.8g}", refresh=False)
            bar.update()
            if callback is None:
                return False
            so_far = build_result(
                status="running",
                messages=_MESSAGES,
                x=x,
                fun=objective,
                history=np.empty(0),
                n_iter=n_iter,
                method=stage,
            )
            try:
                return bool(callback(so_far))
            except StopIteration:
                return True

        yield observe
