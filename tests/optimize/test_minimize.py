import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint
from scipy.sparse.linalg import aslinearoperator

from benchmarks.portable import constrained, hock_schittkowski
from mlopt import check_kkt, minimize, objectives

SQUARES = objectives.squared_norm()


def above(function):
    return {"type": "ineq", "fun": function}


@pytest.mark.parametrize("problem", hock_schittkowski.PROBLEMS, ids=lambda one: one.number)
@pytest.mark.parametrize(("factor", "spread"), [(1, 0), (1e8, 3), (1e-8, -3)])
def test_hock_and_schittkowskis_problems(problem, factor, spread):
    case = constrained.from_formulas(problem)
    scales = np.logspace(-spread, spread, len(case.start))
    result = minimize(
        lambda z: factor * case.objective(z / scales), **case.arguments(factor, scales, False)
    )
    assert result.success
    assert case.solved_by(result.x / scales)


@pytest.mark.parametrize("size", [6, 25])
@pytest.mark.parametrize("exact", [True, False])
def test_planted_multipliers(size, exact):
    cases = [constrained.planted(size, seed) for seed in range(2)]
    for solved, _, _, error in constrained.attempts(cases, minimize, 1e8, 3, exact):
        assert solved
        assert error < 1e-6


@pytest.mark.parametrize("start", [(2500, 2500), (0, 0), (5000, 0)])
def test_a_flat_budget_problem(start):
    options = {
        "bounds": [(0, None)] * 2,
        "constraints": {"type": "eq", "fun": lambda x: x.sum() - 5000},
    }

    def loss(x):
        return -0.05 * x[0] ** 0.64 - 0.4 * x[1] ** 0.36

    result = minimize(loss, start, **options)
    assert result.success
    assert result.x[0] == pytest.approx(3901.69, abs=0.01)
    assert check_kkt(loss, [2500, 2500], **options).status == "not_optimal"


def test_redundant_constraints_share_their_multiplier():
    result = minimize(SQUARES, np.zeros(3), constraints=[LinearConstraint(np.ones(3), 1, 1)] * 2)
    assert result.success
    assert_allclose(result.x, 1 / 3)
    assert_allclose(result.multipliers, 1 / 3)


def test_dependent_inequalities_get_multipliers_of_the_right_sign():
    corner = LinearConstraint([[1, 0], [0, 1], [1, 1]], [1, 0.01, 1.01])
    result = minimize(SQUARES, [3, 3], constraints=corner)
    assert result.success
    assert result.multipliers.min() >= 0
    assert_allclose(result.multipliers @ corner.A, [2, 0.02])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_multipliers_are_the_optimums_rates_of_change(sign, form):
    def limits(value):
        return sorted([sign * value, sign * np.inf])

    bounds = [limits(1), (None, None), (-5, 5)]
    result = minimize(
        SQUARES,
        [3, 3, 3],
        bounds=bounds,
        constraints=LinearConstraint(form([[0, 1, 0]]), *limits(2)),
    )
    assert_allclose(result.x, [sign, 2 * sign, 0], atol=1e-12)
    assert_allclose(result.bound_multipliers, [2 * sign, 0, 0])
    assert_allclose(result.multipliers, [4 * sign])
    assert_array_equal(result.active_bounds, [True, False, False])
    assert (
        max(
            result.stationarity, result.feasibility, result.multiplier_signs, result.complementarity
        )
        < 1e-10
    )


@pytest.mark.parametrize("start", [0, 0.5, 1e6])
def test_conflicting_constraints_are_named(start):
    constraints = [above(lambda x: x[0] - 1), above(lambda x: x[1] + 5), above(lambda x: -x[0])]
    result = minimize(SQUARES, [start, start], constraints=constraints)
    assert (result.status, result.success) == ("infeasible", False)
    assert "constraints[0], constraints[2]." in result.message


def test_a_conflicting_bound_is_named():
    result = minimize(
        SQUARES, [2, 2], bounds=[(1, None), (0, 3)], constraints=above(lambda x: -x[0])
    )
    assert result.message.endswith("constraints[0], the bound on x[0].")


