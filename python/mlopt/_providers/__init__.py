"""Where rows are held. `provider_of` is the one place that tells from the input.

A family that has passes of its own for a provider asks `provider_of(X) is DASK`, and so on. All
other work starts with `in_memory`. This module imports no provider until it meets its input.
"""

from typing import Any, Protocol

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_polars_lazyframe
from scipy import sparse

lazy from mlopt._providers.dask import collections as dask_collections
lazy from mlopt._providers.lazy_polars import collect_together

_USUAL = frozenset(
    [
        np.ndarray,
        list,
        type(None),
        sparse.csr_array,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.csc_matrix,
    ]
)
"""Always in memory. Asking each provider would add a fifth to the time of a one-row prediction."""


class Provider(Protocol):
    def holds(self, data: Any) -> bool:
        """Imports no optional library."""

    def load(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments, with those that it holds brought into memory, their rows in one order."""

    def template(self, data: Any) -> Any:
        """Rows in memory with the same columns, names and types, to validate in its place."""


class _Memory:
    def holds(self, data: Any) -> bool:
        return True

    def load(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return arguments

    def template(self, data: Any) -> Any:
        return data


class _Dask:
    def holds(self, data: Any) -> bool:
        return hasattr(type(data), "__dask_graph__") and any(
            kind.__module__.startswith("dask.") for kind in type(data).__mro__
        )

    def load(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return dask_collections.load(arguments)

    def template(self, data: Any) -> Any:
        return dask_collections.template(data)


class _Wrapped:
    """Narwhals' own frames and series. What they wrap may be lazy, so this provider comes first."""

    def holds(self, data: Any) -> bool:
        return isinstance(data, (nw.DataFrame, nw.LazyFrame, nw.Series))

    def load(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(one.to_native() if self.holds(one) else one for one in arguments)

    def template(self, data: Any) -> Any:
        return provider_of(native := data.to_native()).template(native)


class _LazyPolars:
    """No family has passes for it. Collected apart, X and y of a `group_by` differ in order."""

    def holds(self, data: Any) -> bool:
        return is_polars_lazyframe(data)

    def load(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return collect_together(arguments)

    def template(self, data: Any) -> Any:
        return data.head(1).collect()


MEMORY: Provider = _Memory()
DASK: Provider = _Dask()
_ELSEWHERE: tuple[Provider, ...] = (
    _Wrapped(),
    DASK,
    _LazyPolars(),
)


def provider_of(data: Any) -> Provider:
    if type(data) not in _USUAL:
        for provider in _ELSEWHERE:
            if provider.holds(data):
                return provider
    return MEMORY


def in_memory(*arguments: Any) -> tuple[Any, ...]:
    """X, y and weights. Those of one provider are loaded together, so that their rows match."""
    for provider in _ELSEWHERE:
        if any(map(provider.holds, arguments)):
            arguments = provider.load(arguments)
    return arguments
