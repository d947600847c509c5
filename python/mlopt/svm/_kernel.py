"""Support vector regression with a kernel."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._base.attributes import attribute_values, checked_sparse, finite_values
from mlopt._base.estimator import Estimator
from mlopt._base.parameters import non_negative, one_of, positive, real, whole_number
from mlopt._base.planes import only_plane, plane_values
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._base.scores import Regressor
from mlopt._base.storage import public
from mlopt._columns import Columns
from mlopt._data import Table, as_table
from mlopt._functions import Array
from mlopt._mlopt_core import Kernel, KernelKind
from mlopt.svm._problem import Problem

_KINDS = tuple(kind.name for kind in KernelKind)


class _StoredKernel(TypedDict):
    kind: int
    """The value of a `KernelKind`."""
    gamma: float
    offset: float
    degree: int


@public
class SVR(Regressor, Estimator):
    """Epsilon-insensitive regression in a kernel's space, with its duality gap.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default "rbf"
        A callable takes two tables, and returns the values between their rows.
    degree, gamma, coef0
        "rbf" is exp(-gamma |x - z|^2), and "poly" is (gamma x'z + coef0)^degree. `gamma` is a
        number, "scale" for 1 / (n_features * X.var()), or "auto" for 1 / n_features.
    tol : float, default 1e-3
        The duality gap that is allowed, as a share of the objective. It also limits the violation
        of the optimality conditions, as in libsvm.
    C : float, default 1
    epsilon : float, default 0.1
    cache_size : float, default 200
        The most megabytes of kernel rows to keep.
    max_iter : int, default -1
        A limit on the steps, or -1 for none.
    verbose, callback
        They see the dual objective, which rises. With the linear kernel they see the objective.
    shrinking
        Accepted for compatibility, and changes nothing.

    Attributes
    ----------
    support_, support_vectors_, n_support_
    dual_coef_ : ndarray of shape (1, n_support)
    intercept_ : ndarray of shape (1,)
    coef_ : ndarray of shape (1, n_features_in_)
        For the linear kernel only.
    n_iter_, fit_status_, shape_fit_
    result_ : Result
        It also has `duality_gap`, which bounds how far `fun` is above the optimum.
    """

    support_: NDArray[np.int32]
    support_vectors_: Any
    dual_coef_: Array
    intercept_: Array
    coef_: Array
    shape_fit_: tuple[int, int]
    result_: Result
    _kernel: _StoredKernel | None
    """The fitted kernel's fields, or None if it is linear."""

    def __init__(
        self,
        *,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        callback: Callback | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit until the duality gap is within `tol`."""
        name = "precomputed" if callable(self.kernel) else self.kernel
        if name == "sigmoid":
            raise ValueError('kernel="sigmoid" is not supported: its problem is not convex.')
        one_of("kernel", name, "linear", *_KINDS)
        tolerance, steps = positive("tol", self.tol), whole_number("max_iter", self.max_iter, -1)
        problem = Problem.of(X, y, sample_weight, self.C, self.epsilon)
        table, kept = problem.table, problem.weighted.kept
        numbers = np.arange(table.n_rows) if kept is None else np.flatnonzero(kept)
        watching = observing("SVR", self.verbose, self.callback)
        if name == "linear":
            kernel = None
            found = problem.solve_linear(watching, tolerance, 10_000 if steps < 0 else steps)
        else:
            kernel = self._kernel_fields(str(name), problem)
            found = problem.solve(
                self._training_rows(table, numbers).rows,
                _as_kernel(**kernel),
                int(min(positive("cache_size", self.cache_size), 2**40) * 2**20),
                watching,
                tolerance,
                2**62 if steps < 0 else steps,
            )
        used, result = np.flatnonzero(found.dual_coefficients), found.result
        vectors = np.empty((0, 0)) if self.kernel == "precomputed" else table.stored[numbers[used]]
        self.__dict__.pop("coef_", None)
        self._adopt(
            table.n_columns,
            table.names,
            support_=numbers[used].astype(np.int32),
            support_vectors_=vectors.astype(np.float64, copy=False),
            n_support_=np.array([len(used)], np.int32),
            dual_coef_=found.dual_coefficients[None, used],
            intercept_=np.array([found.intercept]),
            n_iter_=max(result.n_iter, 1),
            fit_status_=int(not result.success),
            shape_fit_=(table.n_rows, table.n_columns),
            result_=result,
            _kernel=kernel,
            **({} if found.coefficients is None else {"coef_": found.coefficients[None]}),
        )
        return self

    def predict(self, X: Any) -> Array:
        """The fitted values, in float64."""
        table = self._table_like_training(X)
        if self._kernel is None:
            return only_plane(plane_values(self.coef_, self.intercept_, table))
        amounts = attribute_values("dual_coef_", self.dual_coef_).ravel()
        intercept = attribute_values("intercept_", self.intercept_)
        if intercept.size != 1 or not math.isfinite(intercept.item()):
            raise ValueError(f"intercept_ must hold one finite value, got {self.intercept_!r}.")
        try:
            return np.asarray(self._kernel_sums(table, self._kernel, amounts) + intercept.item())
        except ValueError:
            finite_values("dual_coef_", amounts)
            vectors = _support_vectors(self.support_vectors_)
            finite_values("support_vectors_", vectors.data if sparse.issparse(vectors) else vectors)
            raise

    def _kernel_sums(self, table: Table, kernel: _StoredKernel, amounts: Array) -> Array:
        if _KINDS[kernel["kind"]] == "precomputed" and not callable(self.kernel):
            coefficients = _spread_over_rows(amounts, self.support_, table.n_columns)
            return plane_values(coefficients, 0.0, table)[:, 0]
        _mlopt_core.require_moderate(table.rows, False)
        vectors = _support_vectors(self.support_vectors_)
        if vectors.shape != (amounts.size, table.n_columns):
            raise ValueError(
                f"support_vectors_ must have X's {table.n_columns} columns, and a row for each of "
                f"the {amounts.size} values in dual_coef_, got shape {vectors.shape}."
            )
        if amounts.size == 0:
            return np.zeros(table.n_rows)
        if callable(self.kernel):
            values = as_table(self.kernel(table.values, vectors), "K")
            return _mlopt_core.predict_linear(values.rows, amounts[None], np.zeros(1))[:, 0]
        sources = as_table(_compact(vectors))
        if sources.is_sparse != table.is_sparse:
            table = as_table(
                sparse.csr_array(table.values) if sources.is_sparse else table.values.toarray()
            )
        return _mlopt_core.predict_kernel(table.rows, sources.rows, amounts, _as_kernel(**kernel))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _kernel_fields(self, name: str, problem: Problem) -> _StoredKernel:
        _mlopt_core.require_moderate(problem.weighted.rows)
        gamma = self.gamma
        if isinstance(gamma, str):
            spread = 1.0
            if one_of("gamma", gamma, "scale", "auto") == "scale" and name != "precomputed":
                columns = Columns.of(problem.weighted)
                spread = float(columns.variances.mean() + columns.means.var())
            gamma = 1 / (problem.table.n_columns * spread) if spread > 0 else 1.0
        return {
            "kind": KernelKind[name].value,
            "gamma": non_negative("gamma", gamma),
            "offset": real("coef0", self.coef0),
            "degree": whole_number("degree", self.degree, 0),
        }

    def _training_rows(self, table: Table, numbers: NDArray[np.intp]) -> Table:
        """Those of positive weight, each in one piece. A copy costs little beside the fit."""
        values = table.values if len(numbers) == table.n_rows else table.values[numbers]
        if callable(self.kernel):
            return _kernel_matrix(as_table(self.kernel(values, values), "K").values, len(numbers))
        if self.kernel != "precomputed":
            return as_table(_compact(values))
        if table.n_rows != table.n_columns:
            raise ValueError(
                f"A precomputed kernel must be square, got shape {table.values.shape}."
            )
        return _kernel_matrix(
            values if len(numbers) == table.n_rows else values[:, numbers], len(numbers)
        )


@functools.lru_cache
def _as_kernel(kind: int, gamma: float, offset: float, degree: int) -> Kernel:
    """Cached, since making one is a noticeable part of a prediction for one row."""
    return Kernel(KernelKind(kind), gamma, offset, degree)


def _spread_over_rows(amounts: Array, support: Any, n_rows: int) -> Array:
    """A coefficient for each training row, from those of the support vectors."""
    numbers = np.asarray(support)
    if (
        numbers.dtype.kind not in "iu"
        or numbers.shape != amounts.shape
        or not ((numbers >= 0) & (numbers < n_rows)).all()
    ):
        raise ValueError(
            f"support_ must hold a row number below {n_rows} for each of the {amounts.size} "
            "values in dual_coef_."
        )
    return np.bincount(numbers.astype(np.intp), amounts, n_rows).astype(np.float64, copy=False)


def _support_vectors(stored: Any) -> Any:
    """As an array, or as a CSR matrix if they are sparse."""
    if isinstance(stored, np.ndarray) or not sparse.issparse(stored):
        return attribute_values("support_vectors_", stored)
    return checked_sparse("support_vectors_", stored).tocsr()


def _compact(values: Any) -> Any:
    """Row-major, and sparse only if that is much the quicker."""
    if isinstance(values, np.ndarray):
        return np.ascontiguousarray(values)
    return values if 10 * values.nnz < values.shape[0] * values.shape[1] else values.toarray()


def _kernel_matrix(values: Any, n_rows: int) -> Table:
    values = values.toarray() if sparse.issparse(values) else values
    if values.shape != (n_rows, n_rows):
        raise ValueError(f"kernel must return shape {(n_rows, n_rows)}, got {values.shape}.")
    table = as_table(np.ascontiguousarray(values.T if values.flags.f_contiguous else values), "K")
    _mlopt_core.require_moderate(table.rows)
    some = values[:: max(1, n_rows // 200), :: max(1, n_rows // 200)]
    if np.abs(some - some.T).max() > 1e-5 * np.abs(some).max():
        raise ValueError("The kernel matrix of the training rows must be symmetric.")
    return table
