"""Random convex linear problems on awkward columns, and their solutions by Clarabel."""

import importlib
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

# A piecewise loss's slope is its residual less a dead zone, over a softness, within two bounds.
PIECEWISE = {
    "squared_error": lambda epsilon: (0, 1, -np.inf, np.inf),
    "huber": lambda epsilon: (0, 1, -epsilon, epsilon),
    "epsilon_insensitive": lambda epsilon: (epsilon, 0, -1, 1),
    "squared_epsilon_insensitive": lambda epsilon: (epsilon, 0.5, -np.inf, np.inf),
    "hinge": lambda epsilon: (0, 0, -1, 0),
    "squared_hinge": lambda epsilon: (0, 0.5, -np.inf, 0),
    "modified_huber": lambda epsilon: (0, 0.5, -4, 0),
}
LOSSES = [*PIECEWISE, "log_loss", "multinomial"]
PENALTIES = {"l2": 0, "l1": 1, "elasticnet": 0.5, None: 0}
"""The share of the L1 norm."""


class Problem(NamedTuple):
    """The weighted mean loss, plus `alpha` times the penalty."""

    X: Any
    y: Any
    weights: Any
    loss: str
    epsilon: float
    penalty: str | None
    alpha: float
    intercept: bool

    @property
    def classifies(self) -> bool:
        return LOSSES.index(self.loss) >= 4

    @property
    def ridge_and_lasso(self) -> tuple[float, float]:
        alpha, share = self.alpha * (self.penalty is not None), PENALTIES[self.penalty]
        return alpha * (1 - share), alpha * share

    def objective(self, coefficients: Any, intercepts: Any) -> float:
        """In extended precision, where the machine has it."""
        w = np.atleast_2d(coefficients).astype(np.longdouble)
        scores = self.X.astype(np.longdouble) @ w.T + intercepts
        if self.loss == "multinomial":
            own = scores[np.arange(len(scores)), self.y]
            losses = np.logaddexp.reduce(scores - own[:, None], axis=1)
        elif self.loss == "log_loss":
            losses = np.logaddexp(0, -self.y * scores[:, 0])
        else:
            zone, softness, low, high = PIECEWISE[self.loss](self.epsilon)
            misses = self.y * scores[:, 0] - 1 if self.classifies else scores[:, 0] - self.y
            excess = misses - np.clip(misses, -zone, zone)
            slopes = np.clip(excess / softness if softness else np.sign(excess), low, high)
            losses = slopes * (excess - softness * slopes / 2)
        ridge, lasso = self.ridge_and_lasso
        penalty = ridge * np.sum(w * w) / 2 + lasso * np.abs(w).sum()
        return float(np.average(losses, weights=self.weights) + penalty)


