"""Frames keep each column's name and true type, whichever library holds them."""

import datetime
import itertools

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import estimators
import mlopt
from mlopt._data import as_table, as_targets

X = np.random.default_rng(0).normal(size=(40, 2))
A, B = X.T
LIBRARIES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("other", [1.5, object()], ids=["whole", "by column"])
def test_true_types(dtype, other):
    values = np.array([1, 0, 1], dtype)
    table = pa.table({"a": values})
    for frame in (
        table,
        pl.from_arrow(table),
        table.to_pandas(),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame({"a": values if dtype == "f2" else pd.array(values)}),
        table.to_pandas().astype(pd.SparseDtype(dtype, values[1])),
    ):
        if isinstance(frame, pd.DataFrame):
            frame = frame.assign(b=pd.Series([1.5] * 3, dtype=type(other)))
        found = as_table(frame)
        assert found.source_dtypes[0] == as_targets(frame, 3, "y")[0].source_dtypes[0] == dtype
        assert found.dtype == ("f4" if dtype == "f4" and found.n_columns == 1 else "f8")
        stored = found.values.toarray() if found.is_sparse else found.values
        assert_array_equal(stored[:, 0], values)


@pytest.mark.parametrize(
    "column",
    [
        *(
            pd.Series([1, None, 0], dtype=dtype)
            for dtype in ["Int8", "Float32", "boolean", "int8[pyarrow]", "Sparse[float]", object]
        ),
        pd.Series([1, pd.NA, 0], dtype=object),
        *(pl.Series([1, None, 0]).cast(one) for one in [pl.Boolean, pl.Int128, pl.Decimal(5, 1)]),
        pl.Series([[1], None, [0]], dtype=pl.Array(pl.Int128, 1)),
        pl.Series([[1], [None], [0]]),
        pa.chunked_array([[True, None, False]]),
        pa.chunked_array([[[1.0], None, [0.0]]], pa.list_(pa.float32(), 1)),
    ],
    ids=lambda column: str(getattr(column, "dtype", None) or column.type),
)
def test_missing_values_are_named(column):
    library = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(column), pa.table)
    with pytest.raises(ValueError, match="X contains NaN at row 1, column 1"):
        mlopt.Ridge().fit(library({"a": A[:3], "b": column}), A[:3])
    with pytest.raises(ValueError, match="y contains NaN at row 1"):
        mlopt.Ridge().fit(X[:3], column)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame({"a": ["1"]}, {"a": pl.Categorical}), "is categorical"),
        (pa.table({"a": pa.array([1]).dictionary_encode()}), "is categorical"),
        (pa.table({"a": ["1"]}), "holds text"),
        (pl.DataFrame({"a": [datetime.date(2020, 1, 1)]}), "holds values that are not numbers"),
        (pd.DataFrame({"a": [pd.Timestamp(0, tz="UTC")]}), "holds values that are not numbers"),
        (pl.DataFrame({"a": [{"b": 1}]}), "holds records"),
        (pd.DataFrame({"a": [[1, 2], [3, 4]]}), "holds sequences where numbers belong"),
        (pl.DataFrame({"a": [[1], [1, 2]]}), r"must hold lists of one length, got \[1, 2\]"),
    ],
)
def test_columns_that_are_not_numbers_are_named(frame, message):
    with pytest.raises(ValueError, match=f"Column 'a' of X {message}"):
        as_table(frame)


@pytest.mark.parametrize(
    "odd", [np.datetime64("NaT", "D"), np.timedelta64(1, "D"), np.complex64(1j)]
)
def test_objects_that_numpy_would_turn_into_numbers_are_refused(odd):
    with pytest.raises(ValueError, match=r"not numbers|Complex"):
        as_table(np.array([[odd, 1.5]], object))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_two_types_side_by_side_lose_nothing(library):
    extremes = [np.array([True]), *(np.array([np.iinfo(one).max], one) for one in "bBhHiIqQ")]
    extremes += [np.array([1 / 3], one) for one in "efd"]
    for a, b in itertools.combinations(extremes, 2):
        assert as_table(library({"a": a, "b": b})).values.tolist() == [[float(*a), float(*b)]]


def test_sparse_columns_stay_sparse():
    codes = np.arange(3000) % 300
    frame = pd.get_dummies(codes, sparse=True).add_prefix("is ").assign(size=codes + 1.0)
    table = as_table(frame)
    assert table.stored.nnz == 6000
    assert_array_equal(table.stored.toarray(), np.c_[np.eye(300)[codes], codes + 1])
    ones = pd.DataFrame({"a": [1.0, 2.0]}).astype(pd.SparseDtype(float, 1))
    assert_array_equal(as_table(ones).values, [[1], [2]])


