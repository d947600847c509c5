"""Fitted attributes that users set, reshape or copy from scikit-learn."""

import copy
import dataclasses
import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model, neural_network, svm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import estimators
import mlopt
from estimators import fitted, targets

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 5))
SLOPES = np.array([1.0, -2, 3, 0.5, -1])
Y = X @ SLOPES + 4
SCORES = RNG.normal(size=(5, 4))
MODEL = ("coef_", "intercept_", "coefs_", "intercepts_", "classes_", "cluster_centers_")


def labels(n_classes):
    return np.array(list("abcd"))[(X @ SCORES[:, :n_classes]).argmax(axis=1)]


def with_model_of(source, estimator, convert=copy.deepcopy):
    for name in filter(vars(source).__contains__, MODEL):
        setattr(estimator, name, convert(getattr(source, name)))
    return estimator


def as_lists(value):
    return [one.tolist() for one in value] if isinstance(value, list) else np.array(value).tolist()


@pytest.mark.parametrize("convert", [copy.deepcopy, as_lists])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    "estimator",
    [one for one in estimators.EVERY if type(one) is not mlopt.SVR],
    ids=estimators.name,
)
def test_the_public_attributes_are_the_whole_model(estimator, form, convert):
    y = targets(estimator, X)
    model = fitted(estimator, X, y)
    by_hand = with_model_of(model, clone(estimator), convert)
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(model, method):
            assert_allclose(getattr(by_hand, method)(form(X)), getattr(model, method)(X), atol=1e-9)
    assert by_hand.score(X, y) == model.score(X, y)
    with pytest.raises(ValueError, match=r"coefs?_|cluster_centers_"):
        by_hand.predict(form(X[:, :4]))


@pytest.mark.parametrize(
    ("theirs", "y"),
    [
        (linear_model.LinearRegression(), np.c_[Y, -Y]),
        (linear_model.Ridge(fit_intercept=False), Y),
        (linear_model.SGDRegressor(random_state=0), Y),
        (linear_model.SGDClassifier(random_state=0), labels(2)),
        (linear_model.SGDClassifier("log_loss", random_state=0), labels(4)),
        (svm.LinearSVR(random_state=0), Y),
        (neural_network.MLPRegressor(**estimators.NETWORK), np.c_[Y, -Y]),
        (neural_network.MLPClassifier(**estimators.NETWORK), labels(2)),
        (neural_network.MLPClassifier(**estimators.NETWORK), labels(3)),
    ],
)
def test_a_model_copied_from_scikit_learn_predicts_the_same(theirs, y):
    ours = with_model_of(theirs.fit(X, y), getattr(mlopt, type(theirs).__name__)())
    if is_classifier(theirs):
        assert_array_equal(ours.predict(X), theirs.predict(X))
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)


