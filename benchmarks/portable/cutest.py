"""CUTEst problems from S2MPJ, traced into CasADi functions.

S2MPJ interprets a problem's groups and elements on every call, which takes milliseconds. Tracing
them once gives the same values in microseconds, with derivatives by automatic differentiation.
"""

import contextlib
import csv
import importlib.util
import io
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi
import numpy as np


@dataclass
class Problem:
    """`functions` is a serialised CasADi function from x to the objective and the constraints."""

    name: str
    functions: str
    start: Any
    bounds: tuple[Any, Any]
    limits: tuple[Any, Any]


def _library() -> Path:
    """Found without importing optiprofiler, whose own dependencies are not needed."""
    return Path(importlib.util.find_spec("optiprofiler").origin).parent / "problem_libs" / "s2mpj"


def names(constrained: bool) -> list[str]:
    """Problems with an objective, up to 50 variables and up to 200 constraints."""
    with (_library() / "probinfo_python.csv").open() as file:
        return sorted(
            row["problem_name"]
            for row in csv.DictReader(file)
            if row["ptype"] in (("l", "n") if constrained else ("u",))
            and row["isfeasibility"] == "0"
            and int(row["dim"]) <= 50
            and int(row["mcon"]) <= 200
        )


class _Symbol:
    """A CasADi scalar that NumPy keeps in arrays of objects, and on which no code can branch."""

    def __init__(self, value: Any) -> None:
        self.value = value.value if isinstance(value, _Symbol) else casadi.SX(value)

    def __getattr__(self, name: str) -> Any:
        """NumPy's `exp` and the like call the method of their name."""
        if name.startswith("_"):
            raise AttributeError(name)
        function = getattr(casadi, name.replace("arc", "a"))
        return lambda *others: _Symbol(function(self.value, *(_Symbol(o).value for o in others)))

    def __neg__(self) -> "_Symbol":
        return _Symbol(-self.value)

    def __pos__(self) -> "_Symbol":
        return self

    def __abs__(self) -> "_Symbol":
        return _Symbol(casadi.fabs(self.value))

    def __eq__(self, other: object) -> bool:
        raise TypeError("The function branches on x.")


def _add_operator(name: str) -> None:
    def apply(self: _Symbol, other: Any) -> _Symbol:
        return _Symbol(getattr(self.value, name)(_Symbol(_scalar(other)).value))

    setattr(_Symbol, name, apply)


for _operator in ("add", "sub", "mul", "truediv", "pow"):
    _add_operator(f"__{_operator}__")
    _add_operator(f"__r{_operator}__")


def _scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.ndarray) else value
    return value if isinstance(value, _Symbol) else float(value)


def _instance(name: str) -> Any:
    """The problem, with element and group functions that take symbols."""
    folder = _library() / "src"
    sys.path += {str(folder)} - set(sys.path)
    source = (folder / "python_problems" / f"{name}.py").read_text()
    setup, marker, elements = source.partition("@staticmethod")
    elements = elements.replace("import numpy as np", "np = symbolic_numpy")
    elements = elements.replace("to_scalar(", "symbolic_scalar(")
    symbolic = vars(np) | {"zeros": lambda shape: np.zeros(shape).astype(object)}
    scope = {"symbolic_numpy": types.SimpleNamespace(**symbolic), "symbolic_scalar": _scalar}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(setup + marker + elements, scope)
        problem = scope[name]()
    problem.getglobs()
    return problem


def _group(problem: Any, number: int, x: Any) -> Any:
    """A function of a linear term plus weighted elements, as in the SIF reference."""

    def field(name: str, default: Any) -> Any:
        values = getattr(problem, name, ())
        return default if number >= len(values) or values[number] is None else values[number]

    total = _Symbol(-_scalar(field("gconst", 0)))
    if hasattr(problem, "A") and number < problem.A.shape[0]:
        row = problem.A[number]
        for column, weight in zip(row.indices, row.data, strict=True):
            total += x[column, 0] * weight
    weights = field("grelw", None)
    for position, element in enumerate(map(int, field("grelt", ()))):
        inputs = x[np.array(problem.elvar[element], dtype=int)]
        value = getattr(problem, problem.elftype[element])(problem, 1, inputs, element)
        total += _scalar(value) * (1.0 if weights is None else float(weights[position]))
    if (kind := field("grftype", "TRIVIAL")) != "TRIVIAL":
        total = _Symbol(_scalar(getattr(problem, kind)(problem, 1, total, number)))
    scale = _scalar(field("gscale", 1))
    return (total / (scale if abs(scale) > 1e-15 else 1)).value


def traced(name: str) -> Problem | None:
    """None if its functions branch on x or call SciPy, or if its trace is very long."""
    problem = _instance(name)
    x = casadi.SX.sym("x", problem.n)
    symbols = np.empty((problem.n, 1), object)
    symbols[:, 0] = [_Symbol(x[i]) for i in range(problem.n)]
    try:
        terms, rows = (
            [_group(problem, int(one), symbols) for one in getattr(problem, part, ())]
            for part in ("objgrps", "congrps")
        )
    except (TypeError, AttributeError):
        return None
    if hasattr(problem, "H"):
        terms.append(casadi.bilin(casadi.DM(problem.H.toarray()), x, x) / 2)
    outputs = [sum(terms, casadi.SX(0)), casadi.vertcat(casadi.SX(0, 1), *rows)]

    def flat(part: str) -> Any:
        values = np.array(getattr(problem, part, ()), dtype=float).ravel()
        return np.where(np.abs(values) >= 1e20, np.copysign(np.inf, values), values)

    bounds = flat("xlower"), flat("xupper")
    functions = casadi.Function("problem", [x], outputs).serialize()
    start = np.clip(flat("x0"), *bounds)
    limits = flat("clower"), flat("cupper")
    return Problem(name, functions, start, bounds, limits) if len(functions) < 600_000 else None
