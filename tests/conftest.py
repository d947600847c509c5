import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from mlopt import _mlopt_core

matplotlib.use("Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--redraw", action="store_true", help="rewrite the pictures in docs/images")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "each_level" in item.fixturenames:
            item.add_marker("kernels")


@pytest.fixture(params=_mlopt_core.available_levels())
def each_level(request):
    """Run a test on each instruction set that this processor has."""
    before = _mlopt_core.level()
    _mlopt_core.set_level(request.param)
    yield
    _mlopt_core.set_level(before)
