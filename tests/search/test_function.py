import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from mlopt import local_search


def rastrigin(x):
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


@pytest.mark.parametrize("search", ["ils", "restarts", "annealing", "mcmc"])
def test_each_strategy_leaves_a_local_minimum(search):
    options = {"search": search, "bounds": [(-5, 5)] * 2, "n_perturbations": 200}
    result = local_search(rastrigin, [4, -3], random_state=0, **options)
    assert result.success
    assert_allclose(result.x, 0, atol=1e-6)
    assert result.gain == result.start_fun - result.fun
    assert np.all(np.diff(result.history) <= 0)


@pytest.mark.parametrize("seed", range(3))
def test_each_of_many_coordinates_finds_its_best_valley(seed):
    least = np.linspace(-1.3, 2.1, 12)
    result = local_search(
        lambda x: rastrigin(x - least), np.full(12, 4), bounds=[(-5, 5)] * 12, random_state=seed
    )
    assert result.fun < 1.1  # Each coordinate that is one valley out costs 0.995.


@pytest.mark.parametrize(("units", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e4)])
def test_a_curved_valley_in_any_units(units, offset):
    result = local_search(
        lambda x: units * optimize.rosen(x) + offset, [-1.2, 1], n_perturbations=5, random_state=0
    )
    assert_allclose(result.x, 1, atol=1e-3)


def test_random_directions_leave_a_corner():
    def ridge(x):
        return 2 * abs(x[0] - x[1]) + abs(x[0] + x[1])

    assert local_search(ridge, [3, 3], n_perturbations=0, random_state=0).fun < 1


def test_the_best_point_seen_is_returned_and_bounds_hold():
    seen = []

    def spy(x):
        seen.append((rastrigin(x), *x))
        x[:] = np.nan
        return seen[-1][0]

    start = np.array([9.0, 2.0])
    bounds = optimize.Bounds([0.5, -np.inf], [3, 2])
    result = local_search(spy, start, search="mcmc", bounds=bounds, random_state=0)
    values, first, second = np.transpose(seen)
    assert result.fun == values.min() == rastrigin(result.x)
    assert result.n_evaluations == len(seen)
    assert 0.5 <= first.min() <= first.max() <= 3
    assert second.max() <= 2
    assert_array_equal(start, [9, 2])


def test_a_fixed_step_walks_its_grid():
    result = local_search(lambda x: (x[0] - 2.1) ** 2, 0, step=0.25, n_perturbations=0)
    assert_array_equal(result.x, [2])


def test_nan_counts_as_infinity():
    result = local_search(lambda x: x[0] if x[0] >= 1 else np.nan, 3, random_state=0)
    assert 1 <= result.fun < 1.001


def test_no_minimum_is_divergence():
    result = local_search(np.sum, [0, 0], random_state=0)
    assert (result.status, result.success) == ("diverged", False)


def test_the_limit_on_evaluations_is_exact():
    result = local_search(rastrigin, [4, -3], max_evaluations=50, random_state=0)
    assert (result.status, result.n_evaluations) == ("max_iter", 50)


def test_one_seed_gives_one_result():
    first, second = (local_search(rastrigin, [4, -3, 1], random_state=5) for _ in range(2))
    assert_array_equal(first.x, second.x)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"fun": 3}, TypeError, "fun must be callable"),
        ({"fun": lambda x: x}, TypeError, "one real number"),
        ({"fun": lambda _: np.nan}, ValueError, "finite at x0"),
        ({"fun": lambda _: 1 / 0}, ZeroDivisionError, "division"),
        ({"x0": [0, np.nan]}, ValueError, "x0 must be finite"),
        ({"x0": []}, ValueError, "x0 must be"),
        ({"bounds": [(0, 1)] * 3}, ValueError, "each of the 2"),
        ({"bounds": [(0, 1), (2, 1)]}, ValueError, "variable 1"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        local_search(**{"fun": rastrigin, "x0": [1, 2]} | arguments)
