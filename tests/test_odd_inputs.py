"""Each entry point, on odd shapes, strides, scales and parameters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import estimators
import mlopt
import reference

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore:The hinge loss's optimum"),
    pytest.mark.kernels,
]

LAYOUTS = {
    "Fortran": np.asfortranarray,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "spaced": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
}


@st.composite
def tables(draw, least_rows=4):
    """A clean table, and the same values in another layout."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = draw(st.integers(least_rows, 70)), draw(st.sampled_from([1, 2, 3, 5, 8, 17, 33, 130]))
    X = rng.normal(size=shape)
    if draw(st.booleans()):
        X = X.round() * (rng.random(shape) < 0.5)
    spread = draw(st.sampled_from([0, 3]))
    X = (X + draw(st.sampled_from([0, 1e4]))) * 10.0 ** rng.uniform(-spread, spread, shape[1])
    X = (X * draw(st.sampled_from([1e-8, 1, 1e8]))).astype(draw(st.sampled_from(["f4", "f8"])))
    return X, LAYOUTS[draw(st.sampled_from(sorted(LAYOUTS)))](X)


def choices(**options):
    return st.fixed_dictionaries(
        {name: st.sampled_from(values) for name, values in options.items()}
    )


BOTH = [True, False]
SGD = {
    "penalty": [None, "l1", "l2", "elasticnet"],
    "alpha": [1e-12, 1e-4, 1e4],
    "fit_intercept": BOTH,
    "shuffle": BOTH,
    "max_iter": [1, 30],
}
NETWORK = {
    "hidden_layer_sizes": [(), (1,), (3, 17)],
    "activation": ["identity", "logistic", "tanh", "relu"],
    "solver": ["adam", "lbfgs"],
    "batch_size": [1, 7, 10**6],
    "max_iter": [1, 5],
}
PARAMETERS = {
    "KMeans": choices(
        n_clusters=[1, 2, 4],
        init=["k-means++", "random"],
        refine=BOTH,
        max_iter=[1, 50],
        tol=[0, 10],
    ),
    "MiniBatchKMeans": choices(
        n_clusters=[1, 4],
        batch_size=[1, 5, 10**9],
        init_size=[None, 1],
        max_iter=[1, 5],
        tol=[0, 1],
        reassignment_ratio=[0, 0.01, 5],
        max_no_improvement=[None, 0, 3],
    ),
    "LinearRegression": choices(fit_intercept=BOTH, statistics=BOTH),
    "Ridge": choices(alpha=[0, 1e-20, 1, 1e20], fit_intercept=BOTH),
    "RidgeCV": choices(alphas=[[1e-6], [0.1, 1e9]], fit_intercept=BOTH, store_cv_results=BOTH),
    "ZeroOneClassifier": choices(
        objective=["smoothed", "error", "margin", "margin+error"],
        n_perturbations=[0, 2],
        step=[None, 0.3],
        search=["ils", "restarts", "annealing", "mcmc"],
    ),
    "SGDRegressor": choices(loss=["squared_error", "huber", "epsilon_insensitive"], **SGD),
    "SGDClassifier": choices(loss=["hinge", "log_loss", "modified_huber"], **SGD),
    "MLPRegressor": choices(**NETWORK),
    "MLPClassifier": choices(**NETWORK),
    "LogisticRegression": choices(alpha=[0, 1e-9, 1], l1_ratio=[0, 0.5, 1], fit_intercept=BOTH),
    "LinearSVC": choices(C=[1e-9, 1], penalty=["l1", "l2"], loss=["hinge", "squared_hinge"]),
    "LinearSVR": choices(C=[1e-9, 1], epsilon=[0, 0.1, 50], fit_intercept=BOTH, max_iter=[0, 50]),
    "SVR": choices(
        C=[1e-9, 10], epsilon=[0, 0.1, 50], gamma=["scale", "auto"], cache_size=[1e-3, 200]
    ),
}


