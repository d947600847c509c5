"""Data as people hold it gives the clean result, or an error that names the cause."""

import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from mlopt import KMeans, elbow, geometric_median

CLEAN = np.abs(4 * reference.blobs(400, 9, 5)).round()
NAMES = list("abcdefghi")


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def field_of_records(X):
    records = np.zeros(X.shape, [("flag", "i1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def unsorted_with_duplicates(X):
    n_rows, n_columns = X.shape
    indices = np.tile(np.arange(n_columns)[::-1], 2 * n_rows)
    halves = np.hstack([X[:, ::-1], X[:, ::-1]]).ravel() / 2
    return sparse.csr_matrix((halves, indices, 2 * n_columns * np.arange(n_rows + 1)), X.shape)


def with_long_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


CONTAINERS = {
    "list": np.ndarray.tolist,
    "Fortran": np.asfortranarray,
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "record field": field_of_records,
    "unmasked": np.ma.masked_invalid,
    **{name: lambda X, name=name: X.astype(name) for name in ["u1", "i8", "f2", ">f8", "g", "O"]},
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X, columns=NAMES).convert_dtypes(),
    "pandas mixed": lambda X: pd.DataFrame(X).astype({0: "i2", 1: "f4", 2: object, 3: "Float64"}),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "Polars": pl.DataFrame,
    "Polars mixed": lambda X: pl.DataFrame(X, NAMES).cast({"a": pl.Int8, "b": pl.Decimal(9, 2)}),
    "decimals": lambda X: [[decimal.Decimal(value) for value in row] for row in X],
    "CSR": sparse.csr_matrix,
    "CSC integers": lambda X: sparse.csc_array(X.astype(int)),
    "COO": sparse.coo_array,
    "LIL": sparse.lil_matrix,
    "CSR unsorted": unsorted_with_duplicates,
    "CSR int64": with_long_indices,
}


def contents(X):
    return X.data.tolist() if sparse.issparse(X) else np.asarray(X, float).tolist()


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_clean_result(name):
    X = CONTAINERS[name](CLEAN)
    before = contents(X)
    clean, model = (KMeans(7, random_state=0).fit(data) for data in (CLEAN, X))
    assert model.cluster_centers_.dtype == np.float64
    assert_allclose(model.cluster_centers_, clean.cluster_centers_, rtol=1e-12)
    assert_array_equal(model.predict(X), clean.labels_)
    assert_allclose(model.transform(X), clean.transform(CLEAN), rtol=1e-11)
    assert_allclose(geometric_median(X).x, geometric_median(CLEAN).x, rtol=1e-6)
    assert contents(X) == before


@pytest.mark.parametrize("library", [pd, pl])
def test_boolean_columns_and_names(library):
    frame = library.DataFrame({"a": CLEAN[:, 0], "b": CLEAN[:, 1] > 9})
    model = KMeans(3, random_state=0).fit(frame)
    assert model.inertia_ == KMeans(3, random_state=0).fit(np.array(frame, float)).inertia_
    assert list(model.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(CLEAN[:, :2])
    assert not hasattr(model.fit(CLEAN), "feature_names_in_")


def test_a_large_mapped_file_gives_the_same_bits(tmp_path):
    X = reference.blobs(70_000, 64, 6, spread=6)
    np.save(tmp_path / "rows.npy", X)
    mapped = KMeans(20, random_state=0).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert_array_equal(mapped.cluster_centers_, KMeans(20, random_state=0).fit(X).cluster_centers_)


def test_more_than_two_billion_values():
    """Overlapping strides give the indices their size without the memory."""
    line = np.zeros(2**11 * 513 + 2**20, np.float32)
    line[-100:] = 50
    X = np.lib.stride_tricks.sliding_window_view(line, 2**20)[::513]
    assert X.size > 2**31
    result = geometric_median(X)
    assert result.fun == pytest.approx(500)
    assert not result.x.any()


def spoilt(value, row=333, column=2):
    X = CLEAN.copy()
    X[row, column] = value
    return X


def out_of_shape():
    matrix = sparse.csr_array(CLEAN)
    matrix.indices[-1] = 99
    return matrix


BAD_TABLES = {
    "NaN at row 333, column 2": spoilt(np.nan),
    "infinity at row 0, column 8": spoilt(-np.inf, 0, 8).astype(np.float32),
    "NaN at row 333": sparse.csr_array(spoilt(np.nan)),
    "NaN at row 1": pd.DataFrame(CLEAN).convert_dtypes().mask(spoilt(-1, 1) < 0),
    "NaN at row 2": pl.DataFrame(spoilt(np.nan, 2)).fill_nan(None).cast(pl.Int64),
    "overflow": CLEAN * 1e200,
    "masked values": np.ma.masked_greater(CLEAN, 20),
    "0 sample": CLEAN[:0],
    "0 feature": CLEAN[:, :0],
    "2D array": CLEAN[0],
    "not a rectangular": [[1, 2], [3]],
    "Complex": CLEAN + 1j,
    "holds text": CLEAN.astype(str),
    "Column 'i' of X holds text": pd.DataFrame(CLEAN, columns=NAMES).astype({"i": str}),
    "Column 'a' of X holds text": pl.DataFrame(CLEAN, NAMES).cast({"a": pl.String}),
    "Column 0 of X is categorical": pd.DataFrame(CLEAN).astype({0: "category"}),
    "Column 1 of X holds values that are not": pd.DataFrame(CLEAN).astype({1: "datetime64[s]"}),
    "outside its shape": out_of_shape(),
}


@pytest.mark.parametrize("message", BAD_TABLES)
@pytest.mark.parametrize(
    "method", ["fit", "predict", "transform", "score", elbow, geometric_median]
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_bad_tables_are_refused_and_change_nothing(method, message):
    model = KMeans(3, random_state=0).fit(CLEAN)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        (method if callable(method) else getattr(model, method))(BAD_TABLES[message])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("solve", [KMeans(3).fit, elbow, geometric_median])
def test_differences_whose_squares_underflow(solve):
    with pytest.raises(ValueError, match="underflow"):
        solve(CLEAN * 1e-200)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(399), r"each of the 400 rows of X, got shape \(399,\)"),
        (np.ones((400, 2)), "one weight for each"),
        (np.r_[np.ones(399), -1], "not negative, got -1.0 at row 399"),
        (np.r_[np.nan, np.ones(399)], "got nan at row 0"),
        (np.zeros(400), "zero for every row"),
        (np.full(400, 1e300), "between 1e-100 and 1e100"),
        (["heavy"] * 400, "sample_weight holds text"),
        (np.arange(400) < 2, "Rows of weight 0 do not count"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(3).fit(CLEAN, sample_weight=weights)


@pytest.mark.parametrize("outlier", [1e12, 1e300])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_weightless_outlier_affects_nothing(init, outlier):
    X, weights = np.insert(CLEAN, 100, outlier, axis=0), np.arange(401) != 100
    model = KMeans(9, init=init, random_state=0).fit(X, sample_weight=weights)
    clean = KMeans(9, init=init, random_state=0).fit(CLEAN)
    assert_array_equal(model.cluster_centers_, clean.cluster_centers_)
    assert model.inertia_ == clean.inertia_ == -model.score(X, sample_weight=weights)
    assert_array_equal(geometric_median(X, weights).x, geometric_median(CLEAN).x)
    scan = elbow(X, sample_weight=weights, random_state=0)
    assert_array_equal(scan.inertias, elbow(CLEAN, random_state=0).inertias)


@pytest.mark.parametrize("centres", [None, [1.0, 2.0]])
def test_centres_set_by_hand_must_be_a_table(centres):
    model = KMeans()
    model.cluster_centers_ = CLEAN[:2].tolist()
    assert model.predict(CLEAN[:2]).tolist() == [0, 1]
    model.cluster_centers_ = centres
    with pytest.raises(ValueError, match="cluster_centers_ must have a row for each centre"):
        model.transform(CLEAN)
