import dataclasses

import pytest

import reference
from mlopt import geometric_median

RESULT = geometric_median(reference.blobs(50, 300, 2))


def test_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        RESULT.fun = 0


def test_details_are_attributes():
    assert RESULT.gradient_norm == RESULT.details["gradient_norm"]
    assert "gradient_norm" in dir(RESULT)
    with pytest.raises(AttributeError, match="duality_gap"):
        _ = RESULT.duality_gap


def test_prints_as_a_few_lines():
    lines = repr(RESULT).splitlines()
    assert len(lines) == 7
    assert max(map(len, lines)) < 110
    assert lines[0].strip() == "status: converged (success=True)"
