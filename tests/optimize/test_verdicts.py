"""What "converged" means does not depend on origins, units, symmetry or rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from mlopt import check_kkt, minimize

FRAMES = {
    "as written": (0, 1, 1, 0),
    "far origin": (1e5, 1, 1, 0),
    "tiny variables": (0, 1e-8, 1, 0),
    "huge variables": (0, 1e8, 1, 0),
    "tiny objective": (0, 1, 1e-20, 0),
    "added constant": (0, 1, 1, 1e4),
    "all at once": (-3e6, 1e3, 1e9, -1e11),
}
in_any_frame = pytest.mark.parametrize(
    ("origin", "unit", "factor", "constant"), FRAMES.values(), ids=FRAMES
)


@in_any_frame
@pytest.mark.parametrize("exact", [True, False])
def test_a_valley_cut_by_a_disc(origin, unit, factor, constant, exact):
    """The optimum is from a one-dimensional search around the rim."""
    angle = optimize.minimize_scalar(
        lambda t: optimize.rosen([np.cos(t), np.sin(t)]), (0.5, 0.8), tol=1e-12
    ).x
    best = np.array([np.cos(angle), np.sin(angle)])

    def fun(z):
        return factor * optimize.rosen((z - origin) / unit) + constant

    given = {
        "jac": (lambda z: factor * optimize.rosen_der((z - origin) / unit) / unit)
        if exact
        else None,
        "constraints": NonlinearConstraint(
            lambda z: np.sum(((z - origin) / unit) ** 2), -np.inf, 1
        ),
    }
    result = minimize(fun, origin + unit * np.array([-1.2, 1]), **given)
    assert result.success
    assert_allclose((result.x - origin) / unit, best, atol=1e-6)
    assert check_kkt(fun, origin + unit * (best + 1e-9), **given).success
    assert check_kkt(fun, origin + unit * best * 0.999, **given).status == "not_optimal"
    assert check_kkt(fun, origin + unit * best * 1.001, **given).status == "infeasible"


@in_any_frame
@pytest.mark.parametrize("start", [5, 200])
def test_a_steep_bowl(origin, unit, factor, constant, start):
    result = minimize(
        lambda z: factor * np.cosh((z[0] - origin) / unit) + constant, [origin + start * unit]
    )
    assert result.success
    assert abs(result.x[0] - origin) < 1e-5 * unit


@in_any_frame
def test_no_success_on_the_way_along_a_long_valley(origin, unit, factor, constant):
    result = minimize(
        lambda z: factor * optimize.rosen((z - origin) / unit) + constant,
        np.full(2, origin + 1e4 * unit),
        jac=lambda z: factor * optimize.rosen_der((z - origin) / unit) / unit,
    )
    assert result.success
    assert_allclose((result.x - origin) / unit, 1, atol=1e-5)


@in_any_frame
def test_a_start_on_a_maximum(origin, unit, factor, constant):
    result = minimize(lambda z: factor * np.cos((z[0] - origin) / unit) + constant, [origin])
    assert result.success
    assert np.cos((result.x[0] - origin) / unit) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("fun", "start", "given", "least"),
    [
        (
            lambda x: x @ x,
            [1, 0],
            {"constraints": NonlinearConstraint(lambda x: x**2 @ [1 / 25, 1 / 16], 1, 1)},
            16,
        ),
        (
            lambda x: -x.prod(),
            [0, 0],
            {"bounds": Bounds(0, 10), "constraints": LinearConstraint([1, 1], ub=10)},
            -25,
        ),
        (lambda x: x[0] ** 3 + x[0] ** 4, [0], {}, -27 / 256),
    ],
)
def test_a_symmetric_start_ends_on_a_minimum(fun, start, given, least):
    assert minimize(fun, start, **given).fun == pytest.approx(least)
    assert not check_kkt(fun, start, **given).success


def test_a_schedule_in_unix_seconds_can_be_infeasible():
    now = 1.7e9
    result = minimize(
        lambda x: np.sum((x - now - 100) ** 2),
        [now + 10, now + 20],
        bounds=Bounds(now, now + 50),
        constraints={"type": "ineq", "fun": lambda x: x[1] - x[0] - 60},
    )
    assert result.status == "infeasible"


def test_an_infeasible_problem_is_not_unbounded():
    conflict = LinearConstraint([[0, 1], [0, 1]], [1, -np.inf], [np.inf, 0])
    assert minimize(lambda x: x[0], [0, 0], constraints=conflict).status == "infeasible"


def test_an_ill_conditioned_fit_matches_least_squares():
    t = np.linspace(0, 10, 30)
    A, y = np.vander(t, 8), np.sin(t)
    result = minimize(
        lambda w: np.sum((A @ w - y) ** 2), np.ones(8), jac=lambda w: 2 * A.T @ (A @ w - y)
    )
    assert result.success
    assert result.fun == pytest.approx(np.linalg.lstsq(A, y)[1][0], rel=1e-6)


def test_a_float32_objective_is_solved_to_its_own_precision():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)).astype(np.float32)
    y = (X @ [1, 2, 3] + 5 * rng.normal(size=200)).astype(np.float32)
    result = minimize(lambda b: np.mean((X @ b.astype(np.float32) - y) ** 2), np.zeros(3))
    assert result.success
    assert_allclose(result.x, np.linalg.lstsq(X, y)[0], atol=1e-3)


def test_nan_on_a_bound_beside_the_optimum():
    energy = np.array([0, 3, 10, 20.0])
    result = minimize(
        lambda x: energy @ x + np.sum(x * np.log(x)),
        np.full(4, 0.25),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(np.ones(4), 1, 1),
    )
    assert result.success
    assert_allclose(result.x, np.exp(-energy) / np.exp(-energy).sum(), atol=1e-7)


@pytest.mark.parametrize(
    ("fun", "bounds"), [(lambda x: x @ x, None), (np.sum, Bounds(0)), (lambda x: x[0] ** 4, None)]
)
def test_check_kkt_accepts_a_point_beside_zero(fun, bounds):
    assert check_kkt(fun, [1e-17], bounds=bounds).success
    assert not check_kkt(fun, [1e-3], bounds=bounds).success
