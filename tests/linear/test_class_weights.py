"""Beyond two classes, a class's weight counts only in its own plane, as in scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model, svm

from mlopt import SGDClassifier

RNG = np.random.default_rng(0)
Y = RNG.choice(3, 600, p=[0.8, 0.15, 0.05])
X = RNG.normal(size=(600, 4)) + np.eye(4)[Y]
WEIGHTS = ["balanced", {0: 0.2, 2: 30}, dict.fromkeys(range(3), 200)]


def planes_of(model):
    return np.c_[model.coef_, model.intercept_]


def objectives(planes, loss, class_weight, sample_weight):
    """Each plane's objective, and the weights of the rows in it."""
    totals = np.bincount(Y, sample_weight)
    if class_weight == "balanced":
        class_weight = dict(enumerate(totals.mean() / totals))
    for label, plane in enumerate(planes):
        weights = np.where(label == Y, class_weight.get(label, 1), 1) * sample_weight / totals.sum()
        margins = np.where(label == Y, 1, -1) * (X @ plane[:-1] + plane[-1])
        losses = np.logaddexp(0, -margins) if loss == "log_loss" else np.maximum(1 - margins, 0)
        yield weights @ losses + 0.01 * plane[:-1] @ plane[:-1] / 2, weights


def optimum(loss, class_weight, sample_weight):
    solver = linear_model.LogisticRegression(alpha=0.01, tol=1e-10)
    if loss == "hinge":
        solver = svm.SVC(C=100, kernel="linear", tol=1e-5)
    problems = objectives(np.zeros((3, 5)), loss, class_weight, sample_weight)
    planes = [
        planes_of(solver.fit(X, label == Y, weights))[0]
        for label, (_, weights) in enumerate(problems)
    ]
    return sum(value for value, _ in objectives(planes, loss, class_weight, sample_weight))


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("class_weight", [*WEIGHTS, {1: 0}])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_named_schedules_take_scikit_learns_steps(loss, class_weight):
    options = {"learning_rate": "invscaling", "shuffle": False, "max_iter": 2, "tol": None}
    ours, theirs = (
        kind(loss, class_weight=class_weight, eta0=0.002, **options).fit(X, Y)
        for kind in (SGDClassifier, linear_model.SGDClassifier)
    )
    assert_allclose(planes_of(ours), planes_of(theirs), atol=1e-9)
    if class_weight != "balanced":
        for model in (ours, theirs):  # A batch that lacks the last class.
            model.partial_fit(X[Y < 2], Y[Y < 2])
        assert_allclose(planes_of(ours), planes_of(theirs), atol=1e-9)


@pytest.mark.filterwarnings("ignore:The hinge loss's optimum")
@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_weight", WEIGHTS)
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_default_steps_reach_the_weighted_optimum(loss, class_weight, form):
    weights = 1.0 + np.arange(600) % 3
    model = SGDClassifier(loss, alpha=0.01, class_weight=class_weight, random_state=0)
    model.fit(form(X), Y, sample_weight=weights)
    found = sum(value for value, _ in objectives(planes_of(model), loss, class_weight, weights))
    assert model.result_.success
    assert model.result_.fun == pytest.approx(found, rel=1e-10)
    assert found <= 1.001 * optimum(loss, class_weight, weights)


@pytest.mark.parametrize("class_weight", WEIGHTS[1:])
def test_a_stream_learns_each_plane_as_well_as_a_stream_of_two_classes(class_weight):
    def streamed(y, weights, **options):
        model = SGDClassifier("log_loss", random_state=0, **options)
        for rows in np.tile(np.arange(600).reshape(-1, 20), (5, 1)):
            model.partial_fit(X[rows], y[rows], np.unique(y), weights[rows])
        return planes_of(model)

    problem = "log_loss", class_weight, np.ones(600)
    together = streamed(Y, np.ones(600), alpha=0.01, class_weight=class_weight)
    apart = [
        streamed(label == Y, weights, alpha=0.01 / weights.sum())[0]
        for label, (_, weights) in enumerate(objectives(together, *problem))
    ]
    found, expected = (
        sum(value for value, _ in objectives(planes, *problem)) for planes in (together, apart)
    )
    assert found <= 1.01 * expected


def test_the_plane_of_a_class_of_weight_zero_claims_no_row():
    model = SGDClassifier(class_weight={0: 0}, random_state=0).fit(X, Y)
    assert model.result_.success
    assert (model.decision_function(X)[:, 0] < 0).all()
