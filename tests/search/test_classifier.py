import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn import datasets
from sklearn.svm import SVC, LinearSVC

import reference
from mlopt import ZeroOneClassifier

OBJECTIVES = ["error", "margin", "margin+error", "smoothed"]


def noisy(n_rows=300, n_columns=5, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    scores = X @ rng.normal(size=(n_columns, n_classes)) + rng.normal(size=(n_rows, n_classes))
    return X * np.geomspace(0.1, 100, n_columns) + 3, scores.argmax(axis=1)


def fit(X, y, objective="smoothed", weights=None, **options):
    options = {"random_state": 0, "n_perturbations": 10} | options
    return ZeroOneClassifier(objective, **options).fit(X, y, weights)


def documented_objective(model, X, y, weights=1):
    scores = X @ model.coef_.T + model.intercept_
    scores = np.c_[np.zeros(len(X)), scores] if scores.shape[1] == 1 else scores
    own = scores[np.arange(len(y)), y]
    others = np.where(np.eye(scores.shape[1], dtype=bool)[y], -np.inf, scores)
    hinge, count = np.maximum(0, 1 - own + others.max(axis=1)), scores.argmax(axis=1) != y
    losses = {
        "error": count,
        "margin": hinge,
        "margin+error": hinge + count,
        "smoothed": 1 - special.softmax(scores, axis=1)[np.arange(len(y)), y],
    }
    penalty = model.alpha / 2 * np.sum((model.coef_ * model.scale_) ** 2)
    return np.sum(weights * losses[model.objective]) + penalty * (model.objective != "error")


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("step", [None, 0.01, 100])
def test_the_report_matches_the_formula_and_predict(objective, n_classes, step):
    X, y = noisy(n_classes=n_classes)
    weights = 1 + np.arange(300) % 3
    model = fit(X, y, objective, weights, step=step)
    result = model.result_
    assert result.fun == pytest.approx(documented_objective(model, X, y, weights), rel=1e-12)
    assert result.history[-1] == pytest.approx(result.fun, rel=1e-4)
    assert np.all(np.diff(result.history) <= 1e-4 * result.fun)
    assert result.gain == result.start_fun - result.fun >= -1e-5
    assert model.n_errors_ == result.n_errors == np.sum(model.predict(X) != y)
    assert model.coef_.shape == (1 if n_classes == 2 else 4, 5)
    assert result.success
    assert "local" in result.message


def fewest_errors(X, y):
    """Some best line passes just beside two rows."""
    least = min(y.sum(), len(y) - y.sum())
    for i, j in itertools.combinations(range(len(X)), 2):
        along = X[j] - X[i]
        side, position = (X - X[i]) @ [along[1], -along[0]], (X - X[i]) @ along
        on_line = np.abs(side) < 1e-9
        cuts = np.append(np.unique(position[on_line]), np.inf)
        for sign, way, cut in itertools.product((1, -1), (0, 1), cuts):
            guess = np.where(on_line, (position >= cut) ^ way, sign * side > 0)
            least = min(least, np.sum(guess != y))
    return least


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tied", [False, True])
def test_tiny_problems_match_exhaustive_search(seed, tied):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(24, 2)).astype(float) if tied else rng.normal(size=(24, 2))
    y = (X.sum(axis=1) + 2 * rng.normal(size=24) > X.sum(axis=1).mean()).astype(int)
    assert fit(X, y, "error", n_perturbations=300).n_errors_ == fewest_errors(X, y)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("objective", ["error", "margin+error"])
def test_a_descent_ends_where_no_coordinate_helps(objective):
    X, y = noisy(200, 3)
    model = fit(X, y, objective, n_perturbations=0)
    coefficients, intercept = model.coef_.copy(), model.intercept_.copy()
    for column, step in itertools.product(range(3), np.linspace(-3, 3, 301)):
        change = step / model.scale_[column]
        model.coef_ = coefficients + change * np.eye(3)[column]
        model.intercept_ = intercept - change * np.sort(X[:, column])[99]
        assert documented_objective(model, X, y) >= model.result_.fun * (1 - 2e-4)


