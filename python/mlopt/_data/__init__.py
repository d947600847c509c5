"""Turns users' data, in any container, into what the kernels read."""

from mlopt._data.labels import (
    Codes,
    as_labels,
    class_factors,
    classified_rows,
    codes_in,
    continued_rows,
    one_dimensional,
    weigh_classes,
)
from mlopt._data.targets import one_target, several_targets
from mlopt._data.validation import (
    Table,
    WeightedRows,
    as_floats,
    as_table,
    as_targets,
    check_largest_weight,
    check_shape,
    dense_values,
    is_dask,
    weighted_rows,
)

__all__ = [
    "Codes",
    "Table",
    "WeightedRows",
    "as_floats",
    "as_labels",
    "as_table",
    "as_targets",
    "check_largest_weight",
    "check_shape",
    "class_factors",
    "classified_rows",
    "codes_in",
    "continued_rows",
    "dense_values",
    "is_dask",
    "one_dimensional",
    "one_target",
    "several_targets",
    "weigh_classes",
    "weighted_rows",
]
