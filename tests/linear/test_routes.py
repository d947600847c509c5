"""Every route against exact arithmetic, on shifted, rescaled and nearly collinear columns.

Exact arithmetic needs small tables, so each route is called by name, whatever the table's size.
"""

from dataclasses import dataclass, replace

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import exact
from mlopt import Moments, RidgeCV, _mlopt_core
from mlopt.linear._centred import CentredProblem
from mlopt.linear._conjugate_gradients import solve_by_conjugate_gradients
from mlopt.linear._dual import solve_dual
from mlopt.linear._lsqr import solve_by_lsqr
from mlopt.linear._orthogonal import solve_orthogonally
from mlopt.linear._problem import problem_of
from mlopt.linear._solve import solve

EVERY = slice(None)


def shifted(X, rng):
    X[:, :3] += 10 ** rng.uniform(0, 11, 3)


def rescaled(X, rng):
    X *= 10 ** rng.uniform(-9, 9, X.shape[1])


def timestamp(X, rng):
    X[:, rng.integers(X.shape[1])] = 1.7e18 + 3e16 * rng.random(len(X))


def nearly_collinear(X, rng):
    X[:, 1] = X[:, 0] + 10 ** rng.uniform(-8, -1) * X[:, 1]


def start_and_end(X, rng):
    X[:, 2] = 1.7e12 + rng.integers(3e10, size=len(X))
    X[:, 3] = X[:, 2] + rng.integers(10 ** rng.uniform(3, 9), size=len(X))


def repeated_column(X, rng):
    timestamp(X[:, :1], rng)
    X[:, 4] = X[:, 1] * 4
    if rng.random() < 0.5:
        X[:, 2] = X[:, 0] / 2


def repeated_row(X, rng):
    X[1] = X[0]
    X[:, 0] *= 10 ** rng.uniform(0, 12)


def constant_columns(X, rng):
    timestamp(X[:, :1], rng)
    X[:, 1:3] = 0.1, 1_700_000_000_001


def ordinary(X, rng):
    X[:, 0] += 3


def repeated_row_of_timestamps(X, rng):
    X[:, 0] = 1.7e18 + 1e15 * rng.random(len(X))
    X[:, 1] = X[:, 0] + 1e12 * rng.random(len(X))
    X[1:3] = X[0]


KINDS = [
    ordinary,
    shifted,
    rescaled,
    timestamp,
    nearly_collinear,
    start_and_end,
    repeated_column,
    repeated_row,
    constant_columns,
    repeated_row_of_timestamps,
]


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    intercept: bool
    penalty: float

    def problem(self, layout=np.asarray):
        return problem_of(layout(self.X), self.y, self.weights)

    def centred(self, layout=np.asarray):
        return CentredProblem(self.problem(layout), self.intercept)

    def with_many_rows(self):
        """Copies of the rows with a share of the weight each are the same problem, in float64."""
        rows = np.tile(np.arange(len(self.X)), 256)
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows] / 256)

    def errors(self, reports):
        """As `error_estimate` is defined."""
        truth = exact.solve(self.X, self.y, self.intercept, self.weights, self.penalty)
        truth, columns = truth[self.intercept :], np.c_[self.X, self.y]
        columns -= self.intercept * np.average(columns, axis=0, weights=self.weights)
        squares = self.weights @ columns**2
        norms = np.sqrt(squares[:-1] + self.penalty)
        size = max(np.linalg.norm(truth * norms), 1e-3 * np.sqrt(squares[-1]))
        return [np.linalg.norm((one["coefficients"][0] - truth) * norms) / size for one in reports]


def draw(kind, shape, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind), *shape])
    X = rng.normal(size=shape)
    kind(X, rng)
    standard = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-15) * (np.ptp(X, axis=0) > 0)
    y = standard @ rng.normal(size=shape[1]) + 10 ** rng.uniform(-6, 1) * rng.normal(size=len(X))
    weights = rng.integers(1, 5, len(X)) / 2 if rng.random() < 0.5 else np.ones(len(X))
    penalty = 10 ** rng.uniform(-4, 2) if seed % 2 else 0.0
    return Case(X, y + 10 ** rng.uniform(0, 4), weights, bool(rng.random() < 0.75), penalty)


def from_rows(case):
    return solve(case.problem(), intercept=case.intercept, penalties=np.r_[case.penalty])[0]


def from_many_rows(case):
    return from_rows(case.with_many_rows())


def from_merged_moments(case):
    parts = [Moments().update(case.X[i::3], case.y[i::3], case.weights[i::3]) for i in range(3)]
    return _mlopt_core.solve_moments(sum(parts)._state, case.intercept, np.r_[case.penalty])


