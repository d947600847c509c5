"""What all estimators share: stored state, and the memory of the columns they were fitted on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import AutoRequestMixin

from mlopt._base.storage import Stored
from mlopt._data import Table, as_table, check_names
from mlopt._providers import DASK, provider_of
lazy from mlopt._providers.dask.collections import map_rows


class Estimator(Stored, AutoRequestMixin, BaseEstimator):
    """A fit changes nothing until `_adopt`, so one that fails leaves the model as it was."""

    n_features_in_: int
    _MODEL: tuple[str, ...] = ("n_features_in_",)
    """The attributes that predictions need. Users may set them by hand, with no fit."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _adopt(self, n_columns: int, names: NDArray[np.object_] | None, **fitted: Any) -> None:
        """Replace all fitted attributes at once."""
        fitted["n_features_in_"] = n_columns
        if names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            fitted["feature_names_in_"] = names
        self.__dict__.update(fitted)

    def _check_fitted(self) -> None:
        for name in self._MODEL:
            if name not in self.__dict__:
                raise NotFittedError(
                    f"This {type(self).__name__} instance is not fitted yet: it has no {name}. "
                    "Call fit first."
                )

    def _table_to_continue(self, X: Any) -> Table:
        """For `partial_fit`, whose first call sets the columns and their names."""
        if "n_features_in_" not in self.__dict__:
            return as_table(X)
        table = self._table_like_training(X)
        table.names = self.__dict__.get("feature_names_in_")
        return table

    def _for_each_row(self, X: Any, compute: Callable[[Table], NDArray[Any]]) -> Any:
        """`compute` on new data, lazily if that is in Dask. It must not refer to the model."""
        if provider_of(X) is DASK:
            self._check_columns(X)
            return map_rows(X, compute)
        return compute(self._table_like_training(X))

    def _check_columns(self, X: Any) -> None:
        """Against those seen in `fit`, without loading rows that are held elsewhere."""
        self._table_like_training(provider_of(X).template(X))

    def _table_like_training(self, X: Any) -> Table:
        """Validate new data against the columns seen in `fit`."""
        self._check_fitted()
        table = as_table(X)
        names = self.__dict__.get("feature_names_in_")
        if names is not table.names:
            check_names(names, table.names, type(self).__name__)
        n_columns = self.__dict__.get("n_features_in_", table.n_columns)
        if table.n_columns != n_columns:
            raise ValueError(
                f"X has {table.n_columns} features, but {type(self).__name__} is expecting "
                f"{n_columns} features as input."
            )
        return table
