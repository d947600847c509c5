"""Mapped files of any numeric type are read in place, and give the results of clean data."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlopt
import reference
from mlopt._data import validation

TYPES = ["?", "u1", "i1", "u2", ">i2", "i4", ">u4", "i8", "u8", "f2", ">f2", ">f4", ">f8"]


@pytest.fixture(autouse=True)
def every_file_counts_as_large(monkeypatch):
    monkeypatch.setattr(validation, "_LARGEST_CACHED_MAP", 0)


def mapped(values, folder, order="C", offset=0):
    file = np.memmap(folder / "rows", values.dtype, "w+", offset, values.shape, order)
    file[:] = values
    return np.memmap(folder / "rows", values.dtype, "r", offset, values.shape, order)


def table(columns, dtype, n_rows=3000):
    values = 7 * reference.blobs(n_rows, columns, 4).clip(-15, 15)
    kind = np.dtype(dtype).kind
    return (values > 0 if kind == "b" else abs(values) if kind == "u" else values).astype(dtype)


@pytest.mark.parametrize(("columns", "order"), [(1, "C"), (3, "F"), (20, "C"), (130, "F")])
@pytest.mark.parametrize("dtype", TYPES)
def test_clustering_and_regression(dtype, columns, order, tmp_path):
    values = table(columns, dtype)
    X, y = mapped(values, tmp_path, order), np.sin(np.arange(len(values))) + values[:, 0]
    ours, theirs = (mlopt.KMeans(2, random_state=0).fit(rows) for rows in (X, values))
    assert_array_equal(ours.cluster_centers_, theirs.cluster_centers_, strict=True)
    assert_array_equal(ours.transform(X), theirs.transform(values))
    ours, theirs = (mlopt.Ridge().fit(rows, y) for rows in (X, values))
    assert_allclose(ours.predict(X), theirs.predict(values), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        mlopt.MiniBatchKMeans(3, random_state=0),
        mlopt.RidgeCV(),
        mlopt.ZeroOneClassifier(random_state=0),
        mlopt.SGDClassifier(random_state=0),
        mlopt.MLPClassifier(max_iter=3, random_state=0),
        mlopt.LinearSVR(random_state=0),
        mlopt.SVR(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_other_estimators(model, tmp_path):
    values, y = table(9, "i2", 600), np.arange(600) % 2
    X = mapped(values, tmp_path)
    assert_allclose(model.fit(X, y).predict(X), model.fit(values, y).predict(values), atol=1e-9)


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", ">f4"])
def test_more_columns_than_rows(dtype, tmp_path):
    values, y = table(400, dtype, 60), np.sin(np.arange(60))
    ours, theirs = (mlopt.Ridge().fit(rows, y) for rows in (mapped(values, tmp_path), values))
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-9, atol=1e-15)


def test_every_float16_and_unaligned_floats(tmp_path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    identity = mlopt.LinearRegression(fit_intercept=False).fit([[1.0]], [1.0])
    finite = halves[np.isfinite(halves[:, 0])]
    assert_array_equal(identity.predict(mapped(finite, tmp_path)), finite[:, 0])
    assert_array_equal(
        identity.predict(mapped(finite.astype(float), tmp_path, offset=3)), finite[:, 0]
    )
    with pytest.raises(ValueError, match="infinity at row 31744"):
        identity.predict(mapped(halves[:31745], tmp_path))


@pytest.mark.parametrize("model", [mlopt.KMeans(4), mlopt.MiniBatchKMeans(4), mlopt.Ridge()])
def test_no_copy_is_made(model, tmp_path):
    X, y = mapped(table(100, "u1", 20_000), tmp_path), np.zeros(20_000)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
