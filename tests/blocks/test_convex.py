import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import layouts
from mlopt import LinearSVC, LinearSVR, LogisticRegression, SGDClassifier, SGDRegressor

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(3000, 4))
X = Z * [1, 100, 1e-2, 1] + [0, 1e6, 0, 5]
SCORES = Z @ RNG.normal(size=(4, 3)) + RNG.gumbel(size=(3000, 3))
# Sorted by class, so that most blocks lack some.
X, SCORES = (one[np.argsort(SCORES.argmax(axis=1))] for one in (X, SCORES))
LABELS = np.array(["a", "b", "c"])[SCORES.argmax(axis=1)]


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(l1_ratio=1, fit_intercept=False),
        LogisticRegression(alpha=0),
        LinearSVC(class_weight={"b": 3}),
        LinearSVR(tol=1e-6),
        SGDClassifier(tol=1e-6),
        SGDRegressor("huber", penalty="elasticnet", tol=1e-6),
    ],
    ids=repr,
)
def test_blocks_reach_the_optimum_of_memory_and_predict_lazily(estimator):
    y, weights = LABELS if is_classifier(estimator) else SCORES[:, 0], np.arange(3000) % 3
    rows = da.from_array(X, chunks=(1100, 4))
    model = clone(estimator).fit(rows, y, sample_weight=da.from_array(weights, chunks=700))
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    assert model.result_.success
    assert model.result_.fun == pytest.approx(expected.result_.fun, rel=1e-6)
    for name in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, name):
            lazy = getattr(model, name)(rows)
            assert isinstance(lazy, da.Array)
            assert_array_equal(lazy.compute(), getattr(model, name)(X))
    assert model.score(rows, y) == model.score(X, y)
    assert b"dask" not in pickle.dumps(model)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_any_layout_of_rows_and_labels(layout):
    y = 1.0 * (LABELS == "a")
    model, expected = LogisticRegression().fit(layout(X), layout(y)), LogisticRegression().fit(X, y)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-3)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_wide_sparse_blocks(l1_ratio):
    rows = sparse.random_array((1200, 9000), density=0.004, rng=0, format="csr")
    y = rows @ RNG.normal(size=9000) > 0
    blocks = da.from_array(sparse.csr_matrix(rows), chunks=(600, 9000), asarray=False)
    model, expected = (
        LogisticRegression(alpha=0.1, l1_ratio=l1_ratio).fit(one, y).result_
        for one in (blocks, rows)
    )
    assert model.success
    assert model.fun == pytest.approx(expected.fun, rel=1e-6)


def test_bad_blocks_are_named():
    rows = X.copy()
    rows[1500, 2] = np.inf
    with pytest.raises(ValueError, match=r"block 1.*infinity at row 500, column 2"):
        LogisticRegression().fit(da.from_array(rows, chunks=(1000, 4)), LABELS)
    with pytest.raises(ValueError, match="at least 2 classes"):
        LinearSVC().fit(da.from_array(X, chunks=(1000, 4)), np.zeros(3000))