def random_problem(seed: int, sizes: tuple[int, ...] = (30, 200, 500)) -> Problem:
    """Each run of 36 seeds has every loss with every penalty."""
    rng = np.random.default_rng(seed)
    loss, penalty = LOSSES[seed % 9], list(PENALTIES)[seed // 9 % 4]
    n_rows = int(rng.choice(sizes))
    n_columns = int(rng.choice([2, 10, 40, 120], p=[0.3, 0.35, 0.25, 0.1]))
    Z = rng.standard_t(rng.choice([2, 30]), size=(n_rows, n_columns))
    Z *= rng.random(Z.shape) < rng.choice([0.2, 1, 1])
    signal = Z @ (rng.normal(size=(n_columns, 3)) / np.sqrt(n_columns))
    kind = rng.integers(4)
    if kind == 1:  # All the columns are nearly one.
        Z = rng.normal(size=(n_rows, 1)) + Z * 10 ** -rng.uniform(0, 4)
    if kind == 2:  # A start and an end time.
        Z[:, :2] = 1e5 * rng.random((n_rows, 1)) + Z[:, :2]
    if kind == 3 and n_columns > 2:
        # With no penalty, the optimum of an exact dependence would be a fit to its rounding.
        Z[:, -1] = Z[:, 0] - Z[:, 1] + (penalty is None) * 1e-4 * Z[:, -1]
    intercept = rng.random() < 0.85
    shifts = (rng.random() < 0.5) * 10 ** rng.uniform(0, 6 if intercept else 3, n_columns)
    X = (Z + shifts) * 10 ** rng.uniform(-2, rng.choice([0, 3, 7]), n_columns)
    unit = 10 ** rng.uniform(-3, 4)
    if loss == "multinomial":
        y = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
        y[:3] = range(3)
    elif LOSSES.index(loss) >= 4:
        y = np.sign(signal[:, 0] + rng.logistic(rng.choice([0, 2]), size=n_rows))
        y[:2] = -1, 1
    else:
        y = unit * (signal[:, 0] + rng.standard_t(1.5, n_rows) + intercept * rng.choice([0, 1e5]))
    weights = rng.lognormal(0, rng.choice([0, 0, 2]), n_rows)
    epsilon, alpha = rng.choice([0.1, 0.3 * unit]), 10 ** rng.uniform(-5, -1)
    return Problem(X, y, weights, loss, float(epsilon), penalty, alpha, bool(intercept))


class _Program:
    """A conic program: minimise x'Px / 2 + q'x, where each block b - Ax is in its cones."""

    def __init__(self, free: int) -> None:
        self.clarabel = importlib.import_module("clarabel")
        self.size, self.costs = free, [np.zeros((2, free))]
        self.blocks: list[Any] = []

    def variables(self, count: int, linear: Any = 0, quadratic: Any = 0) -> Any:
        """Returns the matrix that picks them out of x."""
        self.size += count
        self.costs.append(np.array([np.broadcast_to(one, count) for one in (linear, quadratic)]))
        return sparse.eye_array(count, self.size, k=self.size - count)

    def sum(self, *terms: Any) -> Any:
        """Of matrices that have only the earlier variables' columns."""
        parts = map(sparse.coo_array, terms)
        return sum(
            sparse.csr_array((one.data, one.coords), (one.shape[0], self.size)) for one in parts
        )

    def require(self, cone: str, constant: Any, *terms: Any) -> None:
        """That the constant plus the terms is in a Zero or Nonnegative cone."""
        count = terms[0].shape[0]
        cones = [getattr(self.clarabel, f"{cone}ConeT")(count)]
        self.blocks.append((self.sum(*terms), np.broadcast_to(constant, count), cones))

    def require_log_sum_exp(self, exponents: list[Any]) -> None:
        """That the sum of their exponentials is at most 1, row by row."""
        count = exponents[0].shape[0]
        bounds = [self.variables(count) for _ in exponents]
        order = np.arange(3 * count).reshape(3, count).T.ravel()
        for exponent, bound in zip(exponents, bounds, strict=True):
            rows = sparse.vstack([self.sum(exponent), 0 * self.sum(bound), self.sum(bound)], "csr")
            cones = [self.clarabel.ExponentialConeT()] * count
            self.blocks.append((rows[order], np.tile([0.0, 1, 0], count), cones))
        self.require("Nonnegative", 1, *(-bound for bound in bounds))

    def solve(self, head: Any) -> Any:
        """`head` is P on the free variables, which it returns."""
        linear, quadratic = np.hstack(self.costs)
        P = sparse.block_diag([np.triu(head), sparse.diags_array(quadratic[len(head) :])], "csc")
        matrices, constants, cones = zip(*self.blocks, strict=True)
        A = -sparse.vstack([self.sum(one) for one in matrices], "csc")
        settings = self.clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = 1e-14, 1e-10, 1e-10
        solver = self.clarabel.DefaultSolver(
            P,
            linear,
            A,
            np.concatenate(constants),
            [one for some in cones for one in some],
            settings,
        )
        return np.array(solver.solve().x[: len(head)])


def clarabel_objective(problem: Problem) -> float:
    """The objective at Clarabel's solution, found in whitened coordinates. No optimum is higher."""
    X, y, (ridge, lasso) = problem.X, problem.y, problem.ridge_and_lasso
    (n_rows, n_columns), shares = X.shape, problem.weights / problem.weights.sum()
    outputs = 3 if problem.loss == "multinomial" else 1
    centres = X.mean(axis=0) * problem.intercept
    level = 0.0 if problem.classifies else np.median(y) * problem.intercept
    unit = 1.0 if problem.classifies else np.median(np.abs(y - level))
    centred = (X - centres) / np.sqrt(n_rows)
    floor = np.sqrt(ridge + lasso**2 + 1e-20 * np.sum(centred**2, axis=0) + 1e-200)
    whiten = linalg.inv(np.linalg.qr(np.vstack([centred, np.diag(floor)]), "r"))
    # Each output has its whitened coefficients and its intercept. Scores are in `unit`s.
    to_coefficients = np.kron(np.eye(outputs), np.c_[unit * whiten, np.zeros(n_columns)])
    design = np.c_[(X - centres) @ whiten, np.full(n_rows, float(problem.intercept))]
    scores = [np.kron(np.eye(outputs)[k], design) for k in range(outputs)]
    program = _Program(outputs * (n_columns + 1))

    scale = 1.0
    if problem.loss in PIECEWISE:
        zone, softness, low, high = PIECEWISE[problem.loss](problem.epsilon)
        scale = unit * min(max(high, -low), unit / (softness or 1e-300))
        costs = shares * unit / scale
        # The residual splits into a part in the dead zone, a curved part and two straight ones.
        parts = [-program.variables(n_rows, 0, costs * unit / softness)] if softness else []
        for sign, slope in ((-1, high), (1, -low)):
            if np.isfinite(slope):
                parts.append(sign * (straight := program.variables(n_rows, slope * costs)))
                program.require("Nonnegative", 0, straight)
        if zone:
            parts.append(dead := program.variables(n_rows))
            for sign in (-1, 1):
                program.require("Nonnegative", zone / unit, sign * dead)
        if problem.classifies:
            program.require("Zero", -1, y[:, None] * scores[0], *parts)
        else:
            program.require("Zero", (level - y) / unit, scores[0], *parts)
    else:
        losses = program.variables(n_rows, shares)
        if outputs == 1:
            leads = [0 * scores[0], -y[:, None] * scores[0]]
        else:
            own = np.choose(y[:, None], scores)
            leads = [one - own for one in scores]
        program.require_log_sum_exp([program.sum(one, -losses) for one in leads])
    if lasso:
        sizes = program.variables(len(to_coefficients), 1)
        for sign in (-1, 1):
            program.require("Nonnegative", 0, sizes, sign * lasso / scale * to_coefficients)

    x = program.solve(ridge / scale * to_coefficients.T @ to_coefficients)
    coefficients = (to_coefficients @ x).reshape(outputs, -1)
    intercepts = problem.intercept * (level + unit * x.reshape(outputs, -1)[:, -1])
    found = problem.objective(coefficients, intercepts - coefficients @ centres)
    return found if np.isfinite(found) else np.inf


def clarabel_objectives(seeds: range) -> list[float]:
    return [clarabel_objective(random_problem(seed)) for seed in seeds]
