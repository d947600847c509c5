"""`score` takes the labels that `fit` takes, and refuses those that it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mlopt

X = np.random.default_rng(0).normal(size=(50, 2))
CODES = (X[:, 0] > 0).astype(int)
WORDS = np.array(["no", "yes"])[CODES]
LABELS = {
    "objects": CODES.astype(object),
    "huge integers": [2**70 + int(code) for code in CODES],
    "floats": 1.0 * CODES,
    "StringDType": WORDS.astype("T"),
    "bytes": WORDS.astype("S"),
    "dates": CODES.astype("M8[D]"),
    "durations": CODES.astype("m8[ns]"),
    "pandas text": pd.Series(WORDS),
    "pandas category": pd.Series(WORDS, dtype="category"),
    "pandas boolean": pd.Series(CODES).astype("boolean"),
    "pandas zoned dates": pd.Series(pd.to_datetime(CODES, unit="D", utc=True)),
    "pandas index": pd.Index(WORDS),
    "Polars enumeration": pl.Series(WORDS, dtype=pl.Enum(["yes", "no"])),
    "Arrow dictionary": pa.chunked_array([WORDS]).dictionary_encode(),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_of_any_type_are_scored(name):
    model, weights = mlopt.SGDClassifier(random_state=0), np.arange(50) % 3
    right = model.fit(X, CODES).predict(-X[::-1]) == CODES
    model.fit(X, LABELS[name])
    assert model.score(-X[::-1], LABELS[name]) == right.mean()
    assert model.score(-X[::-1], LABELS[name], weights) == np.average(right, weights=weights)


def test_classes_keep_their_time_zone():
    y = LABELS["pandas zoned dates"]
    assert set(mlopt.SGDClassifier().fit(X, y).classes_) == set(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (WORDS, "y holds text, but the classes of the fit are numbers"),
        (CODES + 0.5, "continuous"),
        (np.r_[np.nan, CODES[1:]], "NaN"),
        ([None, *CODES[1:]], "missing label"),
        (CODES[1:], r"shape of the predictions, \(50,\), got \(49,\)"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        mlopt.SGDClassifier().fit(X, CODES).score(X, y)
