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


@pytest.mark.parametrize("corners", [False, True])
def test_a_narrow_valley_across_the_axes(corners):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0] * np.logspace(0, 3, 6)

    def valley(x):
        return np.linalg.norm((x - 1) @ turn, 1 if corners else 2) ** (1 if corners else 2)

    result = local_search(valley, np.zeros(6), max_evaluations=8000, random_state=0)
    assert_allclose(result.x, 1, atol=1e-6)


@pytest.mark.parametrize("n_perturbations", [0, 10])
def test_a_minimax_fit_matches_its_linear_program(n_perturbations):
    t = np.linspace(-1, 1, 41)
    V, y, ones = np.vander(t, 6), np.abs(t), np.ones((41, 1))
    rows = np.block([[V, -ones], [-V, -ones]])
    least = optimize.linprog(np.eye(7)[6], rows, np.r_[y, -y], bounds=(None, None)).fun
    result = local_search(
        lambda c: np.abs(V @ c - y).max(),
        np.zeros(6),
        n_perturbations=n_perturbations,
        random_state=0,
    )
    assert result.fun == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize(("origin", "width"), [(0, 1e8), (0, 1e15), (1e6, np.inf)])
def test_wide_bounds_or_a_far_origin_hide_no_detail(origin, width):
    peak = origin + np.array([1, 2])
    result = local_search(
        lambda x: -np.exp(-np.sum((x - peak) ** 2)),
        peak - [0.5, 0.8],
        bounds=[(-width, width)] * 2,
        n_perturbations=3,
        random_state=0,
    )
    assert_allclose(result.x - peak, 0, atol=1e-5)


def test_a_staircase_with_a_fixed_variable():
    bounds = [(-50, 50), (7, 7), (-50, 50)]
    result = local_search(
        lambda x: np.abs(np.round(x) - 3).sum(), [40, 7, -40], bounds=bounds, random_state=0
    )
    assert (result.fun, result.success) == (4, True)


def test_more_variables_than_a_covariance_is_learnt_for():
    least = np.linspace(-1, 1, 70)
    result = local_search(
        lambda x: np.abs(x - least).sum(), np.zeros(70), n_perturbations=1, random_state=0
    )
    assert_allclose(result.x, least, atol=1e-4)


def test_batches_and_args_change_nothing_but_the_calls():
    sizes = []

    def by_rows(points, shift):
        sizes.append(len(points))
        return [optimize.rosen(x - shift) for x in points]

    given = {"x0": np.zeros(5), "args": (0.5,), "max_evaluations": 1500, "random_state": 0}
    batched = local_search(by_rows, batched=True, **given)
    plain = local_search(lambda x, shift: optimize.rosen(x - shift), **given)
    assert_array_equal(batched.x, plain.x)
    assert sum(sizes) == batched.n_evaluations == 1500
    assert len(sizes) < 750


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
        ({"fun": np.sum, "batched": True}, ValueError, "a value for each of its"),
        ({"x0": []}, ValueError, "x0 must be"),
        ({"bounds": [(0, 1)] * 3}, ValueError, "each of the 2"),
        ({"bounds": [(0, 1), (2, 1)]}, ValueError, "variable 1"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        local_search(**{"fun": rastrigin, "x0": [1, 2]} | arguments)
