"""Fast, exact optimisation for classical machine learning."""

from mlopt import objectives, plot
from mlopt._base.config import __version__, show_config
from mlopt._base.config import configure as _configure
from mlopt._base.result import Result
from mlopt.cluster._elbow import ElbowResult, elbow
from mlopt.cluster._kmeans import KMeans
from mlopt.cluster._median import geometric_median
from mlopt.cluster._mini_batch import MiniBatchKMeans
from mlopt.descent._mlp_classifier import MLPClassifier
from mlopt.descent._mlp_regressor import MLPRegressor
from mlopt.linear._logistic import LogisticRegression
from mlopt.linear._moments import Moments
from mlopt.linear._regression import LinearRegression
from mlopt.linear._ridge import Ridge
from mlopt.linear._ridge_cv import RidgeCV
from mlopt.linear._sgd_classifier import SGDClassifier
from mlopt.linear._sgd_regressor import SGDRegressor
from mlopt.linear._solve import lstsq
from mlopt.linear._summary import Summary
from mlopt.optimize._gradient_descent import gradient_descent
from mlopt.optimize._minimize import check_kkt, minimize
from mlopt.optimize._scipy import scipy_method
from mlopt.search._classifier import ZeroOneClassifier
from mlopt.search._function import local_search
from mlopt.svm._kernel import SVR
from mlopt.svm._linear_classifier import LinearSVC
from mlopt.svm._linear_regressor import LinearSVR

__all__ = [
    "SVR",
    "ElbowResult",
    "KMeans",
    "LinearRegression",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "MiniBatchKMeans",
    "Moments",
    "Result",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
    "Summary",
    "ZeroOneClassifier",
    "__version__",
    "check_kkt",
    "elbow",
    "geometric_median",
    "gradient_descent",
    "local_search",
    "lstsq",
    "minimize",
    "objectives",
    "plot",
    "scipy_method",
    "show_config",
]

# A call, since an import alone runs nothing under `python -X lazy_imports=all`.
_configure()