def test_a_missing_attribute_is_named():
    model = mlopt.SGDClassifier()
    for name, value in [("coef_", np.ones((1, 5))), ("intercept_", 0), ("classes_", [0, 1])]:
        with pytest.raises(NotFittedError, match=name):
            model.predict(X)
        setattr(model, name, value)
    assert_array_equal(model.predict(X), X.sum(axis=1) > 0)


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize("fitted_before", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_sgd_takes_scikit_learns_steps_from_given_planes(
    n_classes, fit_intercept, fitted_before, method
):
    name, y = ("SGDClassifier", labels(n_classes)) if n_classes else ("SGDRegressor", Y)
    options = {"learning_rate": "invscaling", "shuffle": False, "max_iter": 2, "tol": None}
    shape = {0: (5,), 2: (1, 5), 4: (4, 5)}[n_classes]
    found = []
    for home in (mlopt, linear_model):
        model = getattr(home, name)(warm_start=True, fit_intercept=fit_intercept, **options)
        if fitted_before:  # For four classes, with one of them still to be added.
            model.fit(X, labels(3) if n_classes == 4 else y)
        model.coef_ = np.random.default_rng(1).normal(size=shape)
        model.intercept_, model.t_ = np.full(model.coef_.size // 5, 0.5), 77.0
        if n_classes:
            model.classes_ = np.unique(y)
        getattr(model, method)(X, y)
        found.append(np.r_[model.coef_.ravel(), model.intercept_, model.t_])
    assert_allclose(*found, atol=1e-10)


def test_sgd_trains_around_an_intercept_that_is_given_and_not_fitted():
    model = mlopt.SGDRegressor(fit_intercept=False, alpha=0, tol=1e-8, random_state=0)
    model.fit(X + 1, Y + SLOPES.sum(), intercept_init=4)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[SLOPES, 4], atol=1e-4)


@pytest.mark.parametrize("size", [1, 2, 40])
@pytest.mark.parametrize("primed", [False, True])
def test_a_stream_keeps_good_coefficients_through_its_first_small_batches(primed, size):
    model = mlopt.SGDRegressor(random_state=0)
    if primed:
        model.partial_fit(X[-1:], Y[-1:])
    model.coef_, model.intercept_ = SLOPES, [4]
    for first in range(0, 6 * size, size):
        model.partial_fit(X[first : first + size], Y[first : first + size])
        assert_allclose(model.coef_, SLOPES, atol=0.02)


@functools.cache
def good_network():
    return mlopt.MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", random_state=0).fit(X, Y)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("size", [1, 2, 120])
@pytest.mark.parametrize("primed", [False, True])
def test_a_stream_keeps_a_good_network_through_its_first_small_batches(primed, size, solver):
    model = mlopt.MLPRegressor(hidden_layer_sizes=(8,), solver=solver, random_state=0)
    if primed:
        model.partial_fit(X[-1:], Y[-1:])
    model = with_model_of(good_network(), model)
    rows = np.vstack([X[0] + 1e-3 * X[1:3], X])  # The first two differ little, by chance.
    for first in range(0, 6 * size, size)[: len(rows) // size]:
        batch = rows[first : first + size]
        assert model.partial_fit(batch, batch @ SLOPES + 4).score(X, Y) > 0.99


@pytest.mark.parametrize("kind", ["MLPRegressor", "MLPClassifier"])
def test_a_network_takes_scikit_learns_steps_from_given_weights(kind):
    y = Y if kind == "MLPRegressor" else labels(3)
    options = {"hidden_layer_sizes": (7, 4), "shuffle": False, "batch_size": 50}
    theirs = getattr(neural_network, kind)(max_iter=3, random_state=0, **options).fit(X, y)
    ours = with_model_of(theirs, getattr(mlopt, kind)(rescale=False, **options))
    for model in (ours, theirs):
        model.set_params(warm_start=True, max_iter=2).fit(X, y)
    for found, expected in zip(ours.coefs_, theirs.coefs_, strict=True):
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("sizes", [(5, 300, 1), (5, 3, 1), (5, 8, 4, 1), (5, 1), (7, 8, 2)])
def test_a_reshaped_network_trains_on_as_if_it_were_new(sizes, solver):
    reshaped = mlopt.MLPRegressor(solver=solver, **estimators.NETWORK).fit(X, Y)
    rows, y = X[:, np.arange(sizes[0]) % 5], np.tile(Y[:, None], sizes[-1])
    source = mlopt.MLPRegressor(hidden_layer_sizes=sizes[1:-1], max_iter=1, random_state=1)
    source.fit(rows, y)
    new = clone(reshaped)
    reshaped.n_features_in_ = sizes[0]
    for model in (reshaped, new):
        with_model_of(source, model).set_params(hidden_layer_sizes=sizes[1:-1]).partial_fit(rows, y)
    assert_allclose(reshaped.predict(rows), new.predict(rows), atol=1e-5)


def test_sgd_trains_on_with_a_column_added_by_hand():
    model = mlopt.SGDRegressor(random_state=0).partial_fit(X[:, :4], Y)
    model.coef_, model.n_features_in_ = np.r_[model.coef_, 0], 5
    for _ in range(8):
        model.partial_fit(X, Y)
    assert_allclose(model.coef_, SLOPES, atol=0.01)


def test_classes_keep_the_order_that_they_were_given_in():
    model = mlopt.SGDClassifier(random_state=0)
    model.classes_, model.coef_ = ["c", "b", "a"], 9 * SCORES.T[2::-1]
    assert model.partial_fit(X, labels(3)).score(X, labels(3)) > 0.9
    assert list(model.classes_) == ["c", "b", "a"]


def test_a_stream_of_clusters_starts_from_given_centres():
    model = mlopt.MiniBatchKMeans(2, reassignment_ratio=0)
    model.cluster_centers_ = [[1, 0, 0, 0, 0], [-1, 0, 0, 0, 0]]
    expected = [X[X[:, 0] > 0].mean(axis=0), X[X[:, 0] < 0].mean(axis=0)]
    assert_allclose(model.partial_fit(X).cluster_centers_, expected, atol=1e-12)


def test_svr_predicts_from_pruned_support_vectors():
    model = mlopt.SVR(gamma=0.1).fit(X, Y)
    vectors, amounts = model.support_vectors_[:9], model.dual_coef_[0, :9]
    model.support_vectors_, model.dual_coef_, model.intercept_ = vectors.tolist(), [amounts], 2
    expected = np.exp(-0.1 * np.square(X[:, None] - vectors).sum(axis=2)) @ amounts + 2
    assert_allclose(model.predict(X), expected, rtol=1e-10)


def test_sparse_structure_is_checked_before_scipy_follows_it():
    columns = sparse.csc_array(X)
    columns.indptr[2] = 10**8
    model = mlopt.SGDRegressor().fit(X, Y)
    with pytest.raises(ValueError, match="X is a sparse matrix whose indices"):
        model.predict(columns)
    machine = mlopt.SVR().fit(sparse.csr_array(X), Y)
    for one, name in [(model.sparsify(), "coef_"), (machine, "support_vectors_")]:
        getattr(one, name).indices[0] = 10**8
        with pytest.raises(ValueError, match=f"{name} is a sparse matrix whose indices"):
            one.predict(X)


def misshapen(array):
    array = np.asarray(array)
    yield from (None, "text", [], np.full(array.shape, "1"), np.zeros((*array.shape, 0)))
    yield from (np.full(array.shape, np.nan), np.full(array.shape, np.inf), np.ones((3, 2, 7)))
    if array.ndim:
        yield from (array[1:], array[..., 1:], np.repeat(array, 300, 0), np.repeat(array, 300, -1))
        yield array.T


def spoiled_versions(value):
    """Copies with one array spoiled, however deep it lies."""
    if isinstance(value, np.ndarray | float) and np.asarray(value).dtype.kind in "if":
        yield from misshapen(value)
    elif isinstance(value, dict):
        for key in value:
            yield from (value | {key: one} for one in spoiled_versions(value[key]))
    elif dataclasses.is_dataclass(value):
        for name in (field.name for field in dataclasses.fields(value)):
            for one in spoiled_versions(getattr(value, name)):
                yield dataclasses.replace(value, **{name: one})
    elif isinstance(value, list | tuple) and len(value) < 9:
        yield from (value[:0], value[1:], value * 2)
        for i in range(len(value)):
            yield from ([*value[:i], one, *value[i + 1 :]] for one in spoiled_versions(value[i]))


SPOILABLE = [
    *estimators.EVERY,
    mlopt.SVR(kernel="linear"),
    mlopt.SVR(kernel="precomputed"),
    mlopt.MLPClassifier(solver="sgd", **estimators.NETWORK),
]


def small_problem(estimator):
    rows = X[:30] @ X[:30].T if getattr(estimator, "kernel", "") == "precomputed" else X[:30]
    y = np.arange(30) % 3 if is_classifier(estimator) else Y[:30]
    return fitted(estimator, rows, y), rows, y


def uses(model, rows, y):
    yield lambda: model.predict(rows)
    yield lambda: model.predict(sparse.csr_array(rows))
    if hasattr(model, "predict_proba"):
        yield lambda: model.predict_proba(rows)
    if hasattr(model, "transform"):
        yield lambda: model.transform(rows)
    if hasattr(model, "partial_fit"):
        yield lambda: model.partial_fit(rows, y).predict(rows)


@pytest.mark.parametrize("estimator", SPOILABLE, ids=estimators.name)
def test_a_spoiled_public_attribute_gives_finite_values_or_is_named(estimator):
    model, rows, y = small_problem(estimator)
    refusals = []
    for name in {*MODEL, "dual_coef_", "support_", "support_vectors_"} & vars(model).keys():
        for value in spoiled_versions(getattr(model, name)):
            spoiled = copy.copy(model)
            setattr(spoiled, name, value)
            before = pickle.dumps(spoiled)
            for use in uses(spoiled, rows, y):
                try:
                    values = use()
                except ValueError as error:
                    refusals.append((name, str(error), pickle.dumps(spoiled) == before))
                else:
                    assert name == "classes_" or np.isfinite(values).all()
    assert refusals
    partners = {"coef_": "intercept_", "dual_coef_": "support_", "classes_": "classes"}
    for name, message, unchanged in refusals:
        assert name in message or partners.get(name, name) in message
        assert unchanged


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "estimator",
    [one for one in SPOILABLE if hasattr(one, "partial_fit")],
    ids=estimators.name,
)
def test_spoiled_optimiser_state_never_reaches_the_kernels(estimator):
    """Any exception will do. Under the sanitizers, a read out of bounds ends the process."""
    model, rows, y = small_problem(estimator)
    holder = getattr(model, "moments_", model)
    refused = 0
    for name, state in [one for one in vars(holder).items() if one[0].startswith("_")]:
        for value in spoiled_versions(state):
            setattr(holder, name, value)
            try:
                assert copy.copy(model).partial_fit(rows, y).predict(rows).shape == (30,)
            except ValueError, TypeError, IndexError, AttributeError, RuntimeError:
                refused += 1
        setattr(holder, name, state)
    assert refused > 0


@pytest.mark.parametrize(
    "estimator", [one for one in SPOILABLE if hasattr(one, "partial_fit")], ids=estimators.name
)
def test_names_survive_an_unnamed_batch(estimator):
    frame, y = pd.DataFrame(X).add_prefix("x"), targets(estimator, X)
    model = fitted(estimator, frame, y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.partial_fit(X, y)
    assert list(model.feature_names_in_) == list(frame)
