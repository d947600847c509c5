"""Ridge regression that chooses its penalty."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
lazy from sklearn.metrics import get_scorer
lazy from sklearn.model_selection import GridSearchCV

from mlopt._base.memory import room_for_blas
from mlopt._base.parameters import one_of
from mlopt._base.storage import public
from mlopt._data import as_table
from mlopt._providers import in_memory
from mlopt.linear._centred import Array
from mlopt.linear._leave_one_out import leave_one_out
from mlopt.linear._model import LinearModel
from mlopt.linear._problem import Problem
from mlopt.linear._ridge import Ridge, checked_alphas


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer, which wants a model and its input, judge predictions made already."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class _FoldRidge(Ridge):
    """Folds are cut from one array of floats, which hides the rounding of narrower columns."""

    def __init__(self, alpha: Any, fit_intercept: bool, source_dtypes: Any) -> None:
        super().__init__(alpha, fit_intercept=fit_intercept)
        self.source_dtypes = source_dtypes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = replace(as_table(X), source_dtypes=self.source_dtypes)
        return self._fit_problem(Problem.of(table, y, sample_weight))


@public
class RidgeCV(LinearModel):
    """`Ridge` with `alpha` chosen by exact leave-one-out error, from one factorisation.

    Parameters
    ----------
    alphas : array, default (0.1, 1.0, 10.0)
        At least 0. The first of equally good ones is chosen, and never one whose score is NaN.
    fit_intercept : bool, default True
    scoring : str or callable, optional
        A scikit-learn scorer. The default is minus the mean weighted squared error, or R^2 with
        `cv`.
    cv : int or splitter, optional
        Use these folds and not leave-one-out.
    store_cv_results : bool, default False
    alpha_per_target : bool, default False
    gcv_mode
        Accepted for compatibility, and changes nothing.

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (n_targets,) with `alpha_per_target`
    coef_, intercept_, result_
        Those of `Ridge(alpha_)` on all the rows.
    cv_results_ : ndarray of shape (n_rows, n_alphas) or (n_rows, n_targets, n_alphas)
        With `store_cv_results`: each left-out row's weighted squared error or, with `scoring`, its
        prediction. Rows of weight 0 have 0.
    """

    alpha_: Any
    best_score_: Any

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, and fit with it to all the rows.

        With scikit-learn's metadata routing enabled, `params` go to the splitter and the scorer
        that request them, such as `groups` to `GroupKFold`.
        """
        if params and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"Passing {sorted(params)} to RidgeCV.fit needs "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        alphas = checked_alphas("alphas", self.alphas)
        if len(alphas) == 0:
            raise ValueError(f"alphas must hold at least one number, got {self.alphas!r}.")
        for name in ("store_cv_results", "alpha_per_target"):
            if one_of(name, getattr(self, name), True, False) and self.cv is not None:
                raise ValueError(f"{name}=True needs cv=None.")
        X, y, sample_weight, *values = in_memory(X, y, sample_weight, *params.values())
        metadata = dict(zip(params, values, strict=True))
        if sample_weight is not None:
            metadata["sample_weight"] = sample_weight
        problem = Problem.of(as_table(X), y, sample_weight)
        if self.cv is None:
            scores, fitted = self._leave_one_out(problem, alphas, metadata)
        else:
            scores, fitted = self._fold_scores(problem, alphas, metadata), {}
        if np.isnan(scores).all(axis=-1).any():
            raise ValueError(
                f"The score is NaN for every alpha, with scoring={self.scoring!r} and "
                f"cv={self.cv!r}. R^2 needs 2 rows in each fold: for leave-one-out, pass cv=None."
            )
        best = np.nanmax(scores, axis=-1)
        alpha = alphas[np.argmax(scores == best[..., None], axis=-1)]
        ridge = Ridge(alpha, fit_intercept=self.fit_intercept)._fit_problem(problem)
        self.__dict__.pop("cv_results_", None)
        fitted |= {name: getattr(ridge, name) for name in ("coef_", "intercept_", "result_")}
        table = problem.table
        self._adopt(table.n_columns, table.names, alpha_=alpha, best_score_=best, **fitted)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """What `fit` passes on to the scorer and the splitter."""
        return (
            MetadataRouter(owner=self)
            .add_self_request(self)
            .add(
                scorer=self._scorer(),
                method_mapping=MethodMapping().add(caller="fit", callee="score"),
            )
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return get_scorer(self.scoring)
        scorer = get_scorer("r2")
        routed = get_config()["enable_metadata_routing"]
        return scorer.set_score_request(sample_weight=True) if routed else scorer

    def _leave_one_out(
        self, problem: Problem, alphas: Array, metadata: dict[str, Any]
    ) -> tuple[Array, dict[str, Any]]:
        if problem.weighted.n_rows < 2:
            raise ValueError("Leave-one-out needs 2 rows of non-zero weight, got n_samples = 1.")
        if get_config()["enable_metadata_routing"]:
            metadata = dict(process_routing(self, "fit", **metadata).scorer.score)
        keep = bool(self.store_cv_results) or self.scoring is not None
        with room_for_blas(problem.most_bytes(len(alphas))):
            squares, residuals = leave_one_out(problem, self._has_intercept(), alphas, keep)
        kept = slice(None) if problem.weighted.kept is None else problem.weighted.kept
        separately = self.alpha_per_target and residuals.shape[1] > 1
        if self.scoring is None:
            values = np.square(residuals, out=residuals)
            scores = -squares / problem.weighted.n_rows
            scores = scores if separately else scores.mean(axis=0)
        else:
            truth = problem.targets.values[kept]
            if problem.weighted.weights is not None:
                residuals /= np.sqrt(problem.weighted.weights, dtype=np.float64)[:, None, None]
            values = truth[:, :, None] - residuals
            n_targets, options = truth.shape[1], _for_kept_rows(metadata, problem)
            parts = list(range(n_targets)) if separately or n_targets == 1 else [slice(None)]
            by_part = [self._scores(values[:, one], truth[:, one], options) for one in parts]
            scores = np.array(by_part if separately else by_part[0])
        if not self.store_cv_results:
            return scores, {}
        results = np.zeros((problem.table.n_rows, *values.shape[1:]))
        results[kept] = values
        return scores, {"cv_results_": results[:, 0] if problem.flat else results}

    def _scores(self, predictions: Array, truth: Array, options: dict[str, Any]) -> list[float]:
        scorer = self._scorer()
        return [scorer(_Echo(), one, truth, **options) for one in np.moveaxis(predictions, -1, 0)]

    def _fold_scores(self, problem: Problem, alphas: Array, metadata: dict[str, Any]) -> Array:
        ridge = _FoldRidge(1.0, self.fit_intercept, problem.table.source_dtypes)
        if get_config()["enable_metadata_routing"]:
            ridge.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(
            ridge,
            {"alpha": alphas},
            cv=self.cv,
            scoring=self.scoring,
            refit=False,
            error_score="raise",
        )
        targets = problem.targets.values
        search.fit(
            problem.table.values, targets[:, 0] if problem.n_targets == 1 else targets, **metadata
        )
        return np.asarray(search.cv_results_["mean_test_score"])


def _for_kept_rows(metadata: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """A scorer sees only the rows of positive weight, so its values for each row are cut too."""
    kept, n_rows = problem.weighted.kept, problem.table.n_rows
    cut: dict[str, Any] = {
        name: np.asarray(value)[kept]
        for name, value in metadata.items()
        if kept is not None and np.shape(value)[:1] == (n_rows,)
    }
    if metadata.get("sample_weight") is not None:
        cut["sample_weight"] = problem.weighted.weights
    return metadata | cut
