"""Turns users' data, in any container, into what the kernels read."""

from mlopt._data.arrays import as_floats, check_shape
from mlopt._data.frames import frame_like
from mlopt._data.labels import (
    Codes,
    as_labels,
    class_factors,
    classified_rows,
    codes_in,
    continued_rows,
    encode,
    label_array,
    one_dimensional,
    require_two_classes,
    scored_labels,
    with_class_factors,
)
from mlopt._data.names import check_names
from mlopt._data.sparse_matrices import check_structure, is_compressed
from mlopt._data.targets import one_target, several_targets
from mlopt._data.validation import Table, as_table, as_targets, dense_values
from mlopt._data.weights import (
    WeightedRows,
    check_largest_weight,
    positive_weights,
    reweighted_like,
    weight_values,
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
    "check_names",
    "check_shape",
    "check_structure",
    "class_factors",
    "classified_rows",
    "codes_in",
    "continued_rows",
    "dense_values",
    "encode",
    "frame_like",
    "is_compressed",
    "label_array",
    "one_dimensional",
    "one_target",
    "positive_weights",
    "require_two_classes",
    "reweighted_like",
    "scored_labels",
    "several_targets",
    "weight_values",
    "weighted_rows",
    "with_class_factors",
]
