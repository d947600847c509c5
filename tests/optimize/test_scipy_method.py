import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import mlopt


def solve(fun=optimize.rosen, **arguments):
    return optimize.minimize(fun, [-1.2, 1], method=mlopt.scipy_method, **arguments)


def test_it_matches_slsqp_on_the_same_call():
    call = {
        "args": (2,),
        "jac": True,
        "bounds": [(None, 0.5), (0, None)],
        "constraints": {"type": "ineq", "fun": lambda x: x[1] - x[0]},
        "tol": 1e-10,
    }

    def fun(x, factor):
        return factor * optimize.rosen(x - 0.5), factor * optimize.rosen_der(x - 0.5)

    ours, theirs = solve(fun, **call), optimize.minimize(fun, [-1.2, 1], method="SLSQP", **call)
    assert (ours.success, ours.status) == (True, 0)
    assert_allclose(ours.x, theirs.x, atol=1e-5)


def test_options_take_either_name():
    assert solve(options={"maxiter": 3}, hess="2-point").nit == 3
    assert solve(options={"max_evaluations": 30}).nfev == 30
    with pytest.raises(TypeError, match="gtol"):
        solve(options={"gtol": 1})


def test_callbacks_follow_scipys_rules():
    points = []
    assert solve(callback=lambda x: points.append(x) or True).nit == len(points)

    def stop(intermediate_result):
        assert_array_equal(intermediate_result.x, points[0])
        raise StopIteration

    stopped = solve(callback=stop)
    assert (stopped.status, stopped.nit) == (99, 1)
