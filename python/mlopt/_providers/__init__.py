"""Where rows are held: in this process's memory, or in Dask blocks."""

from typing import Any

lazy import dask

from mlopt._data import is_dask


def in_memory(*arguments: Any) -> tuple[Any, ...]:
    """X, y and weights, with any that are lazy computed together, so that their rows match."""
    return dask.compute(*arguments) if any(map(is_dask, arguments)) else arguments
