"""Column names. The messages keep the phrases of scikit-learn's, which users' code may match."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Names = NDArray[np.object_] | None

_MOST_LISTED = 5


def names_from(labels: list[Any], name: str) -> Names:
    """Only text counts as a name."""
    textual = {issubclass(kind, str) for kind in set(map(type, labels))}
    if len(textual) > 1:
        raise TypeError(
            f"The column names of {name} must be all strings or none. "
            f"Convert them with {name}.columns = {name}.columns.astype(str)."
        )
    return np.array(labels, dtype=object) if True in textual else None


def check_names(fitted: Names, given: Names, model: str) -> None:
    """Refuse other names than the fit saw, and warn if only one side has any."""
    if fitted is None or given is None:
        if given is not None:
            _warn(f"X has feature names, but {model} was fitted without feature names")
        elif fitted is not None:
            _warn(f"X does not have valid feature names, but {model} was fitted with feature names")
        return
    expected, found = np.asarray(fitted).tolist(), given.tolist()
    if expected == found:
        return
    causes = _listing("Feature names unseen at fit time", set(found) - set(expected))
    causes += _listing(
        "Feature names seen at fit time, yet now missing", set(expected) - set(found)
    )
    raise ValueError(
        "The feature names should match those that were passed during fit.\n"
        + (causes or "Feature names must be in the same order as they were in fit.\n")
    )


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=5)


def _listing(title: str, names: set[str]) -> str:
    shown = sorted(names)[:_MOST_LISTED] + ["..."] * (len(names) > _MOST_LISTED)
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""