def from_small_blocks(case):
    """Those give extended moments when float64 ones are asked for."""
    problem = case.problem(lambda X: da.from_array(X, chunks=(16, -1)))
    return solve(problem, intercept=case.intercept, penalties=np.r_[case.penalty])[0]


def conjugate_gradients(case):
    return solve_by_conjugate_gradients(case.centred(sparse.csr_array), case.penalty, EVERY, None)


def lsqr(case):
    return solve_by_lsqr(case.centred(sparse.csr_array), case.penalty, EVERY, None)


def conjugate_gradients_on_many_rows(case):
    return conjugate_gradients(case.with_many_rows())


def lsqr_on_many_rows(case):
    return lsqr(case.with_many_rows())


def dual(case):
    return solve_dual(case.centred(), np.r_[case.penalty], EVERY)


def orthogonal(case):
    return solve_orthogonally(case.centred(), np.r_[case.penalty], EVERY)


BY_MOMENTS = [from_rows, from_many_rows, from_merged_moments, from_small_blocks]
ITERATIVE = [conjugate_gradients, lsqr]
ROUTES = {
    (30, 6): [*BY_MOMENTS, *ITERATIVE, conjugate_gradients_on_many_rows, lsqr_on_many_rows],
    (6, 20): [*BY_MOMENTS, *ITERATIVE, dual, orthogonal],
}


def outcomes(kind, shape, seed):
    """For each route that gives an answer: itself, its error, and its estimate."""
    case = draw(kind, shape, seed)
    reports = {route: report for route in ROUTES[shape] if (report := route(case))}
    estimates = [report["error_estimate"] for report in reports.values()]
    return zip(reports, case.errors(reports.values()), estimates, strict=True)


@pytest.mark.parametrize("shape", ROUTES)
@pytest.mark.parametrize("kind", KINDS)
def test_error_estimates_hold(kind, shape):
    for seed in range(6):
        for route, error, estimate in outcomes(kind, shape, seed):
            assert error <= estimate, (route.__name__, seed)


@pytest.mark.parametrize("seed", [0, 2, 4])
@pytest.mark.parametrize("longest", [20, 20_000])
def test_lsqr_estimates_its_error_with_a_duration_beside_its_start_and_end(longest, seed):
    """The fit of least norm spreads the duration's effect over all three."""
    case, rng = draw(ordinary, (30, 6), seed), np.random.default_rng(seed)
    starts, durations = 1.7e12 + rng.integers(3e10, size=30), rng.integers(longest, size=30)
    case.X[:, :3] = np.column_stack([starts, starts + durations, durations])
    report = lsqr(case)
    assert case.errors([report])[0] <= report["error_estimate"]


def left_out_error(kind, shape, seed, layout=np.asarray):
    """The worst of a few rows and penalties, relative to the residuals' typical size."""
    case, alphas = draw(kind, shape, seed), [0, 1e-5, 1, 1e6]
    model = RidgeCV(alphas, fit_intercept=case.intercept, store_cv_results=True)
    found = np.sqrt(model.fit(layout(case.X), case.y, case.weights).cv_results_)
    errors = []
    for row, alpha in enumerate(alphas):
        truth = exact.left_out_residual(case.X, case.y, row, case.intercept, case.weights, alpha)
        miss = abs(found[row, row] - abs(truth) * np.sqrt(case.weights[row]))
        errors.append(miss / (found[:, row].mean() + 1e-3 * case.y.std()))
    return max(errors)


@pytest.mark.parametrize("shape", ROUTES)
@pytest.mark.parametrize("kind", KINDS)
def test_leave_one_out_is_exact(kind, shape):
    assert left_out_error(kind, shape, 0) < 1e-5
    assert left_out_error(kind, shape, 1, sparse.csr_array) < 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_leave_one_out_of_a_row_with_a_wild_cell(seed):
    """Its leverage is within 1e-8 of 1, which magnifies any error in that."""
    case, alphas = draw(ordinary, (30, 6), seed), [1e-3, 1e4]
    case.X[0, 1] = 999_999
    case.X[:, 2] = case.X[:, 3] + 1e-3 * case.X[:, 2]
    model = RidgeCV(alphas, store_cv_results=True).fit(case.X, case.y)
    truth = exact.left_out_residual(case.X, case.y, 0, True, np.ones(30), alphas[1])
    assert np.sqrt(model.cv_results_[0, 1]) == pytest.approx(abs(truth), rel=1e-5)