@pytest.mark.parametrize("estimator", estimators.EVERY, ids=estimators.name)
@settings(max_examples=40)
@given(tables(), st.data())
def test_estimators_give_finite_results_that_ignore_the_layout(estimator, table, data):
    X, odd = table
    y = estimators.targets(estimator, X)
    weights = data.draw(st.sampled_from([None, 1e-30 * (1 + np.arange(len(X)) % 4)]))
    options = data.draw(PARAMETERS[estimators.name(estimator)])
    clean, model = (
        clone(estimator).set_params(**options).fit(one, y, sample_weight=weights)
        for one in (X, odd)
    )
    assert np.isfinite(model.result_.fun)
    assert np.isfinite(model.predict(odd)).all()
    assert_allclose(model.result_.fun, clean.result_.fun, rtol=1e-9, atol=1e-20)
    assert_array_equal(odd, X)
    rows = sparse.csr_array(X)
    assert np.isfinite(model.fit(rows, y, sample_weight=weights).predict(rows)).all()
    if hasattr(model, "partial_fit") and options.get("solver") != "lbfgs" and X.shape[1] <= 64:
        assert np.isfinite(model.partial_fit(odd[:1], y[:1]).predict(odd)).all()


@given(tables(least_rows=1), st.integers(1, 3))
def test_lstsq_and_moments(table, n_targets):
    X, odd = table
    b = np.cos(np.arange(len(X) * n_targets)).reshape(len(X), n_targets)
    found = mlopt.lstsq(odd, b)
    assert found.fun <= (1 + 1e-12) * np.square(b).sum()
    assert_allclose(found.x, mlopt.lstsq(X, b).x, rtol=1e-9, atol=1e-9 * np.abs(found.x).max())
    moments = sum(mlopt.Moments().update(odd[i : i + 9], b[i : i + 9]) for i in range(0, len(X), 9))
    values = np.c_[X, b]
    centred = values - values[0]
    centred -= centred.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0) + 1e-15 * np.abs(values).max(axis=0)
    assert (
        np.abs(moments.cross_products - centred.T @ centred) <= 1e-12 * np.outer(sizes, sizes)
    ).all()


@settings(max_examples=30)
@given(tables(least_rows=1), st.sampled_from([None, [1]]))
def test_elbow_and_geometric_median(table, ks):
    X, odd = table
    scan = mlopt.elbow(odd, ks, random_state=0)
    assert (np.diff(scan.inertias) <= 0).all()
    assert_array_equal(scan.inertias, mlopt.elbow(X, ks, random_state=0).inertias)
    least_at_a_row = np.sqrt(reference.squared_distances(X, X)).sum(axis=0).min()
    found = mlopt.geometric_median(odd).fun
    assert found <= (1 + 1e-7) * least_at_a_row
    assert_allclose(found, mlopt.geometric_median(X).fun, rtol=1e-7)


@st.composite
def bowls(draw):
    """A function, its least point, and a start that is a strided view."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    size, unit = draw(st.integers(1, 4)), draw(st.sampled_from([1e-4, 1, 1e5]))
    bottom, height = unit * rng.normal(size=size), draw(st.sampled_from([1e-7, 1, 1e7]))
    widths = unit * rng.uniform(1, 3, size)
    start = (bottom + 2 * unit).repeat(2)[::2]
    return lambda x: height * np.square((x - bottom) / widths).sum(), bottom, start


@settings(max_examples=25)
@given(
    bowls(), st.sampled_from([0, 0.5]), st.sampled_from(["ils", "restarts", "annealing", "mcmc"])
)
def test_function_solvers_find_the_bottom_of_a_bowl(bowl, momentum, search):
    fun, bottom, start = bowl
    for found in (
        mlopt.gradient_descent(fun, start, momentum=momentum),
        mlopt.local_search(fun, start, search=search, n_perturbations=2, random_state=0),
        mlopt.minimize(fun, start),
    ):
        assert found.fun == fun(found.x) <= 1e-6 * fun(start)
    bounds = [(low, None) for low in (bottom + start) / 2]
    found = mlopt.minimize(fun, start, bounds=bounds)
    assert_allclose(found.x, (bottom + start) / 2, rtol=1e-9)
    assert mlopt.check_kkt(fun, found.x, bounds=bounds).success
    assert not mlopt.check_kkt(fun, start, bounds=bounds).success