def test_a_ball_that_misses_a_plane():
    constraints = [NonlinearConstraint(SQUARES, -np.inf, 1), LinearConstraint([1, 1], 3, 3)]
    assert minimize(np.sum, [0, 0], constraints=constraints).status == "infeasible"


def test_a_start_at_the_centre_of_a_circle():
    result = minimize(SQUARES, [0, 0], constraints=NonlinearConstraint(SQUARES, 4, 4))
    assert result.success
    assert result.fun == pytest.approx(4)


@pytest.mark.parametrize(
    ("fun", "options"),
    [
        (np.sum, {}),
        (lambda x: -x[0], {"constraints": LinearConstraint([1, -1], 0, 0)}),
        (lambda x: -x @ x, {"bounds": Bounds(0)}),
        (lambda x: x[1] ** 2 - np.log(x[0]), {"bounds": Bounds(0.5)}),
    ],
)
def test_unbounded_problems(fun, options):
    assert minimize(fun, [1, 1], **options).status == "unbounded"


@pytest.mark.parametrize("start", [1e-12, 0, 1e6])
def test_the_size_of_the_start_gives_no_false_success(start):
    result = minimize(lambda x: (x[0] - 1) ** 4 + x[0], [start])
    assert result.success
    assert result.x[0] == pytest.approx(1 - 0.25 ** (1 / 3), rel=1e-7)


def test_no_success_where_no_multipliers_exist_or_the_gradient_is_wrong():
    cusp = above(lambda x: (1 - x[0]) ** 3 - x[1]) | {"jac": lambda x: [-3 * (1 - x[0]) ** 2, -1]}
    assert not check_kkt(
        lambda x: (x[0] - 2) ** 2 + x[1] ** 2, [1, 0], bounds=Bounds(0), constraints=cusp
    ).success
    assert minimize(SQUARES, [1, 2], jac=lambda x: np.array([1, -1])).status == "stalled"


def test_no_success_just_outside_a_cusp():
    cusp = above(lambda x: (1 - x[0]) ** 3 - x[1])
    result = minimize(
        lambda x: (x[0] - 2) ** 2 + x[1] ** 2, [-2, -2], bounds=Bounds(0), constraints=cusp
    )
    assert result.status == "stalled"
    assert_allclose(result.x, [1, 0], atol=0.01)


def test_functions_stay_within_the_bounds_and_their_domain():
    def entropy(x):
        assert x.min() >= 0
        return x @ np.log(x)

    result = minimize(
        entropy,
        [0.9, 0.05, 0.05],
        bounds=Bounds(0, 1),
        constraints=LinearConstraint([1, 1, 1], 1, 1),
    )
    assert_allclose(result.x, 1 / 3, rtol=1e-8)
    assert minimize(lambda x: x[0] - np.log(x[0]), [30]).x[0] == pytest.approx(1)


def test_arguments_paired_gradients_and_fixed_variables():
    constraint = {
        "type": "ineq",
        "fun": lambda x, low: x[0] - low,
        "jac": lambda x, low: [1, 0],
        "args": (3,),
    }
    result = minimize(
        lambda x, c: (c * x @ x, 2 * c * x),
        [5, 5],
        args=2,
        jac=True,
        bounds=[(None, None), (1, 1)],
        constraints=constraint,
    )
    assert_allclose([*result.x, *result.multipliers, *result.bound_multipliers], [3, 1, 12, 0, 4])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, aslinearoperator])
def test_hessians_replace_the_measurements(form):
    circle = NonlinearConstraint(SQUARES, 2, 2, SQUARES.gradient, lambda _, w: 2 * w[0] * np.eye(2))
    given = {"jac": optimize.rosen_der, "constraints": circle}
    result = minimize(optimize.rosen, [2, 1], hess=lambda x: form(optimize.rosen_hess(x)), **given)
    assert result.success
    assert_allclose(result.x, 1, rtol=1e-9)
    assert result.n_gradients == result.n_iter + 1


