"""What `SGDRegressor` and `SGDClassifier` share."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
from mlopt._base.attributes import attribute_values
from mlopt._base.parameters import (
    flag,
    fraction,
    non_negative,
    one_of,
    positive,
    real,
    seed_from,
    whole_number,
)
from mlopt._base.planes import PlaneModel, predicted_codes
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._base.scores import accuracy, r_squared
from mlopt._functions import Array
from mlopt.descent._batch import Batch, Start
from mlopt.descent._carried import TRUSTED_ROWS, continued_progress, fresh_progress
from mlopt.descent._frame import Frame
from mlopt.descent._holdout import Holdout, hold_out
from mlopt.descent._losses import loss_fields

_SCHEDULES = ("auto", "stream", "constant", "optimal", "invscaling", "adaptive", "pa1", "pa2")
_METHODS = {"auto": "implicit SGD with variance reduction", "stream": "implicit SGD with averaging"}
_MESSAGES = {
    "converged": "The estimated gap to the global optimum is within tol.",
    "max_iter": "The epochs ran out before the fit converged. Raise max_iter or tol.",
    "stopped": "The callback or the validation score ended the fit.",
    "stalled": 'The schedule stopped improving short of the optimum. Try learning_rate="auto".',
    "diverged": 'The steps diverged. Scale X, lower eta0, or use learning_rate="auto".',
}
_TRIAL_EPOCHS = 20


class StochasticModel(PlaneModel):
    loss: str
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    fit_intercept: bool
    max_iter: int
    tol: float | None
    shuffle: bool
    verbose: int
    epsilon: float
    random_state: Any
    learning_rate: str
    eta0: float
    power_t: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_start: bool
    average: bool | int
    callback: Callback | None

    n_iter_: int
    t_: float
    _progress: dict[str, Any]
    """What `partial_fit` goes on from. Planes are in the user's units."""
    _LOSSES: tuple[str, ...]

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which an L1 penalty makes small."""
        self._check_fitted()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        self._check_fitted()
        values = attribute_values("coef_", self.coef_)
        self.coef_ = values if hasattr(self, "classes_") else values.ravel()
        return self

    def _migrate(self, stored_version: int) -> None:
        if stored_version < 2 and "_progress" in self.__dict__:
            totals = np.zeros(len(self._progress["shown"]))
            self._progress = self._progress | {"given": 0.0, "totals": totals}

    def _current_start(self) -> tuple[Start, Start]:
        coef = self.__dict__.get("coef_")
        intercept = None if coef is None else self.__dict__.get("intercept_")
        return ("coef_", coef), ("intercept_", intercept)

    def _fit(self, batch: Batch, coef_init: Any, intercept_init: Any) -> None:
        options = self._options(streaming=False)
        holdout = None
        if flag("early_stopping", self.early_stopping):
            share, stratify = self.validation_fraction, batch.classes is not None
            batch.weighted, batch.targets, holdout = hold_out(
                batch.table, batch.weighted, batch.targets, share, stratify, options["seed"]
            )
        coef, intercept = ("coef_init", coef_init), ("intercept_init", intercept_init)
        if flag("warm_start", self.warm_start):
            current = self._current_start()
            coef = current[0] if coef_init is None else coef
            intercept = current[1] if intercept_init is None else intercept
        self._descend(batch, options, fresh_progress(batch, options, coef, intercept), holdout)

    def _partial_fit(self, batch: Batch) -> None:
        """`coef_`, `intercept_` and `t_` are the user's to set, and overrule what was carried."""
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        options = self._options(streaming=True)
        steps = max(non_negative("t_", self.__dict__.get("t_", 1)) - 1, 0.0)
        options["seed"] = (options["seed"] + int(steps)) % 2**64
        coef, intercept = self._current_start()
        earlier = None if coef[1] is None else self.__dict__.get("_progress")
        if earlier is not None and earlier["shown"].shape[1] == batch.table.n_columns + 1:
            current = batch.planes_from(coef, intercept)
            progress = continued_progress(batch, options, earlier, current)
        else:
            progress = fresh_progress(batch, options, coef, intercept)
            progress["columns"] = batch.for_stream(progress["columns"], None)
        self._descend(batch, options, progress | {"steps": steps}, None)

    def _options(self, streaming: bool) -> dict[str, Any]:
        options = loss_fields(self.loss, self.epsilon, self._LOSSES)
        name = one_of("learning_rate", self.learning_rate, "auto", *_SCHEDULES[2:])
        if name == "auto" and self.loss == "perceptron":  # Its optimum is the useless plane 0.
            name = "optimal" if self.alpha else "constant"
        if name.startswith("pa") and self.loss not in ("hinge", "epsilon_insensitive"):
            raise ValueError(f'learning_rate={name!r} needs loss="hinge" or "epsilon_insensitive".')
        alpha = (positive if name == "optimal" else non_negative)("alpha", self.alpha)
        penalty = (
            None
            if self.penalty is None
            else one_of("penalty", self.penalty, "l2", "l1", "elasticnet")
        )
        share = float(penalty == "l1")
        if penalty == "elasticnet":
            share = fraction("l1_ratio", self.l1_ratio)
        average = self.average
        average = (
            average if isinstance(average, bool | np.bool_) else whole_number("average", average, 0)
        )
        max_epochs = whole_number("max_iter", self.max_iter)
        tolerance = -1.0 if self.tol is None else non_negative("tol", self.tol)
        return options | {
            "schedule": _SCHEDULES.index("stream" if streaming and name == "auto" else name),
            "penalties": (alpha * (1 - share), alpha * share) if penalty else (0.0, 0.0),
            "rate": alpha if name == "optimal" else positive("eta0", self.eta0),
            "power": real("power_t", self.power_t),
            "average_from": float(average),
            "intercept": flag("fit_intercept", self.fit_intercept),
            "shuffle": flag("shuffle", self.shuffle),
            "max_epochs": 1 if streaming else max_epochs,
            "tolerance": -1.0 if streaming else tolerance,
            "patience": whole_number("n_iter_no_change", self.n_iter_no_change),
            "seed": seed_from(self.random_state),
        }

    def _solve(
        self,
        batch: Batch,
        options: dict[str, Any],
        progress: dict[str, Any],
        holdout: Holdout | None,
    ) -> tuple[dict[str, Any], Frame]:
        table, columns, intercept = batch.table, progress["columns"], options["intercept"]
        ridge, lasso = options["penalties"]
        frame = Frame.plain(table.n_columns)
        if _SCHEDULES[options["schedule"]] in _METHODS:
            frame = Frame.balanced(columns, table, intercept, ridge / progress["bend"])
        with observing(type(self).__name__, self.verbose, self.callback) as observer:
            report = _mlopt_core.descend_planes(
                batch.weighted.rows,
                batch.targets,
                None if holdout is None else _scorer(holdout, frame, batch.classes is not None),
                observer,
                classes=batch.plane_classes(),
                **batch.plane_weights(progress["totals"]),
                weight_factor=columns.n_rows / columns.weight,
                planes=frame.inwards(progress["planes"]),
                averages=frame.inwards(progress["averages"]),
                curvatures=progress["curvatures"],
                steps=progress["steps"],
                **frame.describe(columns, ridge, lasso, intercept),
                **options,
            )
        return report, frame

    def _solve_past_wild_cells(
        self,
        batch: Batch,
        options: dict[str, Any],
        progress: dict[str, Any],
        holdout: Holdout | None,
        objective: float,
    ) -> tuple[dict[str, Any], Frame] | None:
        """A fit in the units of the other cells, if there are wild ones and it beats `objective`.

        On its class's side, such a cell costs nothing, and its size only hides its column. On the
        wrong side it does decide the coefficient, and a short trial shows that.
        """
        tamed = progress["columns"].without_wild_cells(batch.weighted)
        if tamed is None:
            return None
        for epochs in sorted({min(_TRIAL_EPOCHS, options["max_epochs"]), options["max_epochs"]}):
            report, frame = self._solve(
                batch, options | {"max_epochs": epochs}, progress | {"columns": tamed}, holdout
            )
            if not report["objective"] < objective:
                return None
            if report["status"] != "max_iter":
                break
        return report, frame

    def _descend(
        self,
        batch: Batch,
        options: dict[str, Any],
        progress: dict[str, Any],
        holdout: Holdout | None,
    ) -> None:
        table, columns, schedule = batch.table, progress["columns"], _SCHEDULES[options["schedule"]]
        report, frame = self._solve(batch, options, progress, holdout)
        if (
            schedule == "auto"
            and batch.classes is not None
            and (report["status"] != "stopped" or holdout)
        ):
            better = self._solve_past_wild_cells(
                batch, options, progress, holdout, report["objective"]
            )
            report, frame = better or (report, frame)
        if not np.isfinite(report["objective"]):
            raise ValueError(f"Floating-point overflow. {_MESSAGES['diverged']}")
        result = _to_result(report, schedule, watched=options["tolerance"] >= 0)
        if result.status == "diverged" or (
            result.status == "max_iter" and options["tolerance"] >= 0
        ):
            warnings.warn(result.message, ConvergenceWarning, stacklevel=4)
        best = frame.outwards(report["best"])
        steps = progress["steps"] + result.n_iter * batch.weighted.n_rows
        progress = progress | {
            "columns": tuple(columns),
            "planes": frame.outwards(report["planes"]),
            "averages": frame.outwards(report["averages"]),
            "shown": best,
            "given": progress["given"] if columns.n_rows < TRUSTED_ROWS else 0.0,
            "curvatures": report["curvatures"],
            "steps": steps,
        }
        self._adopt(
            table.n_columns,
            table.names,
            coef_=best[0, :-1].copy() if batch.classes is None else best[:, :-1].copy(),
            intercept_=best[:, -1].copy(),
            n_iter_=result.n_iter,
            t_=steps + 1,
            result_=result,
            _progress=progress,
            **({} if batch.classes is None else {"classes_": batch.classes}),
        )


def _scorer(holdout: Holdout, frame: Frame, classifies: bool) -> Callable[[Array], float]:
    def score(planes: Array) -> float:
        planes = frame.outwards(planes)
        values = _mlopt_core.predict_linear(holdout.rows, planes[:, :-1], planes[:, -1])
        if classifies:
            return accuracy(holdout.targets, predicted_codes(values), holdout.weights)
        return r_squared(holdout.targets, values, holdout.weights)

    return score


def _to_result(report: dict[str, Any], schedule: str, watched: bool) -> Result:
    status = report["status"]
    unwatched = status == "max_iter" and not watched
    return Result(
        fun=report["objective"],
        success=status == "converged",
        status=status,
        message="The fit made the epochs that were asked for." if unwatched else _MESSAGES[status],
        n_iter=len(report["history"]),
        history=report["history"],
        method=_METHODS.get(schedule, f"SGD with the {schedule} schedule"),
        details={"gap_estimate": report["gap"]},
    )
