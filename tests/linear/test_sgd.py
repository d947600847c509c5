import pickle

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

import reference
from mlopt import Ridge, SGDClassifier, SGDRegressor


def shrunk(residuals):
    return np.sign(residuals) * np.maximum(np.abs(residuals) - 0.1, 0)


# Each loss of a prediction p and a target y, and its slope.
LOSSES = {
    "squared_error": (lambda p, y: (p - y) ** 2 / 2, lambda p, y: p - y),
    "huber": (
        lambda p, y: ((p - y) ** 2 - shrunk(p - y) ** 2) / 2,
        lambda p, y: np.clip(p - y, -0.1, 0.1),
    ),
    "epsilon_insensitive": (
        lambda p, y: np.abs(shrunk(p - y)),
        lambda p, y: np.sign(shrunk(p - y)),
    ),
    "squared_epsilon_insensitive": (
        lambda p, y: shrunk(p - y) ** 2,
        lambda p, y: 2 * shrunk(p - y),
    ),
    "hinge": (lambda p, y: np.maximum(1 - p * y, 0), lambda p, y: -y * (p * y <= 1)),
    "log_loss": (lambda p, y: np.logaddexp(0, -p * y), lambda p, y: -y / (1 + np.exp(p * y))),
    "squared_hinge": (
        lambda p, y: np.maximum(1 - p * y, 0) ** 2,
        lambda p, y: -2 * y * np.maximum(1 - p * y, 0),
    ),
    "modified_huber": (
        lambda p, y: np.where(p * y < -1, -4 * p * y, np.maximum(1 - p * y, 0) ** 2),
        lambda p, y: -y * np.clip(2 * (1 - p * y), 0, 4),
    ),
}


