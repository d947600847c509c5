import random
from collections import defaultdict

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
    parser.addoption(
        "--cases", type=int, help="run at most this many cases of each parametrised test"
    )


def drawn(items, count):
    """At most `count` cases of each test. The draw is always the same."""
    by_test = defaultdict(list)
    for item in items:
        by_test[item.path, item.originalname].append(item)
    draw = random.Random(0).sample
    return {item for cases in by_test.values() for item in draw(cases, min(count, len(cases)))}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "each_level" in item.fixturenames:
            item.add_marker("kernels")
    if count := config.getoption("--cases"):
        kept = drawn(items, count)
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]


@pytest.fixture(params=_mlopt_core.available_levels())
def each_level(request):
    """Run a test on each instruction set that this processor has."""
    before = _mlopt_core.level()
    _mlopt_core.set_level(request.param)
    yield
    _mlopt_core.set_level(before)
