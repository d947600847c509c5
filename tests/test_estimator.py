from sklearn.utils.estimator_checks import parametrize_with_checks

from mlopt import KMeans

RANDOMISED = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "Repeating a row gives the same objective, but other random starts.",
)


@parametrize_with_checks([KMeans(3)], expected_failed_checks=lambda _: RANDOMISED)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)
