import pickle

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import datasets
from sklearn.base import clone

from mlopt import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": special.expit,
}
rng = np.random.default_rng(0)
X = rng.normal(size=(130, 4)) * (rng.random((130, 4)) < [0.2, 0.5, 1, 1]) + [0, 0, 0, 2]
WEIGHTS = 1 + np.arange(130) % 3
TARGETS = {
    "numbers": np.c_[np.sin(X[:, 2]), X[:, 1] * X[:, 3]],
    "two classes": (X[:, 2] > 0).astype(int),
    "classes": np.argmax(X[:, :3], axis=1),
    "labels": (X[:, 1:3] > 0).astype(int),
}


def network(kind, **options):
    options = {"hidden_layer_sizes": (9, 3), "random_state": 0} | options
    return (MLPRegressor if kind == "numbers" else MLPClassifier)(**options)


def flat(model):
    return np.concatenate(
        [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)], axis=None
    )


def forward(model, parameters, rows):
    """The last layer's sums, and the weights' squared norm."""
    squares = 0
    for number, like in enumerate(model.coefs_):
        used = like.size + like.shape[1]
        layer, parameters = parameters[:used].reshape(-1, like.shape[1]), parameters[used:]
        rows = (ACTIVATIONS[model.activation](rows) if number else rows) @ layer[:-1] + layer[-1]
        squares += np.sum(layer[:-1] ** 2)
    return rows, squares


def objective(model, parameters, kind, rows):
    sums, squares = forward(model, parameters, X[rows])
    y = TARGETS[kind][rows]
    if kind == "numbers":
        losses = np.sum((sums - y) ** 2, axis=1) / 2
    elif kind == "classes":
        losses = -special.log_softmax(sums, axis=1)[np.arange(len(y)), y]
    else:
        losses = np.logaddexp(0, -sums * (2 * y.reshape(sums.shape) - 1)).sum(axis=1)
    return (losses @ WEIGHTS[rows] / WEIGHTS.mean() + model.alpha * squares / 2) / len(y)


def differences(model, parameters, kind, rows):
    steps = 1e-7 * np.eye(len(parameters))
    return (
        np.array(
            [
                objective(model, parameters + h, kind, rows)
                - objective(model, parameters - h, kind, rows)
                for h in steps
            ]
        )
        / 2e-7
    )


def started(kind, **options):
    """A network that has not moved from its start, and goes on with a new optimiser."""
    model = network(kind, alpha=2, shuffle=False, max_iter=1, learning_rate_init=1e-30, **options)
    return model.fit(X, TARGETS[kind], WEIGHTS).set_params(warm_start=True)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_backpropagation_matches_finite_differences(activation, kind, form):
    model = started(kind, activation=activation, solver="sgd", momentum=0, rescale=False)
    before = flat(model)
    model.set_params(learning_rate_init=1).fit(form(X), TARGETS[kind], WEIGHTS)
    assert_allclose(before - flat(model), differences(model, before, kind, slice(None)), atol=2e-6)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rescaling_leaves_the_objective(kind, form):
    model = started(kind).fit(form(X), TARGETS[kind], WEIGHTS)
    assert model.loss_ == pytest.approx(objective(model, flat(model), kind, slice(None)), rel=1e-6)


@pytest.mark.parametrize(("solver", "nesterov"), [("adam", True), ("sgd", True), ("sgd", False)])
@pytest.mark.parametrize("kind", ["numbers", "classes"])
def test_one_epoch_matches_numpy(solver, nesterov, kind):
    model = started(
        kind,
        activation="tanh",
        solver=solver,
        nesterovs_momentum=nesterov,
        batch_size=60,
        rescale=False,
    )
    parameters, first, second = flat(model), 0, 0
    for step, rows in enumerate(np.split(np.arange(130), [60, 120]), 1):
        gradient = differences(model, parameters, kind, rows)
        if solver == "adam":
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            rate = 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            parameters = parameters - rate * first / (np.sqrt(second) + 1e-8)
        else:
            first = 0.9 * first - 0.01 * gradient
            parameters = parameters + (0.9 * first - 0.01 * gradient if nesterov else first)
    model.set_params(learning_rate_init=0.01).fit(X, TARGETS[kind], WEIGHTS)
    assert_allclose(flat(model), parameters, atol=2e-6)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), 17, (50, 5, 8)])
