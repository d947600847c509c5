"""Problems from Hock and Schittkowski's collection, written from their formulas.

Each has a number, objective, start, least value, equalities (= 0), inequalities (>= 0) and bounds.
The functions take the variables one by one, and accept complex ones for exact derivatives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

Formula = Callable[..., Any]


@dataclass
class Problem:
    number: int
    objective: Formula
    start: list[float]
    least: float
    equal: Formula | None = None
    above: Formula | None = None
    lower: Any = -np.inf
    upper: Any = np.inf


def _rosenbrock(a: Any, b: Any) -> Any:
    return 100 * (b - a**2) ** 2 + (1 - a) ** 2


def _wood(a: Any, b: Any, c: Any, d: Any) -> Any:
    coupling = 10.1 * ((b - 1) ** 2 + (d - 1) ** 2) + 19.8 * (b - 1) * (d - 1)
    return _rosenbrock(a, b) + 90 * (d - c**2) ** 2 + (1 - c) ** 2 + coupling


def _objective_100(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any) -> Any:
    first = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
    return first + 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g


def _constraints_78(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    return [a**2 + b**2 + c**2 + d**2 + e**2 - 10, b * c - 5 * d * e, a**3 + b**3 + 1]


def _constraints_106(*x: Any) -> Any:
    return [
        1 - 0.0025 * (x[3] + x[5]),
        1 - 0.0025 * (x[4] + x[6] - x[3]),
        1 - 0.01 * (x[7] - x[4]),
        x[0] * x[5] - 833.33252 * x[3] - 100 * x[0] + 83333.333,
        x[1] * x[6] - 1250 * x[4] - x[1] * x[3] + 1250 * x[3],
        x[2] * x[7] - 1250000 - x[2] * x[4] + 2500 * x[4],
    ]


PROBLEMS = [
    Problem(1, _rosenbrock, [-2, 1], 0, lower=[-np.inf, -1.5]),
    Problem(3, lambda a, b: b + 1e-5 * (b - a) ** 2, [10, 1], 0, lower=[-np.inf, 0]),
    Problem(4, lambda a, b: (a + 1) ** 3 / 3 + b, [1.125, 0.125], 8 / 3, lower=[1, 0]),
    Problem(
        5,
        lambda a, b: sin(a + b) + (a - b) ** 2 - 1.5 * a + 2.5 * b + 1,
        [0, 0],
        -sqrt(3) / 2 - pi / 3,
        lower=[-1.5, -3],
        upper=[4, 3],
    ),
    Problem(6, lambda a, b: (1 - a) ** 2, [-1.2, 1], 0, lambda a, b: [10 * (b - a**2)]),
    Problem(
        7,
        lambda a, b: log(1 + a**2) - b,
        [2, 2],
        -sqrt(3),
        lambda a, b: [(1 + a**2) ** 2 + b**2 - 4],
    ),
    Problem(
        9,
        lambda a, b: sin(pi * a / 12) * cos(pi * b / 16),
        [0, 0],
        -0.5,
        lambda a, b: [4 * a - 3 * b],
    ),
    Problem(
        10, lambda a, b: a - b, [-10, 10], -1, above=lambda a, b: [-3 * a**2 + 2 * a * b - b**2 + 1]
    ),
    Problem(
        11,
        lambda a, b: (a - 5) ** 2 + b**2 - 25,
        [4.9, 0.1],
        -8.498464223,
        above=lambda a, b: [b - a**2],
    ),
    Problem(
        12,
        lambda a, b: a**2 / 2 + b**2 - a * b - 7 * a - 7 * b,
        [0, 0],
        -30,
        above=lambda a, b: [25 - 4 * a**2 - b**2],
    ),
    Problem(
        14,
        lambda a, b: (a - 2) ** 2 + (b - 1) ** 2,
        [2, 2],
        9 - 2.875 * sqrt(7),
        lambda a, b: [a - 2 * b + 1],
        lambda a, b: [1 - a**2 / 4 - b**2],
    ),
    Problem(
        18,
        lambda a, b: a**2 / 100 + b**2,
        [2, 2],
        5,
        None,
        lambda a, b: [a * b - 25, a**2 + b**2 - 25],
        [2, 0],
        50,
    ),
    Problem(
        19,
        lambda a, b: (a - 10) ** 3 + (b - 20) ** 3,
        [20.1, 5.84],
        -6961.81388,
        None,
        lambda a, b: [(a - 5) ** 2 + (b - 5) ** 2 - 100, 82.81 - (b - 5) ** 2 - (a - 6) ** 2],
        [13, 0],
        100,
    ),
    Problem(
        21,
        lambda a, b: a**2 / 100 + b**2 - 100,
        [-1, -1],
        -99.96,
        None,
        lambda a, b: [10 * a - b - 10],
        [2, -50],
        50,
    ),
    Problem(
        22,
        lambda a, b: (a - 2) ** 2 + (b - 1) ** 2,
        [2, 2],
        1,
        above=lambda a, b: [2 - a - b, b - a**2],
    ),
    Problem(
        23,
        lambda a, b: a**2 + b**2,
        [3, 1],
        2,
        None,
        lambda a, b: [a + b - 1, a**2 + b**2 - 1, 9 * a**2 + b**2 - 9, a**2 - b, b**2 - a],
        -50,
        50,
    ),
    Problem(
        24,
        lambda a, b: ((a - 3) ** 2 - 9) * b**3 / (27 * sqrt(3)),
        [1, 0.5],
        -1,
        None,
        lambda a, b: [a / sqrt(3) - b, a + sqrt(3) * b, 6 - a - sqrt(3) * b],
        0,
    ),
    Problem(
        26,
        lambda a, b, c: (a - b) ** 2 + (b - c) ** 4,
        [-2.6, 2, 2],
        0,
        lambda a, b, c: [(1 + b**2) * a + c**4 - 3],
    ),
    Problem(
        27,
        lambda a, b, c: (a - 1) ** 2 / 100 + (b - a**2) ** 2,
        [2, 2, 2],
        0.04,
        lambda a, b, c: [a + c**2 + 1],
    ),
    Problem(
        28,
        lambda a, b, c: (a + b) ** 2 + (b + c) ** 2,
        [-4, 1, 1],
        0,
        lambda a, b, c: [a + 2 * b + 3 * c - 1],
    ),
    Problem(
        29,
        lambda a, b, c: -a * b * c,
        [1, 1, 1],
        -16 * sqrt(2),
        above=lambda a, b, c: [48 - a**2 - 2 * b**2 - 4 * c**2],
    ),
    Problem(
        30,
        lambda a, b, c: a**2 + b**2 + c**2,
        [1, 1, 1],
        1,
        None,
        lambda a, b, c: [a**2 + b**2 - 1],
        [1, -10, -10],
        10,
    ),
    Problem(
        32,
        lambda a, b, c: (a + 3 * b + c) ** 2 + 4 * (a - b) ** 2,
        [0.1, 0.7, 0.2],
        1,
        lambda a, b, c: [1 - a - b - c],
        lambda a, b, c: [6 * b + 4 * c - a**3 - 3],
        0,
    ),
    Problem(
        34,
        lambda a, b, c: -a,
        [0, 1.05, 2.9],
        -log(log(10)),
        None,
        lambda a, b, c: [b - exp(a), c - exp(b)],
        0,
        [100, 100, 10],
    ),
    Problem(
        35,
        lambda a, b, c: 9 - 8 * a - 6 * b - 4 * c + 2 * a * (a + b + c) + 2 * b**2 + c**2,
        [0.5, 0.5, 0.5],
        1 / 9,
        None,
        lambda a, b, c: [3 - a - b - 2 * c],
        0,
    ),
    Problem(
        36,
        lambda a, b, c: -a * b * c,
        [10, 10, 10],
        -3300,
        None,
        lambda a, b, c: [72 - a - 2 * b - 2 * c],
        0,
        [20, 11, 42],
    ),
    Problem(38, _wood, [-3, -1, -3, -1], 0, lower=-10, upper=10),
    Problem(
        39,
        lambda a, b, c, d: -a,
        [2, 2, 2, 2],
        -1,
        lambda a, b, c, d: [b - a**3 - c**2, a**2 - b - d**2],
    ),
    Problem(
        40,
        lambda a, b, c, d: -a * b * c * d,
        [0.8] * 4,
        -0.25,
        lambda a, b, c, d: [a**3 + b**2 - 1, a**2 * d - c, d**2 - b],
    ),
    Problem(
        43,
        lambda a, b, c, d: a**2 + b**2 + 2 * c**2 + d**2 - 5 * a - 5 * b - 21 * c + 7 * d,
        [0] * 4,
        -44,
        above=lambda a, b, c, d: [
            8 - a**2 - b**2 - c**2 - d**2 - a + b - c + d,
            10 - a**2 - 2 * b**2 - c**2 - 2 * d**2 + a + d,
            5 - 2 * a**2 - b**2 - c**2 - 2 * a + b + d,
        ],
    ),
    Problem(
        46,
        lambda a, b, c, d, e: (a - b) ** 2 + (c - 1) ** 2 + (d - 1) ** 4 + (e - 1) ** 6,
        [sqrt(0.5), 1.75, 0.5, 2, 2],
        0,
        lambda a, b, c, d, e: [a**2 * d + sin(d - e) - 1, b + c**4 * d**2 - 2],
    ),
    Problem(
        48,
        lambda a, b, c, d, e: (a - 1) ** 2 + (b - c) ** 2 + (d - e) ** 2,
        [3, 5, -3, 2, -2],
        0,
        lambda a, b, c, d, e: [a + b + c + d + e - 5, c - 2 * (d + e) + 3],
    ),
    Problem(
        63,
        lambda a, b, c: 1000 - a**2 - 2 * b**2 - c**2 - a * b - a * c,
        [2, 2, 2],
        961.7151721,
        lambda a, b, c: [8 * a + 14 * b + 7 * c - 56, a**2 + b**2 + c**2 - 25],
        lower=0,
    ),
    Problem(
        64,
        lambda a, b, c: 5 * a + 50000 / a + 20 * b + 72000 / b + 10 * c + 144000 / c,
        [1, 1, 1],
        6299.842428,
        None,
        lambda a, b, c: [1 - 4 / a - 32 / b - 120 / c],
        1e-5,
    ),
    Problem(
        65,
        lambda a, b, c: (a - b) ** 2 + (a + b - 10) ** 2 / 9 + (c - 5) ** 2,
        [-5, 5, 0],
        0.9535288567,
        None,
        lambda a, b, c: [48 - a**2 - b**2 - c**2],
        [-4.5, -4.5, -5],
        [4.5, 4.5, 5],
    ),
    Problem(
        71,
        lambda a, b, c, d: a * d * (a + b + c) + c,
        [1, 5, 5, 1],
        17.0140173,
        lambda a, b, c, d: [a**2 + b**2 + c**2 + d**2 - 40],
        lambda a, b, c, d: [a * b * c * d - 25],
        1,
        5,
    ),
    Problem(
        78,
        lambda a, b, c, d, e: a * b * c * d * e,
        [-2, 1.5, 2, -1, -1],
        -2.91970041,
        _constraints_78,
    ),
    Problem(
        80,
        lambda a, b, c, d, e: exp(a * b * c * d * e),
        [-2, 2, 2, -1, -1],
        0.0539498478,
        _constraints_78,
        None,
        [-2.3, -2.3, -3.2, -3.2, -3.2],
        [2.3, 2.3, 3.2, 3.2, 3.2],
    ),
    Problem(
        100,
        _objective_100,
        [1, 2, 0, 4, 0, 1, 1],
        680.6300573,
        above=lambda a, b, c, d, e, f, g: [
            127 - 2 * a**2 - 3 * b**4 - c - 4 * d**2 - 5 * e,
            282 - 7 * a - 3 * b - 10 * c**2 - d + e,
            196 - 23 * a - b**2 - 6 * f**2 + 8 * g,
            -4 * a**2 - b**2 + 3 * a * b - 2 * c**2 - 5 * f + 11 * g,
        ],
    ),
    Problem(
        106,
        lambda *x: x[0] + x[1] + x[2],
        [5000, 5000, 5000, 200, 350, 150, 225, 425],
        7049.248021,
        None,
        _constraints_106,
        [100, 1000, 1000, 10, 10, 10, 10, 10],
        [10000] * 3 + [1000] * 5,
    ),
]
