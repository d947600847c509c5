import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import reference
from mlopt import LogisticRegression


def classes(n_rows, n_columns, n_classes, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    scores = X @ rng.normal(size=(n_columns, n_classes)) / np.sqrt(n_columns * density)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def objective(model, X, y, alpha=1.0, l1_ratio=0.0, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    scores = X @ model.coef_.T + model.intercept_
    scores = np.c_[0 * scores, scores] if scores.shape[1] == 1 else scores
    losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    w = model.coef_.ravel()
    return (weights @ losses + alpha * (l1_ratio * abs(w).sum() + (1 - l1_ratio) * w @ w / 2)) / (
        weights.sum()
    )


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.float32])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_optimum_and_the_probabilities_are_scikit_learns(n_classes, l1_ratio, form):
    X, y = classes(301, 7, n_classes, 0.6)
    X, weights = X.astype(np.float32).astype(float), np.arange(301) % 3
    options = {"alpha": 4, "l1_ratio": l1_ratio, "tol": 1e-12}
    model = LogisticRegression(**options).fit(form(X), y, weights)
    solver = "newton-cd-gram" if l1_ratio else "newton-cholesky"
    theirs = linear_model.LogisticRegression(solver=solver, **options).fit(X, y, weights)
    assert model.result_.fun == pytest.approx(objective(model, X, y, 4, l1_ratio, weights), 1e-13)
    assert_allclose(model.coef_, theirs.coef_, atol=1e-5)
    assert_array_equal(model.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(model.predict_proba(form(X)), theirs.predict_proba(X), atol=1e-5)
    assert_allclose(model.predict_log_proba(form(X)), np.log(model.predict_proba(X)), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("shape", "l1_ratio", "method"),
    [
        ((600, 4000, 0.01), 0, "Newton with conjugate gradients"),
        ((80, 3500, 1), 0, "Newton with conjugate gradients"),
        ((2500, 4000, 0.01), 0.9, "proximal Newton with coordinate descent"),
        ((20_000, 12, 1), 0, "Newton with Cholesky"),
        ((20_000, 12, 1), 1, "proximal Newton with active sets"),
    ],
)
def test_every_route_meets_the_optimality_conditions(shape, l1_ratio, method, n_classes):
    X, y = classes(*shape[:2], n_classes, shape[2])
    X = sparse.csr_array(X) if shape[2] < 1 else X
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-11).fit(X, y)
    assert (model.result_.success, model.result_.method) == (True, method)
    misses = (model.predict_proba(X) - np.eye(n_classes)[y])[:, -len(model.coef_) :]
    slopes = (X.T @ misses).T + (1 - l1_ratio) * model.coef_
    used = model.coef_ != 0
    assert_allclose(slopes[used], -l1_ratio * np.sign(model.coef_[used]), atol=1e-3)
    assert (abs(slopes[~used]) <= l1_ratio + 1e-3).all()
    assert_allclose(misses.sum(axis=0), 0, atol=1e-3)


@pytest.mark.usefixtures("each_level")
def test_standardised_dummies_are_read_as_sparse_with_the_same_result():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(count)[rng.integers(count, size=1100)] for count in (20, 25)])
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), rng.integers(2, size=1100)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    model = LogisticRegression(tol=1e-12).fit(X, y)
    assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=1e-6)
    X[700, 30] = np.nan
    with pytest.raises(ValueError, match="NaN at row 700, column 30"):
        model.fit(X, y)


@pytest.mark.parametrize("name", ["adult", "musk2", "spambase", "shuttle"])
def test_raw_public_sets_need_no_scaling(name):
    data = reference.public_data("classification", name)
    assert LogisticRegression().fit(data["X"], data["y"]).result_.success


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("part", [False, True])
def test_separable_classes_have_no_unpenalised_optimum(n_classes, part):
    X, y = classes(200, 3, n_classes)
    if part:  # A rare category that only one class has.
        X = np.c_[X, (y == 1) & (np.arange(200) < 20)]
    else:
        y = np.argsort(np.argsort(X[:, 0])) * n_classes // 200
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(alpha=0).fit(X, y)
    assert (model.result_.status, model.result_.success) == ("separable", False)
    assert part or model.score(X, y) == 1
    assert LogisticRegression().fit(X, y).result_.success


@pytest.mark.parametrize("seed", range(4))
def test_a_category_that_one_class_of_three_lacks_is_separable(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, 300)
    X = np.c_[rng.normal(size=(300, 3)), (rng.random(300) < 0.3) & (y != 0)]
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(alpha=0).fit(X, y)


@pytest.mark.parametrize("name", ["sonar", "glass"])
def test_separable_public_sets(name):
    data = reference.public_data("classification", name)
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(alpha=0).fit(data["X"], data["y"])


def test_a_class_of_no_weight_and_columns_that_underflow_are_refused():
    X, y = classes(200, 3, 3)
    with pytest.raises(ValueError, match=r"class_weight is 0 for \[1\]"):
        LogisticRegression(class_weight={1: 0}).fit(X, y)
    with pytest.raises(ValueError, match="underflow"):
        LogisticRegression(alpha=0).fit(1e-200 * X, y)


def test_a_wild_cell_is_not_taken_for_separation_or_for_convergence():
    X, y = classes(2000, 3, 2)
    clean = LogisticRegression(alpha=0).fit(X, y)
    X[y.argmax(), 0] = 1e7 * np.sign(clean.coef_[0, 0])
    assert_allclose(LogisticRegression(alpha=0).fit(X, y).coef_, clean.coef_, atol=0.01)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 5}])
def test_class_weights_are_scikit_learns(n_classes, class_weight):
    X, y = classes(300, 4, n_classes)
    ours, theirs = (
        kind(class_weight=class_weight, tol=1e-10).fit(X, y)
        for kind in (LogisticRegression, linear_model.LogisticRegression)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"C": 0.25}, {"alpha": 4}),
        ({"C": np.inf}, {"alpha": 0}),
        ({"penalty": None}, {"alpha": 0}),
        ({"penalty": "l1", "solver": "saga"}, {"l1_ratio": 1}),
    ],
)
def test_the_older_parameters_mean_the_same(older, newer):
    X, y = classes(200, 4, 2)
    assert_array_equal(*(LogisticRegression(**one).fit(X, y).coef_ for one in (older, newer)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_warm_starts_callbacks_and_limits(n_classes):
    X, y = classes(400, 5, n_classes)
    model = LogisticRegression(warm_start=True, callback=lambda step: step.n_iter == 1)
    assert (model.fit(X, y).result_.status, model.n_iter_[0]) == ("stopped", 1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(max_iter=1).fit(X, y)
    assert model.set_params(callback=None).fit(X, y).result_.success
    assert (np.diff(model.result_.history) <= 1e-15).all()
    assert model.fit(X, y).n_iter_[0] == 0


@pytest.mark.parametrize("n_classes", [2, 4])
def test_threads_and_layouts_give_the_same_bits(n_classes):
    X, y = classes(30_005, 19, n_classes)
    with threadpoolctl.threadpool_limits(1):
        alone = LogisticRegression().fit(X, y).coef_
    assert_array_equal(LogisticRegression().fit(np.asfortranarray(X), y).coef_, alone)