def test_the_margin_objective_reaches_the_svm_optimum():
    X, y = noisy()
    model = fit(X, y, "margin")
    svm = SVC(kernel="linear", C=1 / model.alpha, tol=1e-8).fit(X / model.scale_, y)
    model.coef_, model.intercept_ = svm.coef_ / model.scale_, svm.intercept_
    assert model.result_.fun == pytest.approx(documented_objective(model, X, y), rel=2e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_smoothed_objective_is_at_a_minimum(n_classes):
    X, y = noisy(n_classes=n_classes)
    model = fit(X, y)

    def value(planes):
        planes = planes.reshape(-1, 6)
        model.coef_, model.intercept_ = planes[:, :5] / model.scale_, planes[:, 5]
        return documented_objective(model, X, y)

    start = np.c_[model.coef_ * model.scale_, model.intercept_].ravel()
    assert optimize.minimize(value, start).fun > model.result_.fun * (
        0.999 if n_classes == 2 else 0.99
    )


def test_the_default_searches_and_gains():
    result = ZeroOneClassifier(random_state=0).fit(*noisy()).result_
    assert result.method == "iterated local search"
    assert result.n_iter >= 3
    assert result.gain > 0
    assert result.start_fun > result.first_descent_fun


@pytest.mark.parametrize("search", ["ils", "restarts", "annealing", "mcmc"])
def test_each_strategy_improves_on_one_descent(search):
    result = fit(*noisy(), "error", search=search, n_perturbations=200).result_
    assert result.fun < result.first_descent_fun
    assert result.n_improvements > 0


@pytest.mark.parametrize("factor", [5, 1e3, 1e30])
def test_far_mislabelled_rows_do_not_turn_the_plane(factor):
    X, y = noisy(1000)
    spoiled, labels = X.copy(), y.copy()
    spoiled[:100], labels[:100] = 3 + factor * (X[:100] - 3), 1 - y[:100]
    assert fit(spoiled, labels).score(X, y) > fit(X, y).score(X, y) - 0.015


def test_a_middle_class_is_found():
    x = np.linspace(0, 3, 90, endpoint=False)
    assert fit(x[:, None], x.astype(int), "error").n_errors_ == 0


def test_many_classes_do_as_well_as_an_svm():
    X, y = datasets.load_digits(return_X_y=True)
    svm = LinearSVC().fit(X[::2] / 16, y[::2]).score(X[1::2] / 16, y[1::2])
    assert fit(X[::2], y[::2]).score(X[1::2], y[1::2]) >= svm - 0.01


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    "form", [sparse.csr_array, sparse.coo_matrix, np.asfortranarray, pd.DataFrame, np.float32]
)
def test_every_container_gives_the_same_bits(objective, form):
    X, y = noisy(n_columns=8)
    X = X.round() * (np.random.default_rng(0).random(X.shape) < np.linspace(0, 1, 8) ** 2)
    assert_array_equal(fit(form(X), y, objective).coef_, fit(X, y, objective).coef_)


def test_large_tables_give_the_same_bits_on_any_threads_and_from_a_file(tmp_path):
    X, y = noisy(150_000, 30)
    np.save(tmp_path / "X.npy", X)
    with threadpoolctl.threadpool_limits(1):
        alone = fit(X, y, n_perturbations=1)
    assert_array_equal(
        fit(np.load(tmp_path / "X.npy", "r"), y, n_perturbations=1).coef_, alone.coef_
    )


def test_units_change_only_the_coefficients():
    X, y = noisy()
    units = 2.0 ** np.array([-300, -20, 0, 20, 300])
    assert_array_equal(fit(X * units, y).coef_ * units, fit(X, y).coef_)
    assert_allclose(fit(X + 1e9, y).coef_, fit(X, y).coef_, rtol=0.05)