def problem(loss="squared_error", n_rows=400, n_columns=7, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (
        rng.random((n_rows, n_columns)) < np.linspace(0.1, 1.2, n_columns)
    )
    y = X[:, 2:] @ rng.normal(size=n_columns - 2) + rng.normal(size=n_rows)
    X[:, -1] += 3
    if list(LOSSES).index(loss) < 4:
        return SGDRegressor(loss, random_state=0, **options), X, y
    return SGDClassifier(loss, random_state=0, **options), X, np.sign(y)


def plane_of(model):
    return np.append(model.coef_, model.intercept_)


def objective(plane, model, X, y, weights=None):
    share = {"l2": 0, "l1": 1, "elasticnet": model.l1_ratio}[model.penalty]
    w = plane[:-1]
    loss = np.average(LOSSES[model.loss][0](X @ w + plane[-1], y), weights=weights)
    return loss + model.alpha * ((1 - share) * w @ w / 2 + share * np.abs(w).sum())


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("average", [False, 150])
def test_one_epoch_matches_numpy(loss, form, average):
    options = {"learning_rate": "invscaling", "shuffle": False, "max_iter": 1, "tol": None}
    model, X, y = problem(loss, alpha=0.1, average=average, **options)
    weights = 1 + np.arange(400) % 3
    plane, planes = np.zeros(8), []
    for step, (x, target, weight) in enumerate(
        zip(np.c_[X, np.ones(400)], y, weights / weights.mean(), strict=True), 1
    ):
        rate = 0.01 / step**model.power_t
        change = -rate * weight * LOSSES[loss][1](plane @ x, target) * x
        plane = plane * np.append(np.full(7, 1 - 0.1 * rate), 1) + change
        planes.append(plane)
    model.fit(form(X), y, sample_weight=weights)
    assert_allclose(
        plane_of(model), np.mean(planes[149:], axis=0) if average else plane, atol=1e-12
    )
    assert model.result_.fun == pytest.approx(
        objective(plane_of(model), model, X, y, weights), rel=1e-12
    )


def test_one_default_epoch_matches_numpy():
    """On standardised columns, with no penalty, a first epoch is plain implicit SGD."""
    model, X, y = problem(n_rows=64, penalty=None, shuffle=False, max_iter=1, tol=None)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    plane = np.append(np.zeros(7), np.sort(y)[32])
    average, rate = plane, 1 / np.sqrt(64 * 8)
    for step, (x, target) in enumerate(zip(np.c_[X, np.ones(64)], y, strict=True), 1):
        plane = plane - rate * (plane @ x - target) / (1 + rate * x @ x) * x
        if step % 8 == 0:
            average = average + min(1, 12 / step) * (plane - average)
    assert_allclose(plane_of(model.fit(X, y)), average, atol=1e-12)


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet", None])
@pytest.mark.parametrize("schedule", ["constant", "optimal", "invscaling", "adaptive"])
def test_named_schedules_match_scikit_learn(penalty, schedule):
    options = {
        "learning_rate": schedule,
        "penalty": penalty,
        "alpha": 0.01,
        "eta0": 0.01,
        "shuffle": False,
        "max_iter": 3,
        "tol": None,
    }
    model, X, y = problem("log_loss", **options)
    theirs = linear_model.SGDClassifier("log_loss", **options).fit(X, y)
    assert_allclose(plane_of(model.fit(X, y)), plane_of(theirs), atol=1e-10)
    assert model.t_ == theirs.t_


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_default_steps_reach_the_optimum(loss, penalty, form):
    model, X, y = problem(loss, penalty=penalty, alpha=0.01)
    X, weights = X * np.geomspace(0.1, 1000, 7), np.arange(400) % 3
    model.fit(form(X), y, sample_weight=weights)
    plane, units = plane_of(model), np.append(X.std(axis=0), 1)
    best = optimize.minimize(lambda v: objective(v / units, model, X, y, weights), plane * units)
    assert model.result_.success
    assert model.result_.fun == pytest.approx(objective(plane, model, X, y, weights), rel=1e-10)
    assert model.result_.fun <= best.fun * 1.001


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_rows", [400, 30_003])
def test_a_tight_tolerance_gives_ridge_regression(intercept, n_rows):
    model, X, y = problem(n_rows=n_rows, alpha=0.05, tol=1e-13, fit_intercept=intercept)
    ridge = Ridge(0.05 * n_rows, fit_intercept=intercept).fit(X, y)
    assert_allclose(plane_of(model.fit(X, y)), plane_of(ridge), atol=1e-6)


def test_the_lasso_has_exact_zeros():
    model, X, y = problem(penalty="l1", alpha=0.1, tol=1e-12)
    lasso = linear_model.Lasso(0.1, tol=1e-12).fit(X, y)
    assert_allclose(model.fit(X, y).coef_, lasso.coef_, atol=1e-5)
    assert_array_equal(model.coef_ == 0, lasso.coef_ == 0)


@pytest.mark.parametrize("loss", list(LOSSES)[:4])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_raw_data_give_the_slope(loss, offset):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5000, 1000)
    model = SGDRegressor(loss, random_state=0).fit(
        x[:, None] + offset, 3 * x + rng.normal(0, 50, 1000)
    )
    assert model.coef_[0] == pytest.approx(3, abs=0.005)


@pytest.mark.parametrize("name", ["abalone", "california", "cpu_act", "energy", "yacht"])
def test_raw_public_sets(name):
    data = reference.public_data("regression", name)
    X, y = data["X"], data["y"]
    exact = Ridge(1e-4 * len(y)).fit(X, y).score(X, y)
    assert SGDRegressor(random_state=0).fit(X, y).score(X, y) > exact - 0.005


def test_rows_sorted_by_label_do_no_harm():
    model, X, y = problem("log_loss", n_rows=60_000, max_iter=3, tol=None)
    order = np.argsort(y)
    assert model.fit(X[order], y[order]).result_.fun < 1.001 * model.fit(X, y).result_.fun


