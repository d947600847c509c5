"""What stochastic gradient descent carries from one call to the next, in the user's units.

columns      the statistics of all the rows so far
totals       their weight in each class, if class weights need it
planes       where the steps have got to, and `averages` their running means
shown        `coef_` and `intercept_` as they were reported, to tell if the user has changed them
given        the coefficients that the user started from, or 0, until the scales are trusted
curvatures   each plane's typical second derivative of the loss, and `bend` the first guess at it
steps        the rows seen
"""

from typing import Any

import numpy as np

from mlopt._base.planes import check_plane_memory
from mlopt._columns import Columns
from mlopt._functions import Array
from mlopt.descent._batch import Batch, Start

TRUSTED_ROWS = 30
"""Fewer rows than this say little about the columns' scales."""


def fresh_progress(
    batch: Batch, options: dict[str, Any], coef: Start, intercept: Start
) -> dict[str, Any]:
    check_plane_memory(batch.table, batch.n_planes)
    planes = batch.planes_from(coef, intercept)
    # Until the rows say more, the loss bends as it does at the targets' typical spread.
    bend = 0.25
    if batch.classes is None:
        step = max(1, len(batch.targets) // 256)
        sample = np.sort(batch.targets[::step])
        middle = sample[len(sample) // 2]
        spread = float(np.abs(sample - middle).mean()) or 1.0
        bend = min(1 / (options["softness"] or 1e-300), options["greatest_slope"] / spread) or 1
        starts_at_median = options["schedule"] < 2 and options["intercept"]
        if starts_at_median and coef[1] is None and intercept[1] is None:
            planes[0, -1] = middle
    return {
        "columns": Columns.of(batch.weighted),
        "totals": batch.class_totals(),
        "planes": planes,
        "averages": planes,
        "given": 0.0 if coef[1] is None else planes[:, :-1],
        "curvatures": np.zeros(len(planes)),
        "bend": bend,
        "steps": 0.0,
    }


def continued_progress(
    batch: Batch, options: dict[str, Any], earlier: dict[str, Any], current: Array
) -> dict[str, Any]:
    """`current` holds the model's attributes. They have the same columns as the `earlier` rows."""
    before = Columns(*earlier["columns"])
    columns = before.merged(batch.for_stream(Columns.of(batch.weighted), before))
    progress: dict[str, Any] = earlier | {"columns": columns}
    if len(current) != len(earlier["shown"]):
        progress |= dict.fromkeys(("totals", "curvatures"), np.zeros(len(current)))
    progress["totals"] = progress["totals"] + batch.class_totals()
    if not np.array_equal(current, earlier["shown"]):
        progress |= {"planes": current, "averages": current, "given": current[:, :-1]}
    elif before.n_rows < TRUSTED_ROWS and options["schedule"] == 1:
        # A column that seemed to vary little has had its coefficient moved too far.
        spreads = before.variances, columns.variances
        shrink = np.sqrt(np.minimum(spreads[0], spreads[1]) / spreads[1].clip(1e-300))
        for name in ("planes", "averages"):
            progress[name] = planes = earlier[name].copy()
            learnt = planes[:, :-1] - earlier["given"]
            planes[:, -1] += learnt * (1 - shrink) @ before.means * options["intercept"]
            planes[:, :-1] = earlier["given"] + learnt * shrink
    return progress
