"""A Dask frame's columns are read as those of a frame in memory are."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from mlopt import KMeans, LinearRegression

X = np.random.default_rng(0).normal(size=(30, 3))
Y = X @ [1, -2, 3]


def blocks(*parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda n: parts[n], range(len(parts)), meta=parts[0])


def lists(values):
    return pa.table({"a": values.tolist()}).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("frame", [lists(X), pd.DataFrame(X, dtype=object)], ids=["list", "object"])
def test_columns_whose_type_does_not_say_what_they_hold(frame):
    rows = blocks(frame[:0], frame[:10], frame[10:])
    y = pd.Series(Y, dtype=object)
    model = LinearRegression().fit(rows, blocks(y[:20], y[20:]))
    assert_allclose(model.coef_, [1, -2, 3])
    assert_allclose(model.predict(rows).compute(), Y)
    clustering = KMeans(2, init=X[:2], refine=False)
    assert_allclose(clustering.fit(rows).inertia_, clustering.fit(X).inertia_)


@pytest.mark.parametrize("estimator", [LinearRegression(), KMeans(2)], ids=repr)
def test_lists_must_have_one_length_in_all_blocks(estimator):
    with pytest.raises(ValueError, match=r"block 1.*must have 3 columns.*got 2"):
        estimator.fit(blocks(lists(X[:10]), lists(X[10:, :2])), Y)


def test_weights_in_a_frame_that_is_cut_differently():
    rows, weights = dd.from_array(X, chunksize=10), pd.DataFrame({"w": np.arange(30)})
    expected = LinearRegression().fit(X, Y**2, weights["w"]).coef_
    for given in (weights, blocks(weights[:7], weights[7:])):
        assert_allclose(LinearRegression().fit(rows, Y**2, given).coef_, expected)
