"""Plots. Each draws on `ax`, or on a new figure, and returns the axes. They need matplotlib."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from mlopt._base.result import Result
from mlopt._data import Table, as_labels, as_table, as_targets, codes_in, frame_like
from mlopt._functions import scalar_function
from mlopt._providers import in_memory
lazy from mlopt.cluster._elbow import ElbowResult
lazy from mlopt.cluster._kmeans import KMeans

__all__ = ["boundary", "clusters", "convergence", "elbow", "fit", "path", "residuals"]


def elbow(result: ElbowResult, ax: Axes | None = None) -> Axes:
    """Draw the inertia against k, and mark the elbow and the other candidates."""
    ax = _axes(ax)
    ax.plot(result.ks, result.inertias, marker="o", markersize=3, color="C0")
    marks = [([result.k] if result.k else [], "elbow", "C3"), (result.candidates, "also", "C1")]
    for ks, name, colour in marks:
        if ks:
            marked = np.isin(result.ks, ks)
            label = f"{name}: k = {', '.join(map(str, ks))}"
            style: dict[str, Any] = {"facecolors": "none", "edgecolors": colour, "linewidths": 2}
            ax.scatter(result.ks[marked], result.inertias[marked], 150, label=label, **style)
            ax.legend()
    if result.inertias[-1] > 0:
        ax.set_yscale("log")  # The score compares ratios, which a linear axis would hide.
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="number of clusters, k", ylabel="inertia")
    ax.set_title("Elbow curve" if result.k else "No elbow")
    return ax


def clusters(X: Any, model: KMeans, ax: Axes | None = None) -> Axes:
    """Draw every row of X in the colour of its cluster, and the centres.

    With more than two columns, the view is the plane in which the centres spread most.
    """
    (X,) = in_memory(X)
    labels = np.asarray(model.predict(X))
    (x, y), (centre_x, centre_y), names = _flat_view(
        as_table(X), model.cluster_centers_.astype(float), labels
    )
    ax = _axes(ax)
    size = _marker_size(len(labels))
    # The ten strong colours of the palette come before the ten pale ones.
    colours = 2 * labels % 20 + labels // 10 % 2
    ax.scatter(x, y, c=colours, cmap="tab20", vmin=0, vmax=19, s=size, lw=0, rasterized=True)
    ax.scatter(centre_x, centre_y, marker="X", s=70, c="black", edgecolors="white", label="centres")
    _name_axes(ax, names[0], names[1])
    if model.n_features_in_ == 1:
        ax.locator_params(axis="y", integer=True)
    ax.set_title(f"{len(model.cluster_centers_)} clusters")
    return ax


def fit(X: Any, y: Any, model: Any, ax: Axes | None = None) -> Axes:
    """Draw a regression's data and fit, against X if that is one column, else the prediction."""
    X, y = in_memory(X, y)
    table = as_table(X)
    truth, predictions, target_name = _one_target(X, y, model)
    across, name = predictions, "prediction"
    if table.n_columns == 1:
        across = (table.values.toarray() if table.is_sparse else table.values)[:, 0]
        name = "column 0" if table.names is None else table.names[0]
    ax = _axes(ax)
    ax.scatter(across, truth, s=_marker_size(len(truth)), lw=0, rasterized=True, label="data")
    order = np.argsort(across)
    ax.plot(across[order], predictions[order], color="C3", label="fit")
    _name_axes(ax, name, target_name)
    ax.legend(
        loc="upper left" if predictions[order[0]] <= predictions[order[-1]] else "upper right"
    )
    return ax


def residuals(X: Any, y: Any, model: Any, ax: Axes | None = None) -> Axes:
    """Draw a regression's residuals against its predictions. A sound fit leaves no pattern."""
    X, y = in_memory(X, y)
    truth, predictions, _ = _one_target(X, y, model)
    ax = _axes(ax)
    ax.scatter(predictions, truth - predictions, s=_marker_size(len(truth)), lw=0, rasterized=True)
    ax.axhline(0, color="C3")
    _name_axes(ax, "prediction", "residual")
    return ax


