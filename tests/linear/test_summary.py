import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import exact
from mlopt import LinearRegression


@pytest.mark.parametrize("n_rows", [40, 30_000])
def test_matches_weighted_least_squares(n_rows):
    X, y = exact.regression(n_rows, 3, noise=np.sqrt(n_rows) / 10)
    weights = np.arange(n_rows) % 4
    table = LinearRegression().fit(X, np.column_stack([-y, y]), weights).summary(1, confidence=0.9)

    design = np.column_stack([np.ones(n_rows), X]) * np.sqrt(weights)[:, None]
    coefficients, (squares,), _, _ = np.linalg.lstsq(design, y * np.sqrt(weights), rcond=None)
    freedom = np.count_nonzero(weights) - 4
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / freedom)
    assert table.degrees_of_freedom == freedom
    assert_allclose(table.standard_errors, errors, rtol=1e-9)
    assert_allclose(table.p_values, 2 * stats.t.sf(np.abs(coefficients / errors), freedom), 1e-6)
    assert_allclose(
        table.confidence_intervals.T, stats.t.interval(0.9, freedom, coefficients, errors)
    )
    total = weights @ (y - np.average(y, weights=weights)) ** 2
    assert table.r_squared == pytest.approx(1 - squares / total)
    assert table.residual_deviation == pytest.approx(np.sqrt(squares / freedom))


def test_undetermined_coefficients_have_no_standard_error():
    X, y = exact.regression(50, 3)
    plain = LinearRegression().fit(X, y).summary()
    table = LinearRegression().fit(np.column_stack([X, X[:, 2]]), y).summary()
    assert_allclose(table.standard_errors, np.r_[plain.standard_errors[:3], np.nan, np.nan])
    assert table.degrees_of_freedom == plain.degrees_of_freedom
    assert np.isnan(LinearRegression().fit(X[:4], y[:4]).summary().standard_errors).all()


def test_names_appear_as_text():
    X, y = exact.regression(50, 2)
    table = LinearRegression().fit(pd.DataFrame(X, columns=["<b>age</b>", "a & b"]), y).summary()
    assert [line.split("  ")[0] for line in repr(table).splitlines()[1:4]] == table.names
    assert "&lt;b&gt;age&lt;/b&gt;" in table._repr_html_()
    assert "<b>" not in table._repr_html_()


def test_bad_requests():
    X, y = exact.regression(50, 2)
    model = LinearRegression().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="target must be from 0 to 1"):
        model.summary()
    with pytest.raises(ValueError, match="confidence"):
        model.summary(0, confidence=95)
    model.coef_ = np.ones(7)
    with pytest.raises(ValueError, match="fitted coef_"):
        model.summary(0)


@pytest.mark.parametrize("constant", ["none", "zeros", "column", "dummies"])
def test_r_squared_is_from_the_mean_if_the_columns_make_a_constant(constant):
    X, y = exact.regression(60, 2)
    extra = {
        "none": np.zeros((60, 0)),
        "zeros": np.zeros(60),
        "column": np.full(60, 0.1),
        "dummies": np.eye(3)[np.arange(60) % 3],
    }
    X = np.column_stack([X, extra[constant]])
    model = LinearRegression(fit_intercept=False).fit(X, y)
    centred = constant in ("column", "dummies")
    share = np.square(y - model.predict(X)).sum() / np.square(y - centred * y.mean()).sum()
    table = model.summary()
    assert table.r_squared == pytest.approx(1 - share)
    adjusted = 1 - share * (60 - centred) / (60 - model.rank_)
    assert table.adjusted_r_squared == pytest.approx(adjusted)