@pytest.mark.parametrize("limit", [1, 5, 40, 90])
def test_the_limit_on_evaluations_is_exact(limit):
    seen = []
    result = minimize(
        lambda x: seen.append(x) or optimize.rosen(x), [-1.2, 1], max_evaluations=limit
    )
    assert (result.status, result.n_evaluations, len(seen)) == ("max_evaluations", limit, limit)
    assert result.fun == optimize.rosen(result.x) <= optimize.rosen([-1.2, 1])


def test_callbacks_see_each_point():
    steps = []
    result = minimize(optimize.rosen, [-1.2, 1], callback=steps.append)
    assert_array_equal([optimize.rosen(step.x) for step in steps], result.history)


def test_limits_and_callbacks():
    assert minimize(optimize.rosen, [-1, 1], time_limit=1e-9).status == "time_limit"
    assert minimize(optimize.rosen, [-1, 1], max_iter=0).status == "max_iter"
    assert minimize(np.sum, [1, 1], callback=lambda step: step.n_iter == 2).status == "stopped"


@pytest.mark.parametrize("factor", [1e-9, 1, 1e9])
@pytest.mark.parametrize("units", [1e-3, 1, 1e3])
@pytest.mark.parametrize(
    ("x", "low", "failing"),
    [
        ([1, 2], 1, None),
        ([1, 2.01], 1, "stationarity"),
        ([0.9, 2], 1, "feasibility"),
        ([-1, 2], -1, "multiplier_signs"),
        ([1.0001, 2], 1, "complementarity"),
    ],
)
def test_check_kkt_names_the_failure_in_any_units(factor, units, x, low, failing):
    def fun(z):
        return factor * ((z[0] / units) ** 2 + (z[1] - 2) ** 2)

    result = check_kkt(
        fun, np.multiply(x, [units, 1]), constraints=above(lambda z: (z[0] - low * units) / factor)
    )
    residuals = ["stationarity", "feasibility", "multiplier_signs", "complementarity"]
    assert [name for name in residuals if getattr(result, name) > 1e-6] == [failing] * bool(failing)
    assert result.success == (failing is None)


def test_check_kkt_accepts_a_zero_with_rounding_noise():
    assert check_kkt(SQUARES, [1, 1e-11], bounds=[(1, 2), (-1, 1)]).success


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"constraints": {"type": "less", "fun": np.sum}}, ValueError, "type"),
        ({"constraints": [np.sum]}, TypeError, r"constraints\[0\] must be"),
        ({"constraints": LinearConstraint([1, 1, 1])}, ValueError, "2 columns"),
        ({"constraints": NonlinearConstraint(np.sum, 2, 1)}, ValueError, "allow no value"),
        ({"constraints": above(lambda _: np.nan)}, ValueError, "finite at x0"),
        ({"jac": lambda _: [1]}, ValueError, "jac must return"),
        ({"x_scale": 0}, ValueError, "x_scale must"),
        ({"hess": 3}, TypeError, "hess must be callable"),
        ({"hess": lambda _: np.eye(3)}, ValueError, r"hess must return an array of shape \(2, 2"),
        ({"jac": True}, TypeError, "its value and its gradient"),
        ({"max_evaluations": 0}, ValueError, "max_evaluations must"),
        ({"time_limit": -1}, ValueError, "time_limit must"),
        ({"fun": lambda _: 1 / 0}, ZeroDivisionError, "division"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        minimize(**{"fun": np.sum, "x0": [1, 2]} | arguments)


@pytest.mark.parametrize("row", [[0.0, 1, 0], [[0.0, 1, 0]]])
def test_a_sparse_jacobian_is_checked_before_it_is_read(row):
    jacobian = sparse.csr_array(np.array(row))
    constraint = {"type": "ineq", "fun": lambda x: x[1] - 2, "jac": lambda x: jacobian}
    assert_allclose(minimize(SQUARES, [3, 3, 3], constraints=constraint).x, [0, 2, 0], atol=1e-9)
    jacobian.indices[0] = 10**8
    with pytest.raises(ValueError, match="indices lie outside its shape"):
        minimize(SQUARES, [3, 3, 3], constraints=constraint)
