"""What `SGDRegressor` and `SGDClassifier` share."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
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
from mlopt._base.planes import PlaneModel, check_plane_memory, predicted_codes
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._base.scores import accuracy, r_squared
from mlopt._columns import Columns
from mlopt._data import Table, WeightedRows, as_floats
from mlopt._functions import Array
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
_TRUSTED_ROWS = 30
_TRIAL_EPOCHS = 20


@dataclass(slots=True)
class Batch:
    table: Table
    weighted: WeightedRows
    targets: NDArray[Any]
    """Numbers or class numbers, for the rows of positive weight."""
    classes: NDArray[Any] | None = None

    def plane_classes(self) -> Array:
        count = 0 if self.classes is None else len(self.classes)
        return np.arange(count == 2, count, dtype=np.float64)

    def for_stream(self, columns: Columns, earlier: Columns | None) -> Columns:
        """A wild cell would hide its column for good. In a regression, the optimum does so too."""
        if self.classes is None:
            return columns
        return columns.without_wild_cells(self.weighted, earlier) or columns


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
        self.coef_ = self._dense_coefficients()
        return self

    def _dense_coefficients(self) -> Array:
        stored: Any = self.coef_
        if not sparse.issparse(stored):
            return self.coef_
        return np.asarray(stored.toarray() if hasattr(self, "classes_") else stored.toarray()[0])

    def _fit(self, batch: Batch, coef_init: Any, intercept_init: Any) -> None:
        options = self._options(streaming=False)
        holdout = None
        if flag("early_stopping", self.early_stopping):
            share, stratify = self.validation_fraction, batch.classes is not None
            batch.weighted, batch.targets, holdout = hold_out(
                batch.table, batch.weighted, batch.targets, share, stratify, options["seed"]
            )
        if flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            coef_init = self._dense_coefficients() if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        progress = self._fresh_progress(batch, options, coef_init, intercept_init)
        self._descend(batch, options, progress, holdout)

    def _partial_fit(self, batch: Batch) -> None:
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        options = self._options(streaming=True)
        if not hasattr(self, "_progress"):
            progress = self._fresh_progress(batch, options)
            progress["columns"] = batch.for_stream(progress["columns"], None)
            self._descend(batch, options, progress, None)
            return
        progress = self._progress.copy()
        before = Columns(*progress["columns"])
        columns = before.merged(batch.for_stream(Columns.of(batch.weighted), before))
        progress["columns"] = columns
        options["seed"] = (options["seed"] + int(progress["steps"])) % 2**64
        current = np.column_stack([np.atleast_2d(self._dense_coefficients()), self.intercept_])
        if not np.array_equal(current, progress["shown"]):  # The user has set the coefficients.
            progress["planes"] = progress["averages"] = current
        elif before.n_rows < _TRUSTED_ROWS and options["schedule"] == 1:
            # A column that seemed to vary little has been given too large a coefficient.
            spreads = before.variances, columns.variances
            shrink = np.sqrt(np.minimum(spreads[0], spreads[1]) / spreads[1].clip(1e-300))
            for name in ("planes", "averages"):
                progress[name] = planes = progress[name].copy()
                planes[:, -1] += planes[:, :-1] * (1 - shrink) @ before.means * options["intercept"]
                planes[:, :-1] *= shrink
        self._descend(batch, options, progress, None)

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

    def _fresh_progress(
        self, batch: Batch, options: dict[str, Any], coef: Any = None, intercept: Any = None
    ) -> dict[str, Any]:
        n_planes = max(len(batch.plane_classes()), 1)
        check_plane_memory(batch.table, n_planes)
        planes = np.zeros((n_planes, batch.table.n_columns + 1))
        # Until the rows say more, the loss bends as it does at the targets' typical spread.
        bend = 0.25
        if batch.classes is None:
            step = max(1, len(batch.targets) // 256)
            sample = np.sort(batch.targets[::step])
            middle = sample[len(sample) // 2]
            spread = float(np.abs(sample - middle).mean()) or 1.0
            bend = min(1 / (options["softness"] or 1e-300), options["greatest_slope"] / spread) or 1
            planes[0, -1] = middle * (
                options["schedule"] < 2 and options["intercept"] and coef is None
            )
        for name, given, part in [
            ("coef_init", coef, planes[:, :-1]),
            ("intercept_init", intercept, planes[:, -1]),
        ]:
            if given is not None:
                values = as_floats(name, given)[0]
                if values.size != part.size or not np.isfinite(values).all():
                    raise ValueError(
                        f"{name}, or the warm start, must hold finite values of shape "
                        f"{part.shape}, got shape {values.shape}."
                    )
                part[:] = values.reshape(part.shape)
        return {
            "columns": Columns.of(batch.weighted),
            "planes": planes,
            "averages": planes,
            "curvatures": np.zeros(len(planes)),
            "bend": bend,
            "steps": 0.0,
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
