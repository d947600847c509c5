import pytest
from sklearn import cluster, linear_model, neural_network, svm
from sklearn.utils.estimator_checks import parametrize_with_checks

import mlopt

RANDOMISED = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "Repeating a row gives the same objective, but other random starts.",
)

EXACT = [
    mlopt.LinearRegression(),
    mlopt.Ridge(),
    mlopt.RidgeCV(),
    mlopt.LogisticRegression(tol=1e-14),
    mlopt.LinearSVC(tol=1e-14),
    mlopt.LinearSVR(tol=1e-14),
    mlopt.SVR(tol=1e-10),
]
RANDOM = [
    mlopt.KMeans(3),
    mlopt.MiniBatchKMeans(3),
    mlopt.ZeroOneClassifier(),
    mlopt.SGDRegressor(),
    mlopt.SGDClassifier("log_loss"),
    mlopt.MLPRegressor(),
    mlopt.MLPClassifier(),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    EXACT + RANDOM,
    expected_failed_checks=lambda estimator: RANDOMISED if estimator in RANDOM else {},
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", EXACT + RANDOM, ids=lambda one: type(one).__name__)
def test_every_parameter_of_the_namesake_is_accepted(estimator):
    name = type(estimator).__name__
    homes = [home for home in (cluster, linear_model, neural_network, svm) if hasattr(home, name)]
    assert len(homes) == (name != "ZeroOneClassifier")
    for home in homes:
        theirs = getattr(home, name)().get_params().items()
        current = {key for key, default in theirs if str(default) != "deprecated"}
        assert current <= estimator.get_params().keys()
