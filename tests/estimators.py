"""Every estimator, small and seeded, and what to fit it to."""

import numpy as np
from sklearn.base import clone, is_classifier

import mlopt

NETWORK = {
    "hidden_layer_sizes": (8,),
    "max_iter": 30,
    "learning_rate_init": 0.03,
    "random_state": 0,
}
CONVEX = [
    mlopt.SGDRegressor(random_state=0),
    mlopt.SGDClassifier("log_loss", random_state=0),
    mlopt.LogisticRegression(),
    mlopt.LinearSVC(),
    mlopt.LinearSVR(),
]
EVERY = [
    mlopt.KMeans(3, random_state=0),
    mlopt.MiniBatchKMeans(3, random_state=0),
    mlopt.LinearRegression(),
    mlopt.Ridge(),
    mlopt.RidgeCV(),
    mlopt.ZeroOneClassifier(random_state=0),
    *CONVEX,
    mlopt.MLPRegressor(**NETWORK),
    mlopt.MLPClassifier(**NETWORK),
    mlopt.SVR(),
]


def name(estimator):
    return type(estimator).__name__


def targets(estimator, X):
    """From the order of the first column, so they are moderate whatever X is."""
    ranks = np.argsort(np.argsort(np.asarray(X, float)[:, 0], kind="stable")) / len(X)
    return (ranks >= 0.5).astype(int) if is_classifier(estimator) else ranks


def fitted(estimator, X, y, weights=None):
    return clone(estimator).fit(X, y, sample_weight=weights)
