"""Collects Polars lazy frames so that their rows match, or refuses them.

Polars runs the steps that several queries share only once, unless they are random. A step that is
run for each query, or for X alone, may give other rows or another order each time.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

_MAY_VARY = re.compile(r"maintain_order: false|JOIN|UNION|SORT BY|\.(shuffle|sample|unique)\(")
"""The steps of a printed plan that Polars need not repeat exactly."""


def collect_together(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """If the pairing rests on a step that may vary, a second run must give the same rows."""
    queries = [one for one in arguments if isinstance(one, pl.LazyFrame)]
    frames = pl.collect_all(queries)
    n_with_rows = sum(one is not None and not np.isscalar(one) for one in arguments)
    if n_with_rows > 1:
        steps = pl.explain_all(queries).splitlines()
        if any(map(_MAY_VARY.search, _unshared(steps, n_with_rows))):
            _require_same(frames, pl.collect_all(queries))
    collected = iter(frames)
    return tuple(next(collected) if isinstance(one, pl.LazyFrame) else one for one in arguments)


def _unshared(steps: list[str], n_readers: int) -> Iterator[str]:
    """The steps that are not indented under a cache that all the arguments read."""
    names, cache_indent = [step.strip() for step in steps], None
    for step, name in zip(steps, names, strict=True):
        indent = len(step) - len(step.lstrip())
        if cache_indent is None or indent <= cache_indent:
            is_shared = name.startswith("CACHE") and names.count(name) >= n_readers
            cache_indent = indent if is_shared else None
            yield step


def _require_same(frames: list[pl.DataFrame], again: list[pl.DataFrame]) -> None:
    """Up to rounding, since threads add up a group's rows in any order."""
    try:
        for first, second in zip(frames, again, strict=True):
            assert_frame_equal(first, second)
    except AssertionError:
        raise ValueError(
            "The rows of X, y and sample_weight cannot be paired: a Polars query gives other rows "
            "or another order each time it runs. Collect all their columns as one frame first."
        ) from None