@pytest.mark.parametrize("options", [{}, {"learning_rate": "constant"}])
def test_threads_and_layouts_give_the_same_bits(options):
    model, X, y = problem("hinge", n_rows=40_005, n_columns=19, max_iter=2, tol=None, **options)
    with threadpoolctl.threadpool_limits(1):
        alone = model.fit(X, y).coef_
    for form in (np.asarray, np.asfortranarray, pd.DataFrame):
        assert_array_equal(model.fit(form(X), y).coef_, alone)


def test_zero_weights_drop_rows():
    model, X, y = problem()
    kept = np.arange(400) % 4 > 0
    X[0], y[0] = 1e300, np.nan
    dropped = model.fit(X[kept], y[kept]).coef_
    assert_allclose(model.fit(X, y, sample_weight=kept).coef_, dropped, rtol=1e-12)


@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_classes_and_probabilities(loss, n_classes):
    X, y = (
        reference.blobs(600, 6, n_classes, spread=3),
        np.array(list("abcde"))[np.arange(600) % n_classes],
    )
    model = SGDClassifier(loss, alpha=0.01, random_state=0).fit(X, y)
    theirs = linear_model.SGDClassifier(loss, alpha=0.01, random_state=0).fit(X, y)
    assert model.score(X, y) >= theirs.score(X, y) - 0.01
    theirs.coef_, theirs.intercept_ = model.coef_, model.intercept_
    assert_allclose(model.predict_proba(X), theirs.predict_proba(X), atol=1e-14)
    assert not hasattr(SGDClassifier("hinge"), "predict_proba")


@pytest.mark.parametrize(
    "loss", ["squared_error", "huber", "epsilon_insensitive", "hinge", "log_loss"]
)
@pytest.mark.parametrize("first", [1, 2, 100])
def test_a_stream_nears_the_optimum_whatever_its_first_batch(loss, first):
    model, X, y = problem(loss, n_rows=20_000)
    X[1] = X[0] + 1e-7
    X = X * np.geomspace(0.1, 1000, 7) + 500
    best = model.fit(X, y).result_.fun
    model = problem(loss)[0]
    classes = {"classes": [-1, 1]} if isinstance(model, SGDClassifier) else {}
    for rows in np.split(np.arange(20_000), range(first, 20_000, 100)):
        model.partial_fit(X[rows], y[rows], **classes)
    assert objective(plane_of(model), model, X, y) < 1.01 * best
    assert model.t_ == 20_001


def test_a_stream_survives_pickling_and_failure():
    model, X, y = problem()
    copy = pickle.loads(pickle.dumps(model.partial_fit(X[:200], y[:200])))
    with pytest.raises(ValueError, match="NaN"):
        copy.partial_fit(X * np.nan, y)
    assert_array_equal(
        copy.partial_fit(X[200:], y[200:]).coef_, model.partial_fit(X[200:], y[200:]).coef_
    )


def test_divergence_is_never_convergence():
    model, X, y = problem(learning_rate="constant", eta0=0.2)
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model.fit(X[:60], y[:60])
    assert (model.result_.status, model.result_.success) == ("diverged", False)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(1e4 * X, y)


