from sklearn.utils.estimator_checks import parametrize_with_checks

from mlopt import KMeans, LinearRegression, Ridge, RidgeCV

RANDOMISED = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "Repeating a row gives the same objective, but other random starts.",
)


@parametrize_with_checks(
    [KMeans(3), LinearRegression(), Ridge(), RidgeCV()],
    expected_failed_checks=lambda estimator: RANDOMISED if isinstance(estimator, KMeans) else {},
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)
