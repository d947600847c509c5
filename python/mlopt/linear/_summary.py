"""The statistical table of a linear regression."""

import html
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mlopt import _mlopt_core
from mlopt._base.storage import Stored, public
from mlopt.linear._moments import Moments


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary(Stored):
    """What `LinearRegression.summary` returns. It prints as a table, in a notebook too.

    The arrays have one entry for each of `names`, with the intercept first if there is one. A
    coefficient that the data do not determine has NaN for its standard error. `r_squared` is
    measured from the mean if the model can fit a constant, by its intercept or by columns of X, and
    otherwise from zero.
    """

    names: list[str]
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    t_values: NDArray[np.float64]
    p_values: NDArray[np.float64]
    confidence: float
    confidence_intervals: NDArray[np.float64]
    r_squared: float
    adjusted_r_squared: float
    residual_deviation: float
    n_rows: int
    degrees_of_freedom: int

    def _cells(self) -> list[list[str]]:
        tail = 50 * (1 - self.confidence)
        lines = [["", "coefficient", "std error", "t", "p", f"{tail:g}%", f"{100 - tail:g}%"]]
        columns = (self.coefficients, self.standard_errors, self.t_values, self.p_values)
        for name, *values in zip(self.names, *columns, *self.confidence_intervals.T, strict=True):
            digits = (6, 4, 4, 3, 6, 6)
            lines.append([name, *(f"{v:.{n}g}" for v, n in zip(values, digits, strict=True))])
        return lines

    def _footer(self) -> str:
        return (
            f"R^2 {self.r_squared:.6g} (adjusted {self.adjusted_r_squared:.6g}); residual "
            f"deviation {self.residual_deviation:.6g} on {self.degrees_of_freedom} degrees of "
            f"freedom; {self.n_rows} rows"
        )

    def __repr__(self) -> str:
        cells = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, rest, widths, strict=True)])
            for name, *rest in cells
        ]
        return "\n".join([*lines, "", self._footer()])

    def _repr_html_(self) -> str:
        head, *body = ([html.escape(cell) for cell in line] for line in self._cells())
        rows = "".join(
            f"<tr><th>{name}</th><td>{'</td><td>'.join(rest)}</td></tr>" for name, *rest in body
        )
        # The classes keep notebooks from typesetting dollar signs in column names.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead>"
            f"<tbody>{rows}</tbody></table><p>{self._footer()}</p>"
        )


def summarise(
    moments: Moments,
    target: int,
    *,
    coefficients: NDArray[np.float64],
    intercept: float | None,
    residual_norm: float,
    confidence: float,
) -> Summary:
    centred = intercept is not None
    variances, rank = _mlopt_core.unit_variances(moments._filled, centred)
    given = moments._names
    names = [f"x{column}" for column in range(moments.n_features)] if given is None else list(given)
    column = moments.n_features + target
    total = moments._squares[column]
    # Centring lowers the rank just when the columns can make a constant, as a set of dummies can.
    has_constant = centred or _mlopt_core.unit_variances(moments._filled, True)[1] < rank
    if not has_constant:
        total += moments.weight * moments.means[column] ** 2
    if intercept is None:
        variances = variances[1:]
    else:
        names, coefficients = ["intercept", *names], np.r_[intercept, coefficients]
    freedom = moments.n_rows - rank - centred
    # An exact fit divides by zero, and infinity or NaN is then the honest entry.
    with np.errstate(divide="ignore", invalid="ignore"):
        deviation = residual_norm / np.sqrt(freedom) if freedom > 0 else np.nan
        errors = deviation * np.sqrt(variances)
        t_values = coefficients / errors
        reach = special.stdtrit(freedom, (1 + confidence) / 2) * errors
        return Summary(
            names=names,
            coefficients=coefficients.copy(),
            standard_errors=errors,
            t_values=t_values,
            p_values=2 * special.stdtr(freedom, -np.abs(t_values)),
            confidence=confidence,
            confidence_intervals=np.column_stack([coefficients - reach, coefficients + reach]),
            r_squared=float(1 - residual_norm**2 / total),
            adjusted_r_squared=float(1 - deviation**2 * (moments.n_rows - has_constant) / total),
            residual_deviation=float(deviation),
            n_rows=moments.n_rows,
            degrees_of_freedom=freedom,
        )
