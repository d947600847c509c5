import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from mlopt import gradient_descent, objectives


def bowl(x):
    return 1 + (x - 5) ** 2


@pytest.mark.parametrize("grad", [None, lambda x: 2 * (x - 5)])
def test_the_textbook_steps(grad):
    result = gradient_descent(bowl, 10, grad=grad, step=0.1)
    assert_allclose(result.path[:5, 0], [10, 9, 8.2, 7.56, 7.048], rtol=1e-9)
    assert_allclose(result.history[:4], [17, 11.24, 7.5536, 5.194304], rtol=1e-9)
    assert result.success
    assert result.gradient_norm <= 1e-6
    assert_allclose(result.x, [5], atol=1e-6)


@pytest.mark.parametrize("momentum", [0, 0.5])
@pytest.mark.parametrize("grad", [None, optimize.rosen_der])
def test_the_line_search_follows_a_curved_valley(grad, momentum):
    result = gradient_descent(optimize.rosen, [-1.2, 1], grad=grad, momentum=momentum)
    assert result.success
    assert_allclose(result.x, 1, atol=1e-4)


@pytest.mark.parametrize("units", [1e-12, 1e12])
@pytest.mark.parametrize("length", [1e-6, 1, 1e6])
def test_units_do_not_matter(units, length):
    result = gradient_descent(lambda x: units * bowl(x / length).sum(), length * np.array([10, 2]))
    assert result.success
    assert_allclose(result.x, 5 * length, rtol=1e-5)


def test_a_start_at_the_optimum_is_a_success():
    assert gradient_descent(lambda x: np.cosh(x[0] - 0.3) + np.exp(0.1), 0.3 + 1e-12).success


def test_momentum_may_rise_briefly():
    valley = objectives.quadratic(np.diag([1, 100]))
    result = gradient_descent(valley, [1, 1], step=0.019, momentum=0.95)
    assert result.history.max() > valley([1, 1])
    assert result.success


@pytest.mark.parametrize(
    ("fun", "options"),
    [
        (bowl, {"step": 1.01}),
        (bowl, {"step": 3, "momentum": 0.9}),
        (lambda x: np.exp(x**2), {"step": 1}),
        (lambda x: x - np.log(x), {"step": 50}),
    ],
)
def test_divergence_returns_the_best_point(fun, options):
    result = gradient_descent(fun, 10, **options)
    assert (result.status, result.success) == ("diverged", False)
    assert result.x.tolist() == [10]
    assert result.n_iter < 200


def test_no_minimum_is_divergence():
    assert gradient_descent(objectives.linear([1, 2]), [0, 0]).status == "diverged"


@pytest.mark.parametrize(
    ("fun", "grad"),
    [(bowl, lambda x: 5 - x), (lambda x: abs(x - np.pi), lambda x: np.where(x > np.pi, 1, -1))],
)
def test_a_wrong_gradient_or_a_corner_is_no_success(fun, grad):
    assert gradient_descent(fun, 10, grad=grad).status == "stalled"


def test_limits_and_callbacks():
    assert gradient_descent(bowl, 10, step=0.1, max_iter=3).status == "max_iter"
    stopped = gradient_descent(bowl, 10, step=0.1, callback=lambda step: step.fun < 10)
    assert (stopped.status, stopped.n_iter) == ("stopped", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"step": -1}, "step must"),
        ({"momentum": 1}, "momentum must"),
        ({"grad": lambda _: [1, 2]}, "grad must return"),
        ({"fun": lambda _: np.nan}, "finite at x0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gradient_descent(**{"fun": bowl, "x0": 10} | arguments)


@pytest.mark.parametrize("start", [1e-14, 0.1 + 0.2 - 0.3])
def test_a_start_that_is_almost_zero(start):
    assert_allclose(gradient_descent(bowl, start).x, 5, atol=1e-6)


@pytest.mark.parametrize("origin", [0, 300, 1.7e9])
def test_the_origin_does_not_matter(origin):
    result = gradient_descent(lambda x: np.cosh(x - origin), origin + 5)
    assert result.success
    assert_allclose(result.x - origin, 0, atol=1e-5)


def test_a_symmetric_start_leaves_a_saddle():
    result = gradient_descent(lambda x: x[0] ** 2 + np.cos(x[1]), [1, 0])
    assert result.success
    assert result.fun == pytest.approx(-1)


def test_a_float32_objective():
    result = gradient_descent(lambda x: (np.float32(x[0]) - 3) ** 2 + np.float32(1000), 1)
    assert_allclose(result.x, 3, atol=0.02)


def test_a_small_gradient_in_a_flat_valley_is_no_success():
    valley = objectives.quadratic(np.diag([1, 1e-9]))
    assert not gradient_descent(valley, [1, 100], step=0.4, max_iter=200).success
