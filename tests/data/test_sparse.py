"""A sparse matrix's arrays may have been set to anything, whatever its flags say."""

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mlopt
from mlopt._data import as_table

X = np.arange(24.0).reshape(6, 4) % 5


@given(st.integers(0, 2**16), st.sampled_from([5, 3000]), st.sampled_from(["i4", "i8"]))
def test_csr_is_read_as_its_arrays_say_or_refused(seed, n_rows, dtype):
    rng = np.random.default_rng(seed)
    matrix = sparse.random_array((n_rows, 8), density=0.3, format="csr", rng=rng)
    assert matrix.has_canonical_format
    indices, starts = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
    for _ in range(rng.integers(3)):
        array = indices if rng.random() < 0.7 else starts
        array[rng.integers(len(array))] += rng.integers(-3, 4)
    matrix.indices, matrix.indptr, before = indices, starts, indices.copy()
    used = indices[: starts[-1]]
    if starts[0] or starts[-1] > len(indices) or min(np.diff(starts)) < 0 or any(used // 8):
        with pytest.raises(ValueError, match="outside its shape"):
            as_table(matrix)
        return
    expected = np.zeros(matrix.shape)
    np.add.at(expected, (np.arange(n_rows).repeat(np.diff(starts)), used), matrix.data[: len(used)])
    stored = as_table(matrix).stored
    assert_array_equal(stored.toarray(), expected)
    assert stored.nnz == np.count_nonzero(expected)
    assert_array_equal(matrix.indices, before)


def far(array):
    return np.r_[array[:1], 10**8, array[2:]].astype(array.dtype)


SPOILT = [
    *((name, "indptr", far) for name in ["csr", "csc", "bsr"]),
    *((name, "indices", far) for name in ["csr", "csc", "bsr"]),
    *((name, "data", lambda data: data[:-1]) for name in ["csr", "csc", "coo", "dia", "lil"]),
    ("csr", "indptr", lambda starts: starts[:-1]),
    ("csr", "indices", lambda indices: indices.astype(np.int64) + 2**32),
    ("csr", "indices", lambda indices: indices + 0.5),
    ("csc", "indices", lambda indices: -indices),
    ("coo", "row", far),
    ("coo", "col", far),
    ("dia", "offsets", np.zeros_like),
]


@pytest.mark.parametrize(("name", "attribute", "spoil"), SPOILT)
def test_every_format_is_checked_before_scipy_reads_it(name, attribute, spoil):
    model = mlopt.Ridge().fit(X, X[:, 0])
    matrix = sparse.csr_array(X).asformat(name)
    assert_array_equal(as_table(matrix).stored.toarray(), X)
    setattr(matrix, attribute, spoil(getattr(matrix, attribute)))
    for method in (mlopt.KMeans(2).fit, model.predict):
        with pytest.raises(ValueError, match="X is a sparse matrix whose indices lie outside"):
            method(matrix)
    with pytest.raises(ValueError, match="init is a sparse matrix whose indices lie outside"):
        mlopt.KMeans(6, init=matrix).fit(X)
    block = da.from_delayed(dask.delayed(lambda: matrix)(), X.shape, meta=sparse.csr_array(X[:0]))
    with pytest.raises(ValueError, match="block is a sparse matrix whose indices lie outside"):
        mlopt.MiniBatchKMeans(2).fit(da.concatenate([block, block]))


def test_coordinates_repeated_behind_a_flag_are_added():
    matrix = sparse.coo_array(X)
    assert matrix.has_canonical_format
    matrix.col = matrix.col // 2
    assert_array_equal(
        as_table(matrix).stored.toarray(), np.c_[X[:, ::2] + X[:, 1::2], 0 * X[:, :2]]
    )


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize("position", [0, 1, 17, 131_071, 250_001, -2, -1])
def test_one_odd_index_is_found_anywhere_in_a_large_matrix(position, dtype):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 9, (40_000, 12)) * (rng.random((40_000, 12)) < 0.6) * 1.0
    dense[rng.integers(1, 39_999, 3000)], dense[[0, -1]] = 0, 1
    model = mlopt.Ridge().fit(dense[:99], dense[:99, 0])
    matrix = sparse.csr_array(dense)
    matrix.indices, matrix.indptr = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
    assert as_table(matrix).stored is matrix
    assert_allclose(model.predict(matrix), model.predict(dense), atol=1e-12)

    for outside in (-1, 12, np.iinfo(dtype).min, np.iinfo(dtype).max):
        matrix.indices[position] = outside
        for method in (as_table, model.predict):
            with pytest.raises(ValueError, match="outside its shape"):
                method(matrix)

    row = np.searchsorted(matrix.indptr, position % matrix.nnz, "right") - 1
    in_row = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    matrix.indices[position] = in_row[in_row < 12][0]
    assert as_table(matrix).stored.nnz == matrix.nnz - 1
    assert_allclose(model.predict(matrix), model.predict(matrix.toarray()), atol=1e-12)


def test_a_prediction_names_the_row_of_a_nan_in_a_large_matrix():
    matrix = sparse.csr_array(np.tile(X, (20_000, 1)))
    matrix.data[-1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 119999, column 3"):
        mlopt.Ridge().fit(X, X[:, 0]).predict(matrix)
