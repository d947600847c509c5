import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm

from mlopt import LinearSVC, SGDClassifier


def classes(n_rows, n_columns, density=1.0, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    X /= np.sqrt(n_columns * density)
    scores = 2 * X @ rng.normal(size=(n_columns, n_classes))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def objective(model, X, y, loss="hinge", penalty="l2"):
    w = model.coef_[0]
    losses = np.maximum(1 - (2 * y - 1) * (X @ w + model.intercept_), 0)
    return (w @ w / 2 if penalty == "l2" else abs(w).sum()) + np.sum(
        losses ** (1 + (loss != "hinge"))
    )


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("loss", "penalty"), [("hinge", "l2"), ("squared_hinge", "l2"), ("squared_hinge", "l1")]
)
@pytest.mark.parametrize("shape", [(203, 3, 1), (400, 41, 0.3), (150, 400, 0.05)])
def test_the_optimum_matches_liblinear_without_an_intercept(shape, loss, penalty, form):
    X, y = classes(*shape)
    options = {"loss": loss, "penalty": penalty, "fit_intercept": False, "tol": 1e-9}
    model = LinearSVC(**options).fit(form(X), y)
    theirs = svm.LinearSVC(max_iter=10**6, random_state=0, **options).fit(X, y)
    assert model.result_.fun == pytest.approx(objective(model, X, y, loss, penalty), rel=1e-12)
    assert model.result_.fun == pytest.approx(objective(theirs, X, y, loss, penalty), rel=1e-7)


@pytest.mark.parametrize("shape", [(203, 3, 1), (150, 400, 0.05)])
def test_the_intercept_is_free_as_in_libsvm(shape):
    X, y = classes(*shape)
    best = objective(svm.SVC(kernel="linear", tol=1e-8).fit(X, y), X, y)
    for rows in (sparse.csr_array(X), X + 1000):
        assert LinearSVC(loss="hinge").fit(rows, y).result_.fun == pytest.approx(best, rel=2e-6)


def test_the_hinge_with_an_l1_penalty_is_a_linear_program():
    X, y = classes(150, 30)
    signed = (2 * y - 1)[:, None] * np.c_[X, -X, np.ones(150), -np.ones(150)]
    costs = np.r_[np.ones(60), 0, 0, np.ones(150)]
    best = optimize.linprog(costs, -np.c_[signed, np.eye(150)], -np.ones(150))
    model = LinearSVC("l1", "hinge", tol=1e-9).fit(X, y)
    assert model.result_.fun == pytest.approx(best.fun, rel=1e-8)
    assert_array_equal(model.coef_[0] == 0, best.x[:30] == best.x[30:60])


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 7}])
def test_each_class_is_fitted_against_the_rest_as_in_liblinear(class_weight):
    X, y = classes(500, 6, n_classes=4)
    options = {"class_weight": class_weight, "fit_intercept": False, "tol": 1e-10}
    model, theirs = LinearSVC(**options).fit(X, y), svm.LinearSVC(**options).fit(X, y)
    assert_allclose(model.coef_, theirs.coef_, atol=1e-5)
    assert model.result_.history[-1] == pytest.approx(model.result_.fun)
    with threadpoolctl.threadpool_limits(1):
        assert_array_equal(LinearSVC(**options).fit(X, y).coef_, model.coef_)
    watched = LinearSVC(callback=lambda step: False, **options).fit(X, y)
    assert_array_equal(watched.coef_, model.coef_)


@pytest.mark.parametrize("kind", [LinearSVC, SGDClassifier])
def test_a_hinge_fit_that_is_constant_warns(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 2))
    y = np.where(rng.random(1000) < 0.05 + 0.25 * X[:, 0], "rare", "usual")
    with pytest.warns(UserWarning, match=r"same score for \['usual'\]"):
        kind(loss="hinge").fit(X, y)
    assert kind().fit(X, y).coef_[0, 0] < -0.2


def test_crammer_and_singers_method_is_refused():
    with pytest.raises(ValueError, match=r"crammer_singer.*not supported"):
        LinearSVC(multi_class="crammer_singer").fit(*classes(20, 2))
