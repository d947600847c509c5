"""Estimators that work in memory compute lazy X, y and weights in one go."""

import copy

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import estimators
import reference

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = reference.blobs(90, 3, 3)
ON_THE_WORKERS = ("KMeans", "LinearRegression", "Ridge", "RidgeCV")
LEARNERS = [one for one in estimators.EVERY if estimators.name(one) not in ON_THE_WORKERS]


@pytest.mark.parametrize("estimator", LEARNERS, ids=estimators.name)
def test_rows_stay_paired_when_each_computation_reorders_them(estimator):
    rows = np.c_[X, estimators.targets(estimator, X), 1 + (X[:, 1] > 0)]
    rng, orders = np.random.default_rng(0), []

    @dask.delayed
    def reordered():
        orders.append(rng.permutation(rows))
        return orders[-1]

    def columns(table):
        return {"X": table[:, :3], "y": table[:, 3], "sample_weight": table[:, 4]}

    lazy, model = columns(da.from_delayed(reordered(), (90, 5), float)), clone(estimator)
    methods = ["fit", "partial_fit", "score"]
    if estimator in estimators.CONVEX:  # It fits on the workers, with sums in another order.
        with dask.config.set(scheduler="synchronous"):
            found = getattr(model, methods.pop(0))(**lazy).result_
        expected = clone(estimator).fit(**columns(rows)).result_
        assert found.fun == pytest.approx(expected.fun, rel=model.tol)
    for method in filter(dir(model).__contains__, methods):
        orders.clear()
        expected = copy.copy(model)
        with dask.config.set(scheduler="synchronous"):
            found = getattr(model, method)(**lazy)
        (table,) = orders
        outcome = getattr(expected, method)(**columns(table))
        assert_array_equal(model.predict(X), expected.predict(X))
        assert found is model or found == pytest.approx(outcome, rel=1e-12)
