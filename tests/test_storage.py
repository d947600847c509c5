import copy
import inspect
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import estimators
import mlopt
import reference

STORED = Path(__file__).parent / "stored"
X = reference.blobs(90, 6, 3)


def test_pickles_name_only_public_classes():
    stored = pickle.dumps(mlopt.elbow(X, random_state=0))
    assert b"mlopt._" not in stored
    assert b"mlopt.cluster" not in stored
    assert pickle.loads(stored).model.result_.success


CLASSES = [one for name in mlopt.__all__ if isinstance(one := getattr(mlopt, name), type)]


class Subclass(mlopt.KMeans):
    pass


@pytest.mark.parametrize("kind", CLASSES)
def test_a_public_class_shows_its_source_and_is_stored_under_its_public_name(kind):
    assert re.search(rf"^class {kind.__name__}\b", inspect.getsource(kind), re.MULTILINE)
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        stored = pickle.dumps(object.__new__(kind), protocol)
        assert type(Recorder(io.BytesIO(stored)).load()) is kind
    assert {module for module in modules if "mlopt" in module} == {"mlopt"}


def test_a_subclass_is_stored_as_itself():
    for duplicate in (copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))):
        model = duplicate(Subclass(5))
        assert (type(model), model.n_clusters) == (Subclass, 5)


@pytest.mark.parametrize("name", ["young_streams_1", "young_streams_2"])
def test_streams_of_a_few_rows_go_on_as_they_would_have(name):
    """The files hold `X`, y, models of its first three rows, and their predictions after three
    more. They are never to be written again."""
    rows, y, cases = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    for model, predictions in cases:
        assert_allclose(model.partial_fit(rows[3:6], y[3:6]).predict(rows), predictions, atol=1e-5)


def test_format_1_still_opens():
    """The file holds `X` and `elbow(X, random_state=0)`. It is never to be written again."""
    rows, scan = pickle.loads((STORED / "elbow_1.pickle").read_bytes())
    model = scan.model
    assert scan.k == model.n_clusters == 3
    assert_array_equal(model.predict(rows), model.labels_)
    assert_allclose([-model.score(rows), model.result_.fun, scan.inertias[2]], model.inertia_)
    assert model.get_params().keys() == mlopt.KMeans().get_params().keys()
    assert np.isfinite(model.fit(rows).inertia_)


def test_format_1_regressions_still_open():
    """The file holds `X`, `y`, and what was made from them. It is never to be written again."""
    stored = (STORED / "linear_1.pickle").read_bytes()
    rows, y, moments, summary, *models = pickle.loads(stored)
    for model in models:
        assert_allclose(model.predict(rows), clone(model).fit(rows, y).predict(rows), rtol=1e-12)
    regression = models[0]
    assert_allclose(regression.summary().standard_errors, summary.standard_errors, rtol=1e-12)
    twice = clone(regression).fit_moments(moments + moments)
    assert_allclose(regression.partial_fit(rows, y).coef_, twice.coef_, rtol=1e-12)


def test_format_1_learners_still_open():
    """The file holds `X`, and fitted models with their y and predictions. It is never rewritten."""
    stored = (STORED / "learners_1.pickle").read_bytes()
    rows, report, cases = pickle.loads(stored)
    assert_allclose(report.bound_multipliers, [2, 0], atol=1e-9)
    for model, y, predictions in cases:
        assert_allclose(model.predict(rows), predictions, atol=1e-9)
        assert model.get_params().keys() == type(model)().get_params().keys()
        if hasattr(model, "partial_fit"):
            assert model.partial_fit(rows, y).score(rows, y) > 0.9


def test_format_3_convex_models_still_open():
    """The file holds sparse `X`, y, and models with their scores. It is never written again."""
    rows, y, cases = pickle.loads((STORED / "convex_3.pickle").read_bytes())
    for model, scores in cases:
        assert_allclose(model.decision_function(rows), scores, atol=1e-9)
        if hasattr(model, "partial_fit"):
            before = model.score(rows, y)
            assert model.partial_fit(rows, y).score(rows, y) >= before > 0.8


def test_format_1_streams_still_open():
    """The file holds `X`, a model fitted to it, and its centres after half of it again."""
    rows, model, next_centres = pickle.loads((STORED / "stream_1.pickle").read_bytes())
    assert_array_equal(model.predict(rows), model.labels_)
    assert_allclose(model.partial_fit(rows[::2]).cluster_centers_, next_centres, rtol=1e-12)


def test_every_estimator_has_a_stored_model():
    stored = b"".join(path.read_bytes() for path in STORED.iterdir())
    for name in map(estimators.name, estimators.EVERY):
        spellings = name, f"{name}._blank"  # Of the formats, with pickle's length before each.
        assert any(bytes([len(one)]) + one.encode() in stored for one in spellings)


def test_a_later_format_is_refused():
    state = mlopt.KMeans().__getstate__() | {"_mlopt_format": 99}
    with pytest.raises(ValueError, match=r"format 99.*Upgrade mlopt"):
        mlopt.KMeans().__setstate__(state)