def test_predictions_match_numpy(activation, hidden):
    options = {"activation": activation, "hidden_layer_sizes": hidden, "max_iter": 3}
    for kind, link in [
        ("numbers", np.asarray),
        ("labels", special.expit),
        ("classes", lambda x: special.softmax(x, axis=1)),
    ]:
        model = network(kind, **options).fit(X, TARGETS[kind])
        predict = getattr(model, "predict_proba", model.predict)
        for form in (np.asfortranarray, sparse.csr_array):
            assert_allclose(predict(form(X)), link(forward(model, flat(model), X)[0]), atol=1e-13)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_500_partial_fits_learn_as_one_fit_does(solver):
    options = {
        "solver": solver,
        "activation": "tanh",
        "max_iter": 500,
        "n_iter_no_change": 500,
        "batch_size": 50,
    }
    whole, model = (
        network("numbers", **options).fit(X, TARGETS["numbers"]),
        network("numbers", **options),
    )
    for call in range(500):
        model.partial_fit(X, TARGETS["numbers"])
        model = pickle.loads(pickle.dumps(model)) if call == 250 else model
    assert_allclose(model.loss_curve_, whole.loss_curve_, rtol=1e-4)
    assert_allclose(flat(model), flat(whole), atol=1e-4)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_raw_units_need_no_scaling(solver):
    rows = np.random.default_rng(0).uniform(size=(3000, 2))
    y = 1e6 + 1e4 * (np.sin(4 * rows[:, 0]) + rows[:, 1])
    raw = rows * [5000, 0.01] + 1e5
    assert MLPRegressor(solver=solver, random_state=0).fit(raw, y).score(raw, y) > 0.95


def test_a_tiny_first_batch_does_no_harm():
    rows, y = datasets.load_digits(return_X_y=True)
    model = MLPClassifier(random_state=0).partial_fit(rows[:2], y[:2], classes=range(10))
    for _ in range(30):
        model.partial_fit(rows[::2], y[::2])
    assert model.score(rows[1::2], y[1::2]) > 0.92


@pytest.mark.parametrize("kind", TARGETS)
def test_early_stopping_keeps_the_best_weights(kind):
    model = network(
        kind, early_stopping=True, learning_rate_init=0.05, validation_fraction=0.3, tol=0.003
    )
    scores = model.fit(X, TARGETS[kind]).validation_scores_
    assert len(scores) == model.n_iter_ < 200
    last_best = len(scores) - int(np.argmax(scores[::-1]))
    assert_array_equal(
        flat(clone(model).set_params(max_iter=last_best).fit(X, TARGETS[kind])), flat(model)
    )


def test_threads_give_the_same_bits():
    rows, y = datasets.load_digits(return_X_y=True)
    model = MLPClassifier((120, 60), max_iter=2, random_state=0)
    with threadpoolctl.threadpool_limits(1):
        alone = flat(model.fit(rows, y))
    assert_array_equal(flat(model.fit(rows, y)), alone)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "sgd", "learning_rate_init": 1e6}, "diverged"),
        ({"hidden_layer_sizes": (0,)}, "hidden_layer_sizes must"),
        ({"loss": "poisson"}, "not supported"),
        ({"warm_start": True, "hidden_layer_sizes": 4}, "has layers of sizes"),
    ],
)
def test_a_failed_fit_leaves_the_model(options, message):
    model = network("numbers", max_iter=20).fit(X, TARGETS["numbers"])
    before = flat(model)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X, TARGETS["numbers"])
    assert_array_equal(flat(model), before)


def spoiled(cells, value):
    rows = np.random.default_rng(0).normal(size=(4000, 5))
    wild = rows.copy()
    wild[cells, 0] = value
    return rows, wild, 3 * rows[:, 0] + rows[:, 1]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cells", [[5], slice(9, None, 97)])
def test_wild_cells_do_not_hide_their_column(cells, layout):
    rows, wild, targets = spoiled(cells, 999_999)
    model = MLPClassifier(random_state=0).fit(layout(wild), targets > 0)
    assert model.score(rows, targets > 0) > 0.95
    assert MLPRegressor(random_state=0).fit(layout(wild), targets).score(rows, targets) > 0.6
    model = MLPClassifier(random_state=0)
    for first in range(0, len(rows), 25):
        batch = slice(first, first + 25)
        model.partial_fit(layout(wild[batch]), targets[batch] > 0, classes=[False, True])
    assert model.score(rows, targets > 0) > 0.9


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_cell_too_wild_for_float32_costs_only_its_column(solver):
    rows, wild, targets = spoiled([5], 1e30)
    model = MLPRegressor(solver=solver, random_state=0, max_iter=30).fit(wild, targets)
    assert model.score(rows, targets) > 0.08  # The other columns explain a tenth.