def boundary(X: Any, y: Any, model: Any, ax: Axes | None = None) -> Axes:
    """Draw the rows by class over a classifier's regions, and ring those that it gets wrong.

    With other than two columns, the model must be linear with two classes. The view is then its
    score against the direction in which the rows spread most within the plane.
    """
    X, y = in_memory(X, y)
    table = as_table(X)
    labels = as_labels(y, table.n_rows)
    wrong = model.predict(X) != labels
    ax = _axes(ax)
    if table.n_columns == 2:
        (across, up), _, names = _flat_view(table, np.zeros((1, 2)), np.zeros(0, np.int32))
        _shade_classes(ax, across, up, model, X, table.names)
    elif np.ndim(getattr(model, "coef_", 0)) == 2 and len(model.classes_) == 2:
        across, up = model.decision_function(X), _widest_within(table.values, model.coef_[0])
        names = ["score", "widest direction within the plane"]
        ax.axvline(0, color="black", lw=1)
    else:
        raise ValueError("This plot needs two columns, or a linear model of two classes.")
    size = _marker_size(len(labels))
    for code, label in enumerate(model.classes_):
        rows = labels == label
        style: dict[str, Any] = {"color": f"C{code}", "lw": 0, "rasterized": True}
        ax.scatter(across[rows], up[rows], size, **style)
    dots = ax.collections[-len(model.classes_) :]
    ax.scatter(across[wrong], up[wrong], 3 * size, facecolors="none", edgecolors="black", lw=0.5)
    titles = [f" {label}" for label in model.classes_]
    for text in ax.legend(dots, titles, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set(parse_math=False, usetex=False)
    _name_axes(ax, names[0], names[1])
    ax.set_title(f"{type(model).__name__}: {np.count_nonzero(wrong)} of {len(wrong)} wrong")
    return ax


def convergence(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the objective after each step, for a `Result` or a fitted estimator."""
    result = getattr(result, "result_", result)
    if not isinstance(result, Result):
        raise TypeError(f"Expected a Result or a fitted estimator, got {type(result).__name__}.")
    ax = _axes(ax)
    history = result.history if len(result.history) else np.array([result.fun])
    steps = np.arange(len(history)) + min(result.n_iter, 1)
    ax.plot(steps, history, marker="o" if len(history) <= 100 else "", markersize=3)
    if 0 < 10 * history.min() < history.max():
        ax.set_yscale("log")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set(xlabel="step", ylabel="objective")
    ax.set_title(f"{result.method}: {result.status}", parse_math=False, wrap=True)
    return ax


def path(fun: Any, result: Result, ax: Axes | None = None) -> Axes:
    """Draw the steps of `gradient_descent` on the curve of `fun`, or over its contours.

    With more than two variables, the view is the plane through the result in which the path
    spreads most.
    """
    function, points = scalar_function("fun", fun), result.path
    points = points[np.isfinite(points).all(axis=1)]
    ax = _axes(ax)
    style: dict[str, Any] = {"marker": "o", "markersize": 3, "color": "C3"}
    if points.shape[1] == 1:
        ticks = _ticks(points[:, 0], 300, 0.3)
        ax.plot(ticks, [function(x) for x in ticks[:, None].copy()], color="C0")
        ax.plot(points[:, 0], [function(x) for x in points.copy()], **style)
        ax.set(xlabel="x", ylabel="f(x)")
        return ax
    origin, plane, names = np.zeros(2), np.eye(2), ["x[0]", "x[1]"]
    if points.shape[1] > 2:
        origin, names = np.asarray(result.x), ["first direction", "second direction"]
        spread = np.vstack([points - origin, np.zeros_like(origin)])
        plane = np.linalg.svd(spread, full_matrices=False)[2][:2]
    across, up = plane @ (points - origin).T
    grid = np.array(np.meshgrid(_ticks(across, 80, 0.3), _ticks(up, 80, 0.3)))
    values = np.array(
        [[function(origin + x @ plane) for x in line] for line in grid.transpose(1, 2, 0)]
    )
    levels = np.unique(np.quantile(values[np.isfinite(values)], np.linspace(0.05, 1, 14) ** 2))
    ax.contour(*grid, values, levels, colors="C0", linewidths=0.7, linestyles="solid")
    ax.plot(across, up, **style)
    _name_axes(ax, names[0], names[1])
    return ax


def _ticks(values: Any, count: int, margin: float) -> Any:
    extra = margin * (np.ptp(values.astype(float)) or 1)
    return np.linspace(values.min() - extra, values.max() + extra, count)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        subplots = pyplot.subplots
    except ImportError as error:
        raise ImportError(
            'Plots need matplotlib. Run pip install ".[plot]" in the mlopt clone, '
            "or pip install matplotlib."
        ) from error
    return subplots(layout="constrained")[1]


def _marker_size(n_points: int) -> float:
    return float(np.clip(20_000 / n_points, 1, 20))


def _name_axes(ax: Axes, across: str, up: str) -> None:
    """Column names are text, never mathematics."""
    ax.set_xlabel(across, parse_math=False, usetex=False)
    ax.set_ylabel(up, parse_math=False, usetex=False)


def _shade_classes(ax: Axes, across: Any, up: Any, model: Any, like: Any, names: Any) -> None:
    grid = np.meshgrid(_ticks(across, 400, 0.05), _ticks(up, 400, 0.05))
    points = np.column_stack([grid[0].ravel(), grid[1].ravel()])
    if names is not None:
        points = frame_like(like, names, points)
    codes = codes_in(model.classes_, model.predict(points)).reshape(grid[0].shape)
    levels = np.arange(len(model.classes_) + 1) - 0.5
    colours = [f"C{code}" for code in range(len(model.classes_))]
    ax.contourf(*grid, codes, levels, colors=colours, alpha=0.15)


def _widest_within(X: Any, normal: NDArray[np.float64]) -> Any:
    some = _some_rows(X, 200)
    spread = some - some.mean(axis=0)
    spread = spread - np.outer(spread @ normal, normal) / (normal @ normal or 1)
    return X @ np.linalg.svd(spread, full_matrices=False)[2][0] * (len(normal) > 1)


def _some_rows(X: Any, count: int) -> Any:
    some = X[:: max(1, X.shape[0] // count)]
    return some.toarray() if sparse.issparse(some) else some


def _one_target(X: Any, y: Any, model: Any) -> tuple[NDArray[Any], NDArray[Any], str]:
    predictions = np.asarray(model.predict(X))
    targets, _ = as_targets(y, len(predictions), "y")
    if targets.n_columns != 1 or predictions.size != len(predictions):
        raise ValueError("This plot needs a model and a y with one target.")
    return targets.values[:, 0], predictions.ravel(), str(getattr(y, "name", None) or "y")


def _flat_view(
    table: Table, centres: NDArray[np.float64], labels: NDArray[np.int32]
) -> tuple[Any, Any, list[str]]:
    """The two coordinates of the rows and of the centres, and the names of the axes."""
    X = table.values
    if table.n_columns > 2:
        plane = _widest_plane(X, centres)
        return (X @ plane).T, (centres @ plane).T, ["first direction", "second direction"]
    columns = (X.toarray() if sparse.issparse(X) else X).T
    names = ["column 0", "column 1"] if table.names is None else list(table.names)
    if table.n_columns == 2:
        return columns, centres.T, names
    return (columns[0], labels), (centres[:, 0], range(len(centres))), [names[0], "cluster"]


def _widest_plane(X: Any, centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """The centres' two principal directions. Some rows, weighted lightly, fill in for k < 3."""
    some = _some_rows(X, 50)
    middle = centres.mean(axis=0)
    spread = np.vstack([centres - middle, 1e-3 * (some - middle)])
    return np.asarray(np.linalg.svd(spread, full_matrices=False)[2][:2].T)
