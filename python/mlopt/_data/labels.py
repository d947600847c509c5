"""Class labels of any type, and the weights of their classes."""

import datetime
import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from mlopt._base.parameters import non_negative
from mlopt._data.frames import class_labels
from mlopt._data.validation import Table
from mlopt._data.weights import WeightedRows, weighted_rows
from mlopt._providers import in_memory

type Codes = NDArray[np.int32]


def one_dimensional(y: NDArray[Any]) -> NDArray[Any]:
    """Flatten a single column, with the warning that scikit-learn gives."""
    if y.ndim != 2 or y.shape[1] != 1:
        return y
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
        DataConversionWarning,
        stacklevel=4,
    )
    return y[:, 0]


def label_array(y: Any) -> NDArray[Any]:
    """Labels from any container, in the shape and type that they have there."""
    if y is None:
        raise ValueError("This fit requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise TypeError("y must be dense. Convert it with y.toarray().")
    if np.ma.is_masked(y):
        raise ValueError("y has masked values. Drop those rows first.")
    labels = y if type(y) is np.ndarray else class_labels(*in_memory(y))
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        _require_one_kind(np.asarray(y, dtype=object).ravel())
    return labels


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    labels = one_dimensional(label_array(y))
    if labels.shape != (n_rows,):
        raise ValueError(
            f"y should be a 1d array with one label for each of the {n_rows} rows, "
            f"got shape {labels.shape}."
        )
    return labels


def scored_labels(y: Any, predictions: NDArray[Any], kept: Any) -> NDArray[Any]:
    """The `kept` rows of y, vetted as in a fit, to compare with all the rows' predictions."""
    labels = label_array(y)
    if predictions.ndim == 1 and labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.shape != predictions.shape:
        raise ValueError(
            f"y must have the shape of the predictions, {predictions.shape}, got {labels.shape}."
        )
    labels = np.asarray(labels[kept])
    if labels.dtype.kind not in "biuU":
        encode(labels.ravel())
    given, fitted = _sort_of(labels.flat[0]), _sort_of(predictions.flat[0])
    if given != fitted:
        raise ValueError(f"y holds {given}, but the classes of the fit are {fitted}.")
    return labels


def encode(labels: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each label's position among them."""
    if labels.dtype.kind == "O":
        classes = np.array(list(dict.fromkeys(labels.tolist())), dtype=object)
        _require_one_kind(classes)
        classes.sort()
    elif labels.dtype.kind in "iu" and int(labels.max()) - int(labels.min()) == 1:
        classes = np.array([labels.min(), labels.max()])
    else:
        classes = np.unique(labels)
    inexact = [one for one in classes.tolist() if isinstance(one, float | complex)]
    if not np.isfinite(inexact).all() or (labels.dtype.kind in "mM" and np.isnat(classes).any()):
        raise ValueError("y contains NaN, infinity or a missing label. Drop those rows first.")
    if any(isinstance(one, complex) or not one.is_integer() for one in inexact):
        raise ValueError(
            "Unknown label type: continuous. y must hold classes, such as whole numbers or text."
        )
    return classes, codes_in(classes, labels)


def codes_in(classes: NDArray[Any], labels: NDArray[Any]) -> Codes:
    """Every label is one of the classes."""
    if labels.dtype.kind == "O":
        positions = {label: position for position, label in enumerate(classes.tolist())}
        return np.fromiter(map(positions.__getitem__, labels), np.int32, len(labels))
    if len(classes) == 2:
        return np.asarray(labels == classes[1], dtype=np.int32)
    return np.searchsorted(classes, labels).astype(np.int32)


def classified_rows(
    table: Table, y: Any, sample_weight: Any, class_weight: Any
) -> tuple[NDArray[Any], Codes, WeightedRows]:
    """The classes, and the codes and weights of the rows of positive weight."""
    labels = as_labels(y, table.n_rows)
    weighted = weighted_rows(table, sample_weight)
    classes, codes = encode(labels if weighted.kept is None else labels[weighted.kept])
    require_two_classes(classes)
    if class_weight is None:
        return classes, codes, weighted
    factors = class_factors(class_weight, classes, np.bincount(codes, weighted.weights))
    return (classes, *with_class_factors(table, weighted, codes, factors))


def continued_rows(
    table: Table, y: Any, sample_weight: Any, known: Any, given: Any
) -> tuple[NDArray[Any], Codes, WeightedRows]:
    """For `partial_fit`: classes are `known` from before or `given`, and have no weights."""
    if known is None and given is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    classes = known if given is None else encode(label_array(given).ravel())[0]
    if known is not None and not np.array_equal(known, classes):
        raise ValueError(f"classes={given!r} is not the same as on the last call, {known!r}.")
    if len(classes) < 2:
        raise ValueError(f"classes must hold at least 2 labels, got 1 class: {classes.tolist()}.")
    labels, weighted = as_labels(y, table.n_rows), weighted_rows(table, sample_weight)
    present, codes = encode(labels if weighted.kept is None else labels[weighted.kept])
    positions = {label: position for position, label in enumerate(classes.tolist())}
    if unknown := [label for label in present.tolist() if label not in positions]:
        raise ValueError(f"y has labels that are not in classes: {unknown}.")
    codes = np.array([positions[label] for label in present.tolist()], np.int32)[codes]
    return classes, codes, weighted


def require_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"y must have at least 2 classes of non-zero weight, got 1 class: {classes.tolist()}."
        )


def with_class_factors(
    table: Table, weighted: WeightedRows, codes: Codes, by_class: NDArray[Any]
) -> tuple[Codes, WeightedRows]:
    """The codes and rows whose weight, times the factor of their class, is still positive."""
    factors = by_class[codes]
    weights = np.zeros(table.n_rows)
    weights[slice(None) if weighted.kept is None else weighted.kept] = factors * (
        1 if weighted.weights is None else weighted.weights
    )
    return codes[factors > 0], weighted_rows(table, weights)


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> NDArray[Any]:
    """The weight of each class. `totals` are the classes' sums of the rows' own weights."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals.sum() / len(classes) / totals)
    if not isinstance(class_weight, dict):
        raise ValueError(f'class_weight must be None, "balanced" or a dict, got {class_weight!r}.')
    known = classes.tolist()
    unknown = [label for label in class_weight if label not in known]
    # A fold may lack a class, but then the dict has all the classes that are present.
    if unknown and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight names classes that are not in y: {unknown}.")
    factors = np.array([non_negative("class_weight", class_weight.get(one, 1)) for one in known])
    if not factors.any():
        raise ValueError("class_weight is zero for every class.")
    return factors


def _sort_of(label: Any) -> str:
    """Labels of different sorts are never equal."""
    sorts: dict[str, Any] = {
        "text": str,
        "bytes": bytes,
        "dates": np.datetime64 | datetime.date,
        "durations": np.timedelta64 | datetime.timedelta,
        "numbers": numbers.Number | np.bool_,
    }
    return next((sort for sort, kind in sorts.items() if isinstance(label, kind)), "objects")


def _require_one_kind(labels: NDArray[Any]) -> None:
    kinds = set(map(type, labels))
    missing = any(kind.__name__ in ("NoneType", "NAType", "NaTType") for kind in kinds)
    text = [issubclass(kind, str) for kind in kinds]
    if missing or any(text) != all(text):
        raise ValueError(
            "y has a missing label, or mixes text with other values: its types are "
            f"{sorted(kind.__name__ for kind in kinds)}."
        )
