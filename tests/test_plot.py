import importlib.util
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist

import mlopt
import reference
from mlopt import plot

X = reference.blobs(300, 5, 3)


@pytest.fixture
def ax():
    figure, axes = pyplot.subplots()
    yield axes
    figure.canvas.draw()
    pyplot.close("all")


def test_elbow_marks_its_choice(ax):
    scan = mlopt.elbow(X, random_state=0)
    assert scan.plot(ax) is ax
    assert_array_equal(ax.lines[0].get_ydata(), scan.inertias)
    assert_array_equal(ax.collections[0].get_offsets(), [[3, scan.inertias[2]]])
    assert mlopt.elbow(np.ones((9, 2))).plot().get_title() == "No elbow"


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [1, 2, 5])
@pytest.mark.parametrize("k", [1, 3])
def test_clusters_shows_every_row_and_centre(ax, k, n_columns, layout):
    data = layout(X[:, :n_columns])
    model = mlopt.KMeans(k, random_state=0).fit(data)
    assert plot.clusters(data, model, ax) is ax
    rows, centres = (collection.get_offsets() for collection in ax.collections)
    assert (len(rows), len(centres)) == (300, k)
    if n_columns > 1:  # Three centres lie in a plane, so the view keeps their distances.
        assert_allclose(pdist(centres), pdist(model.cluster_centers_))


def test_column_names_stay_text(ax):
    frame = pd.DataFrame(X[:, :2], columns=[r"$\broken{$", "cost in $ and $"])
    plot.clusters(frame, mlopt.KMeans(3).fit(frame), ax)
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(frame.columns)


@pytest.mark.parametrize("n_columns", [1, 4])
def test_fit_and_residuals(ax, n_columns):
    rows, y = X[:, :n_columns], pd.Series(X[:, 4], name="$ and $")
    model = mlopt.LinearRegression().fit(rows, y)
    assert plot.fit(rows, y, model, ax) is ax
    assert ax.get_ylabel() == "$ and $"
    assert plot.residuals(rows, y, model, ax) is ax
    across = rows[:, 0] if n_columns == 1 else model.predict(rows)
    assert_array_equal(ax.collections[0].get_offsets(), np.column_stack([across, y]))
    assert_array_equal(ax.collections[1].get_offsets()[:, 1], y - model.predict(rows))


def test_convergence_of_models_and_results(ax):
    model, median = mlopt.KMeans(6).fit(X), mlopt.geometric_median(X)
    assert plot.convergence(median, plot.convergence(model, ax)) is ax
    assert_array_equal(ax.lines[0].get_ydata(), model.result_.history)
    assert_array_equal(ax.lines[1].get_ydata(), median.history)
    with pytest.raises(TypeError, match="fitted estimator"):
        plot.convergence(mlopt.KMeans())


def test_missing_matplotlib_gives_the_install_command(monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    fresh = importlib.util.module_from_spec(plot.__spec__)  # Its lazy imports are yet to run.
    plot.__spec__.loader.exec_module(fresh)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        fresh.convergence(mlopt.geometric_median(X))


@pytest.mark.parametrize("n_columns", [1, 2, 5])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_boundary_rings_the_errors_and_keeps_labels_as_text(n_columns, form, ax):
    rows = form(reference.blobs(90, n_columns, 2, spread=6))
    labels = np.array(["_$a^{$", "b"])[np.arange(90) % 2]
    model = mlopt.ZeroOneClassifier(random_state=0).fit(rows, labels)
    plot.boundary(rows, labels, model, ax)
    assert len(ax.collections[-1].get_offsets()) == model.n_errors_
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["_$a^{$", "b"]


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize("steps", [0, 30])
def test_path_draws_every_point(size, steps, ax):
    bowl = mlopt.objectives.quadratic(np.diag(np.arange(1, size + 1)))
    result = mlopt.gradient_descent(bowl, np.ones(size), step=0.1, max_iter=steps)
    assert len(plot.path(bowl, result, ax).lines[-1].get_xdata()) == steps + 1
