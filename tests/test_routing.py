"""Weights under scikit-learn's metadata routing."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import make_pipeline

import estimators
import reference

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = reference.blobs(90, 4, 3)
WEIGHTS = 1.0 + np.arange(90) % 7


@pytest.mark.parametrize("estimator", estimators.EVERY, ids=estimators.name)
def test_weights_are_requested_unless_the_user_says_otherwise(estimator):
    y = estimators.targets(estimator, X)
    weighted = estimators.fitted(estimator, X, y, WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(estimator)).fit(X, y, sample_weight=WEIGHTS)
        assert_array_equal(pipeline.predict(X), weighted.predict(X))
        assert pipeline.score(X, y, sample_weight=WEIGHTS) == weighted.score(X, y, WEIGHTS)
        renamed = make_pipeline(clone(estimator).set_fit_request(sample_weight="other"))
        assert_array_equal(renamed.fit(X, y, other=WEIGHTS).predict(X), weighted.predict(X))
        with (
            sklearn.config_context(enable_metadata_auto_requests=False),
            pytest.raises(UnsetMetadataPassedError),
        ):
            make_pipeline(clone(estimator)).fit(X, y, sample_weight=WEIGHTS)