def test_weights_are_repeats():
    X, y = noisy()
    counts = np.arange(300) % 4
    X[0] = 1e200
    weighted, repeated = fit(X, y, weights=counts), fit(X.repeat(counts, 0), y.repeat(counts))
    assert_allclose(weighted.scale_, repeated.scale_, rtol=1e-12)
    assert weighted.result_.fun == pytest.approx(repeated.result_.fun, rel=1e-3)
    kept = counts > 0
    assert_array_equal(weighted.coef_, fit(X[kept], y[kept], weights=counts[kept]).coef_)


def test_class_weights_multiply_row_weights():
    X, y = noisy()
    by_rows = fit(X, y, weights=np.where(y, 4.0, 1.0))
    assert_array_equal(fit(X, y, class_weight={1: 4}).coef_, by_rows.coef_)
    balanced = fit(X, y, weights=(150 / np.bincount(y))[y])
    assert_array_equal(fit(X, y, class_weight="balanced").coef_, balanced.coef_)


@pytest.mark.parametrize("names", [["no", "yes"], [False, True], [-1.0, 1.0], [3, 2**40]])
@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_any_label_type(names, form):
    X, y = noisy()
    model = fit(X, form([names[code] for code in y]))
    assert model.predict(X).tolist() == [names[code] for code in fit(X, y).predict(X)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, np.nan, 1]}, "NaN"),
        ({"y": ["a", "b", np.nan, "a"]}, "missing label"),
        ({"y": pd.array(["a", "b", None, "a"])}, "missing label"),
        ({"y": [0.5, 1, 0, 1]}, "continuous"),
        ({"y": [1, 1, 1, 1]}, "1 class"),
        ({"y": [0, 1]}, "each of the 4 rows"),
        ({"X": [[0], [1], [np.inf], [3]]}, "row 2"),
        ({"X": [[0], [1], [1e200], [3]]}, "overflow"),
        ({"objective": "hinge"}, "objective must"),
        ({"search": "tabu"}, "search must"),
        ({"step": 0}, "step must"),
        ({"class_weight": {5: 1}}, "not in y"),
        ({"class_weight": {0: -1}}, "class_weight must"),
    ],
)
def test_a_refused_fit_leaves_the_model(change, message):
    arguments = {"X": [[0], [1], [2], [3]], "y": [0, 0, 1, 1]}
    model = ZeroOneClassifier().fit(**arguments)
    before = model.coef_
    model.set_params(**{name: change[name] for name in change.keys() - arguments.keys()})
    with pytest.raises(ValueError, match=message):
        model.fit(**{name: change.get(name, value) for name, value in arguments.items()})
    assert model.coef_ is before


def test_limits_and_callbacks_end_the_search():
    X, y = noisy()
    limited = fit(X, y, "error", n_perturbations=10**9, max_evaluations=500).result_
    assert (limited.status, limited.success) == ("max_iter", False)
    assert limited.n_evaluations < 510
    stopped = fit(X, y, callback=lambda step: step.n_iter == 3).result_
    assert (stopped.status, len(stopped.history)) == ("stopped", 3)


@given(
    st.integers(2, 40),
    st.integers(1, 30),
    st.integers(2, 4),
    st.sampled_from(OBJECTIVES),
    st.integers(0, 99),
)
def test_odd_tables(n_rows, n_columns, n_classes, objective, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n_rows, n_columns)).round() * (rng.random(n_columns) < 0.7)
    y = np.arange(n_rows) % n_classes
    model = fit(X, y, objective)
    assert model.result_.fun == pytest.approx(documented_objective(model, X, y))
    assert model.result_.gain >= -1e-4 * model.result_.start_fun


@pytest.mark.parametrize(("name", "errors"), [("bupa", 84), ("haberman", 66), ("pima", 150)])
def test_known_error_counts(name, errors):
    data = reference.public_data("classification", name)
    assert ZeroOneClassifier("error", random_state=0).fit(data["X"], data["y"]).n_errors_ <= errors