@pytest.mark.parametrize("dtype", [float, object])
def test_repeated_names(dtype):
    model = mlopt.Ridge().fit(pd.DataFrame(X, columns=["a", "a"], dtype=dtype), A)
    assert_array_equal(model.coef_, mlopt.Ridge().fit(np.asfortranarray(X), A).coef_)


def test_a_column_of_arrays_is_that_many_columns():
    model = mlopt.Ridge().fit(pl.DataFrame({"a": A, "both": X}), B)
    assert list(model.feature_names_in_) == ["a", "both[0]", "both[1]"]
    assert_array_equal(as_table(pl.Series(X)).values, X)


def test_lazy_frames_are_collected_together():
    frame = pl.LazyFrame({"a": A, "b": B, "y": A - 2 * B}).group_by("y").agg(pl.all().sum())
    model = mlopt.LinearRegression().fit(frame.select("a", "b"), frame.select("y"))
    assert_allclose(model.coef_, [[1, -2]])


@pytest.mark.parametrize("library", LIBRARIES)
def test_names_are_checked_in_every_library(library):
    model = mlopt.Ridge().fit(pd.DataFrame({"a": A, "b": B}), A)
    assert model.score(library({"a": A, "b": B}), A) > 0.99
    with pytest.raises(ValueError, match="same order"):
        model.predict(library({"b": B, "a": A}))
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- c\n.*now missing:\n- b\n"):
        model.partial_fit(library({"a": A, "c": B}), A)


def test_names_are_reported_as_scikit_learn_does():
    check_dataframe_column_names_consistency("Ridge", mlopt.Ridge())


@pytest.mark.parametrize(
    "estimator",
    [one for one in estimators.EVERY if hasattr(one, "partial_fit")],
    ids=estimators.name,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_names_survive_an_unnamed_batch(estimator):
    y = estimators.targets(estimator, X)
    model = clone(estimator).fit(pd.DataFrame({"a": A, "b": B}), y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(pa.record_batch({"b": B, "a": A}), y)


def test_lazy_frames_that_vary_apart_are_refused():
    a = np.random.default_rng(0).normal(size=3000)
    frame = pl.LazyFrame({"a": a, "y": 2 * a, "key": np.arange(3000)})
    sampled = frame.filter(pl.int_range(pl.len()).shuffle() < 1000)
    grouped = frame.group_by("key").mean()
    for rows, y in [
        (sampled.select("a"), sampled.select("y")),
        (grouped.select("a"), grouped.collect()["y"]),
        (grouped.select("a"), frame.group_by("key").max().select("y")),
    ]:
        with pytest.raises(ValueError, match="cannot be paired"):
            mlopt.LinearRegression().fit(rows, y)
    seeded = frame.filter(pl.int_range(pl.len()).shuffle(seed=0) < 1000)
    joined = frame.drop("y").join(grouped.drop("a"), on="key")
    for rows, y in [
        *((one.select("a"), one.select("y")) for one in (seeded, sampled.cache(), joined)),
        (grouped.sort("key").select("a"), 2 * a),
    ]:
        assert_allclose(mlopt.LinearRegression().fit(rows, y).coef_, 2)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_narwhals_frames_and_series(library):
    frame = nw.from_native(library({"a": A, "b": B}))
    model = mlopt.LinearRegression().fit(frame, frame["b"])
    assert_allclose(model.coef_, [0, 1], atol=1e-12)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert_allclose(model.partial_fit(frame.lazy(), B).predict(frame), B)


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_lists_of_lists(library):
    assert_array_equal(
        as_table(library({"a": X.reshape(10, 2, 2, 2).tolist()})).values, X.reshape(10, 8)
    )
    with pytest.raises(ValueError, match=r"lists of one length, got \[1, 2\]"):
        as_table(library({"a": [[[1], [2, 3]]]}))


SINGLES = X.astype(np.float32)
TENSORS = pa.table({"a": pa.FixedShapeTensorArray.from_numpy_ndarray(SINGLES)})


@pytest.mark.parametrize(
    "frame",
    [
        TENSORS,
        TENSORS.to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_arrow(TENSORS),
        pa.table({"a": pa.array(SINGLES.tolist(), pa.list_view(pa.float32()))}),
        pd.DataFrame({"a": list(SINGLES)}),
    ],
)
def test_arrays_that_narwhals_has_no_type_for(frame):
    table = as_table(frame)
    assert_array_equal(table.values, SINGLES, strict=True)
    assert table.names.tolist() == ["a[0]", "a[1]"]


def test_labels_beyond_64_bits():
    labels = pl.Series([2**100 + int(one > 0) for one in A], dtype=pl.Int128)
    model = mlopt.SGDClassifier(random_state=0).fit(X, labels)
    assert model.classes_.tolist() == [2**100, 2**100 + 1]
    assert model.score(X, labels) > 0.9
