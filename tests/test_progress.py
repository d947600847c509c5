import pytest
from numpy.testing import assert_array_equal

import reference
from mlopt import KMeans

X = reference.blobs(2000, 4, 3, spread=5)


def test_a_callback_sees_every_step_and_changes_nothing():
    seen = []
    watched = KMeans(12, callback=seen.append, random_state=0).fit(X)
    assert_array_equal([step.fun for step in seen], watched.result_.history)
    assert {step.method for step in seen} == {"lloyd", "refine"}
    assert watched.inertia_ == KMeans(12, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(
    "stop", [lambda step: step.n_iter == 2, lambda step: step.method == "refine"]
)
def test_a_stopped_fit_is_usable(stop):
    seen = []
    model = KMeans(12, callback=lambda step: seen.append(step) or stop(step), random_state=0).fit(X)
    assert [stop(step) for step in seen].index(True) == model.result_.n_iter - 1
    assert (model.result_.status, model.result_.success) == ("stopped", False)
    assert_array_equal(model.labels_, reference.nearest(X, model.cluster_centers_))


def test_an_error_in_a_callback_leaves_the_model_as_it_was():
    model = KMeans(3).fit(X)
    centres = model.cluster_centers_
    with pytest.raises(ZeroDivisionError):
        model.set_params(n_clusters=5, callback=lambda step: 1 / 0).fit(X)
    assert model.cluster_centers_ is centres


def test_only_verbose_fits_print(capsys):
    KMeans(3, callback=lambda step: None).fit(X)
    assert capsys.readouterr() == ("", "")
    KMeans(3, verbose=True).fit(X)
    assert "objective=" in capsys.readouterr().err