@pytest.mark.parametrize("loss", ["squared_error", "hinge"])
def test_early_stopping_callbacks_and_limits(loss):
    model, X, y = problem(loss, early_stopping=True, n_iter_no_change=3)
    assert 3 < model.fit(X, y).n_iter_ < 30
    assert model.t_ == 1 + 360 * model.n_iter_
    model.set_params(early_stopping=False, tol=1e-14, callback=lambda step: step.n_iter == 1)
    assert (model.fit(X, y).result_.status, model.n_iter_) == ("stopped", 1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.set_params(callback=None, max_iter=1).fit(X, y)


def test_a_default_fit_names_both_of_its_solvers_and_counts_their_steps_as_one_run():
    seen = []
    model, X, y = problem("hinge", callback=lambda step: seen.append(step.n_iter))
    result = model.fit(X, y).result_
    assert result.method == "implicit SGD with variance reduction, then Newton with Cholesky"
    assert seen == list(range(1, 1 + len(result.history)))
    assert result.gap_estimate == result.duality_gap <= 1e-3 * result.fun


def test_the_default_loss_is_smooth_unless_a_schedule_is_named():
    _, X, y = problem("hinge")
    for options, loss in [({}, "log_loss"), ({"learning_rate": "optimal"}, "hinge")]:
        auto, named = (SGDClassifier(one, random_state=0, **options) for one in ("auto", loss))
        assert_array_equal(auto.fit(X, y).coef_, named.fit(X, y).coef_)
        assert hasattr(auto, "predict_proba") == (loss == "log_loss")


@pytest.mark.parametrize(
    ("schedule", "name"),
    [
        ("auto", "eta0"),
        ("auto", "power_t"),
        ("auto", "average"),
        ("optimal", "eta0"),
        ("constant", "power_t"),
    ],
)
def test_a_parameter_that_has_no_effect_warns(schedule, name):
    model, X, y = problem("hinge", learning_rate=schedule, **{name: 1})
    with pytest.warns(UserWarning, match=f"{name} can have no effect") as caught:
        model.fit(X, y)
    assert caught[0].filename == __file__


def test_starts():
    model, X, y = problem(learning_rate="constant", shuffle=False, max_iter=2, tol=None)
    twice = plane_of(model.fit(X, y))
    once = plane_of(model.set_params(max_iter=1).fit(X, y))
    assert_allclose(plane_of(model.set_params(warm_start=True).fit(X, y)), twice)
    assert_allclose(plane_of(model.fit(X, y, once[:-1], once[-1])), twice)
    with pytest.raises(ValueError, match="coef_init"):
        model.fit(X, y, once)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.integers(2, 30),
    st.integers(1, 20),
    st.sampled_from(list(LOSSES)),
    st.integers(-30, 30),
    st.booleans(),
)
def test_odd_tables_never_do_worse_than_a_constant(n_rows, n_columns, loss, power, make_sparse):
    rng = np.random.default_rng(n_rows)
    X = (
        10.0**power
        * rng.standard_cauchy((n_rows, n_columns)).round()
        * (rng.random(n_columns) < 0.7)
    )
    model, y = problem(loss)[0], np.arange(n_rows) % 2 * 2.0 - 1
    model.fit(sparse.csr_array(X) if make_sparse else X, y)
    assert model.result_.fun == pytest.approx(objective(plane_of(model), model, X, y), abs=1e-9)
    assert model.result_.fun <= 1.002 * objective(np.zeros(n_columns + 1), model, X, y)


@pytest.mark.parametrize("n_rows", [3, 6, 9, 40, 300])
@pytest.mark.parametrize("loss", ["hinge", "epsilon_insensitive"])
def test_a_plane_through_every_row_is_found_without_drifting(loss, n_rows):
    X = 1e6 * np.random.default_rng(n_rows).normal(size=(n_rows, 3 * n_rows))
    model, y = problem(loss)[0], np.arange(n_rows) % 2 * 2.0 - 1
    assert model.fit(X, y).result_.fun < 1e-6
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y, rcond=1e-9)[0]
    assert np.linalg.norm(model.coef_) < 20 * np.linalg.norm(shortest)


@pytest.mark.parametrize("loss", ["hinge", "log_loss", "squared_error"])
def test_a_wide_sparse_table_reaches_the_optimum(loss):
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(rng.random((500, 1500)) * (rng.random((500, 1500)) < 0.02) / 2)
    y = np.sign(X @ rng.normal(size=1500))
    model = problem(loss)[0].fit(X, y)
    assert model.result_.success
    assert model.n_iter_ < 150
    value, slope = LOSSES[loss]

    def with_gradient(plane):
        predictions, penalty = X @ plane[:-1] + plane[-1], model.alpha * plane[:-1]
        slopes = slope(predictions, y) / len(y)
        gradient = np.append(X.T @ slopes + penalty, slopes.sum())
        return value(predictions, y).mean() + penalty @ plane[:-1] / 2, gradient

    if loss == "hinge":
        best = plane_of(svm.SVC(kernel="linear", C=20, tol=1e-8).fit(X.toarray(), y))
    else:
        best = optimize.minimize(
            with_gradient, np.zeros(1501), jac=True, method="L-BFGS-B", tol=1e-12
        ).x
    assert model.result_.fun == pytest.approx(with_gradient(best)[0], rel=0.002)


@pytest.mark.parametrize("kind", [SGDRegressor, SGDClassifier])
def test_sparsify_and_densify_change_no_prediction(kind):
    rows = np.random.default_rng(0).normal(size=(300, 9))
    labels = (rows[:, 0] > 0) * 1
    model = kind(penalty="l1", alpha=0.05, random_state=0).fit(rows, labels)
    coefficients, predictions = model.coef_, model.predict(rows)
    assert model.sparsify().coef_.nnz < 9
    assert_array_equal(model.predict(rows), predictions)
    assert_array_equal(model.densify().coef_, coefficients, strict=True)
    assert model.sparsify().partial_fit(rows, labels).coef_.shape == coefficients.shape


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_a_wild_cell_does_not_hide_its_column(loss, layout):
    rows = np.random.default_rng(0).normal(size=(5000, 5))
    labels = (rows[:, 0] + 0.3 * rows[:, 1] + 0.3 * np.sin(np.arange(5000)) > 0) * 1
    clean = SGDClassifier(loss, random_state=0).fit(rows, labels)
    rows[labels.argmax(), 0] = 999_999
    model = SGDClassifier(loss, random_state=0).fit(layout(rows), labels)
    assert model.result_.success
    assert model.result_.fun < 1.005 * clean.result_.fun
    rows[labels.argmax(), 0] = -999_999  # Now the optimum does give the column up.
    assert abs(model.fit(layout(rows), labels).coef_[0, 0]) < 1e-3


@pytest.mark.parametrize("size", [1, 32, 1000])
@pytest.mark.parametrize("cells", [[5], [6], slice(9, None, 97)])
def test_wild_cells_do_not_hide_their_column_from_a_stream(cells, size):
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    labels = rows[:, 0] + 0.3 * rows[:, 1] > 0
    labels[5:7], labels[9::97] = (True, False), True
    spoiled, model = rows.copy(), SGDClassifier(random_state=0)
    spoiled[cells, 0] = 999_999
    for first in range(0, len(rows), size):
        batch = slice(first, first + size)
        model.partial_fit(spoiled[batch], labels[batch], classes=[False, True])
    assert model.score(rows, labels) > 0.9


def test_a_stream_of_single_rows_follows_a_true_change_of_scale():
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    rows[:100, 0] *= 1e-6
    labels, model = rows.sum(axis=1) > 0, SGDClassifier(random_state=0)
    for row, label in zip(rows, labels, strict=True):
        model.partial_fit([row], [label], classes=[False, True])
    assert model.score(rows, labels) > 0.93


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_columns", [10, 300])
def test_a_loop_of_short_warm_starts_reaches_an_optimum_at_corners(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, n_columns))
    y = X[:, 0] + 0.5 * rng.normal(size=200) > 0
    best = SGDClassifier("hinge", alpha=0.01, random_state=0).fit(X, y).result_
    model = SGDClassifier("hinge", alpha=0.01, warm_start=True, max_iter=2, random_state=0)
    values = [model.fit(X, y).result_.fun for _ in range(60)]
    assert (np.diff(values) <= 1e-12).all()
    assert values[-1] == pytest.approx(best.fun, rel=model.tol)
