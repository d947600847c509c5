from collections.abc import Callable
from enum import Enum
from typing import Any, Final, NotRequired, Protocol, TypedDict, final, overload, type_check_only

import numpy as np
from numpy.typing import NDArray

type _Doubles = NDArray[np.float64]
type _Layers = list[_Doubles]
type _Observer = Callable[[str, int, float], bool]

compiler: str

def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def work_alone(alone: bool, /) -> bool: ...
def available_levels() -> list[str]: ...
def level() -> str: ...
def set_level(name: str, /) -> None: ...

@final
class Rows:
    @staticmethod
    def dense(values: NDArray[Any], mapped: bool, name: str, /) -> Rows: ...
    @staticmethod
    def encoded(values: NDArray[Any], name: str, /) -> Rows: ...
    @staticmethod
    def sparse(
        values: NDArray[Any],
        column_indices: NDArray[Any],
        row_starts: NDArray[Any],
        rows: int,
        columns: int,
        name: str,
        /,
    ) -> Rows | None: ...
    def selected(self, numbers: NDArray[np.intp], /) -> Rows: ...
    def weighted(self, weights: NDArray[Any], /) -> Rows: ...

def is_compressed(
    indices: NDArray[Any], starts: NDArray[Any], stored_values: int, lines: int, line_length: int, /
) -> bool: ...

@final
class Clustering:
    centres: Final[_Doubles]
    inertia: Final[float]
    occupied: Final[int]

@final
class KMeansReport:
    clustering: Final[Clustering]
    labels: Final[NDArray[np.int32] | None]
    status: Final[Status]
    iterations: Final[int]
    history: Final[_Doubles]

@final
class MedianOptions:
    def __init__(self, max_iter: int, tolerance: float) -> None: ...

@final
class MedianReport:
    point: Final[_Doubles]
    distance: Final[float]
    gradient_norm: Final[float]
    row: Final[int]
    status: Final[Status]
    history: Final[_Doubles]

@type_check_only
class Summary(TypedDict):
    weights: NDArray[np.float64]
    means: NDArray[np.float64]
    scatters: NDArray[np.float64]
    moved: int
    uncertainty: float

@type_check_only
class FarRows(TypedDict):
    rows: NDArray[np.float64]
    labels: NDArray[np.int64]
    weights: NDArray[np.float64]
    squared_distances: NDArray[np.float64]

@type_check_only
class ClusterProvider(Protocol):
    """The passes of cpp/cluster/passes.hpp. Drawn `Rows` must live until the next are drawn."""

    n_rows: int
    n_columns: int
    def draw_by_weight(self, count: int, seed: int, /) -> NDArray[Any]: ...
    def draw_by_potential(self, seeds: NDArray[Any], size: int, seed: int, /) -> Rows: ...
    def explore(self, plan: dict[str, Any], /) -> dict[str, Any]: ...
    def assign(self, centres: NDArray[Any], jump: bool, /) -> Summary: ...
    def farthest(self, count: int, /) -> FarRows: ...
    def inertia(self) -> float: ...

@final
class BlockPasses:
    def __init__(self, rows: Rows, /) -> None: ...
    def draw_by_weight(self, count: int, seed: int, /) -> NDArray[np.float64]: ...
    def draw_by_potential(
        self, seeds: NDArray[Any], size: int, seed: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def assign(self, centres: NDArray[Any], jump: bool, /) -> None: ...
    def summary(self) -> Summary: ...
    def farthest(self, count: int, /) -> FarRows: ...
    def draw_coreset(
        self, size: int, seed: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def inertia(self) -> float: ...

def explore_sample(sample: Rows, plan: dict[str, Any], /) -> dict[str, Any]: ...

class Refinement(Enum):
    none = 0
    brief = 1
    budgeted = 2
    thorough = 3

@final
class KMeansOptions:
    def __init__(
        self,
        *,
        clusters: int,
        given: NDArray[Any] | None,
        greedy: bool,
        starts: int,
        max_iter: int,
        tolerance: float,
        refinement: Refinement,
        single_precision: bool,
        seed: int,
    ) -> None: ...

def kmeans(
    source: Rows | ClusterProvider, options: KMeansOptions, observer: _Observer | None, /
) -> KMeansReport: ...

@final
class MiniBatchOptions:
    def __init__(
        self,
        start: KMeansOptions,
        start_size: int,
        batch_size: int,
        max_steps: int,
        tolerance: float,
        patience: int,
    ) -> None: ...

@final
class StepOptions:
    def __init__(self, starved_share: float, label: bool, single_precision: bool) -> None: ...

@final
class BatchReport:
    centres: Final[_Doubles]
    weights: Final[_Doubles]
    scatters: Final[_Doubles]
    labels: Final[NDArray[np.int32] | None]
    inertia: Final[float]
    status: Final[Status]
    history: Final[_Doubles]

def fit_mini_batch(
    rows: Rows, options: MiniBatchOptions, step: StepOptions, observer: _Observer | None, /
) -> BatchReport: ...
def first_centres(rows: Rows, options: KMeansOptions, size: int, /) -> _Doubles: ...
def absorb_batch(
    rows: Rows,
    centres: NDArray[Any],
    weights: _Doubles,
    scatters: _Doubles,
    seed: int,
    step: StepOptions,
    /,
) -> BatchReport: ...

@final
class Scan:
    def __init__(
        self, source: Rows | ClusterProvider, single_precision: bool, seed: int, /
    ) -> None: ...
    def fit(self, clusters: int, /) -> KMeansReport: ...

def nearest(rows: Rows, centres: NDArray[Any], strict: bool = True) -> NDArray[np.int32]: ...
def inertia(rows: Rows, centres: NDArray[Any], labels: NDArray[np.int32], /) -> float: ...
def distances(rows: Rows, centres: NDArray[Any], output: NDArray[Any], /) -> None: ...
def valley(rows: Rows, centres: NDArray[Any], /) -> NDArray[np.float64]: ...
def geometric_median(rows: Rows, options: MedianOptions, /) -> MedianReport: ...

@type_check_only
class MomentsState(TypedDict):
    """See `Moments` in cpp/linear/moments.hpp. `high` and `low` are its products."""

    rows: int
    precisions: NDArray[np.float64]
    shift: NDArray[np.float64]
    high: NDArray[np.float64]
    low: NDArray[np.float64]
    errors: NDArray[np.float64]

@type_check_only
class LeastSquaresReport(TypedDict):
    coefficients: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    residual_squares: NDArray[np.float64]
    rank: int | None
    condition: float
    error_estimate: float
    iterations: int
    method: str
    status: NotRequired[str]

def least_squares(
    features: Rows,
    targets: Rows,
    precisions: NDArray[np.float64],
    intercept: bool,
    penalties: NDArray[np.float64],
    keep_moments: bool,
    /,
) -> tuple[LeastSquaresReport, MomentsState | None]: ...
def measure_moments(
    features: Rows,
    targets: Rows,
    precisions: NDArray[np.float64],
    *,
    extended: bool = True,
    partial: bool = False,
) -> MomentsState: ...
def sum_residuals(
    features: Rows,
    targets: Rows,
    precisions: NDArray[np.float64],
    shift: NDArray[np.float64],
    combinations: NDArray[np.float64],
    of_targets: bool,
    /,
) -> dict[str, NDArray[np.float64]]: ...

@type_check_only
class LinearProvider(Protocol):
    """The passes of cpp/linear/passes.hpp."""

    def moments(self, extended: bool, /) -> MomentsState: ...
    def residuals(
        self, combinations: NDArray[np.float64], of_targets: bool, /
    ) -> dict[str, NDArray[np.float64]]: ...

def provided_least_squares(
    provider: LinearProvider, intercept: bool, penalties: NDArray[np.float64], keep_moments: bool, /
) -> tuple[LeastSquaresReport, MomentsState | None]: ...
def provided_moments(provider: LinearProvider, /) -> MomentsState: ...
def merge_moments(left: MomentsState, right: MomentsState, /) -> MomentsState: ...
def centred_products(moments: MomentsState, /) -> NDArray[np.float64]: ...
def solve_moments(
    moments: MomentsState, intercept: bool, penalties: NDArray[np.float64], /
) -> LeastSquaresReport: ...
def inverse_root(
    moments: MomentsState, intercept: bool, penalty: float, /
) -> NDArray[np.float64]: ...
def product_columns(n_features: int, n_targets: int, /) -> int: ...
def largest_whole(rows: Rows, /) -> NDArray[np.float64]: ...
def column_precisions(
    of_types: NDArray[np.float64], largest_whole: NDArray[np.float64], /
) -> NDArray[np.float64]: ...
def rounding_noise(
    precisions: NDArray[np.float64], sizes: NDArray[np.float64], spreads: NDArray[np.float64], /
) -> NDArray[np.float64]: ...
def unit_variances(
    moments: MomentsState, intercept: bool, /
) -> tuple[NDArray[np.float64], int]: ...
def predict_linear(
    rows: Rows, coefficients: NDArray[Any], intercepts: NDArray[Any], /
) -> NDArray[np.float64]: ...
def sparse_ridge(
    rows: Rows,
    means: NDArray[Any],
    diagonal: NDArray[Any],
    penalty: float,
    right_sides: NDArray[Any],
    max_iterations: int,
    longest_first: float,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def row_products(rows: Rows, transposed: Rows, /) -> NDArray[np.float64]: ...

@final
class RidgePath:
    def __init__(
        self,
        offsets: _Doubles,
        rotation: _Doubles,
        inverses: _Doubles,
        coefficients: _Doubles,
        constant_leverage: float,
        least_slack: float,
    ) -> None: ...

def leave_one_out(
    features: Rows,
    targets: Rows,
    precisions: _Doubles,
    shift: _Doubles,
    path: RidgePath,
    keep: bool,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[int]]: ...
def highest_columns(scores: NDArray[Any], /) -> NDArray[np.int64]: ...
def require_moderate(rows: Rows, refuse_tiny: bool = True) -> None: ...

class Strategy(Enum):
    ils = 0
    restarts = 1
    annealing = 2
    mcmc = 3

class SearchOptions:
    def __init__(
        self, strategy: Strategy, perturbations: int, step: float, max_evaluations: int
    ) -> None: ...

@final
class SearchReport:
    first_value: Final[float]
    perturbations: Final[int]
    improvements: Final[int]
    status: Final[Status]
    evaluations: Final[int]
    history: Final[_Doubles]

@final
class FunctionMinimum:
    x: Final[_Doubles]
    value: Final[float]
    start_value: Final[float]
    summary: Final[SearchReport]

class MarginLoss(Enum):
    count = 0
    hinge = 1
    hinge_and_count = 2
    sigmoid = 3

@final
class ClassifierOptions:
    def __init__(self, loss: MarginLoss, penalty: float, search: SearchOptions) -> None: ...

@final
class ClassifierReport:
    planes: Final[_Doubles]
    start: Final[_Doubles]
    scales: Final[_Doubles]
    summary: Final[SearchReport]

def search_classifier(
    rows: Rows,
    labels: NDArray[np.int32],
    classes: int,
    options: ClassifierOptions,
    seed: int,
    observer: _Observer | None,
    /,
) -> ClassifierReport: ...

class BoundedFunction:
    def __init__(
        self,
        function: Callable[[NDArray[np.float64]], Any],
        batched: bool,
        as_number: Callable[[Any], float],
        bounds: Box,
    ) -> None: ...

def search_function(
    function: BoundedFunction,
    start: NDArray[np.float64],
    options: SearchOptions,
    seed: int,
    observer: Callable[[str, int, float], bool] | None,
) -> FunctionMinimum: ...
def column_statistics(rows: Rows) -> NDArray[np.float64]: ...
def sampled_columns(rows: Rows, wanted: NDArray[np.intp], count: int, /) -> NDArray[np.float64]: ...
def median_centres(rows: Rows, /) -> _Doubles: ...

# Convex linear models. cpp/convex/ explains these types.

class Status(Enum):
    converged = 0
    max_iter = 1
    stopped = 2
    stalled = 3
    diverged = 4
    separable = 5

class LossShape(Enum):
    piecewise = 0
    logistic = 1
    softmax = 2

class Link(Enum):
    modified_huber = 0
    logistic = 1
    softmax = 2

class Schedule(Enum):
    variance_reduced = 0
    streaming = 1
    constant = 2
    optimal = 3
    invscaling = 4
    adaptive = 5
    pa1 = 6
    pa2 = 7

@final
class Loss:
    def __init__(
        self,
        shape: LossShape = ...,
        classifies: bool = ...,
        anchor: float = ...,
        dead_zone: float = ...,
        softness: float = ...,
        least_slope: float = ...,
        greatest_slope: float = ...,
    ) -> None: ...
    shape: Final[LossShape]
    softness: Final[float]
    greatest_slope: Final[float]

@final
class Objective:
    def __init__(
        self,
        loss: Loss,
        ridge: float,
        lasso: float,
        loss_factor: float,
        intercept: bool,
        outputs: int = ...,
        positive_class: float = ...,
        positive_weight: float = ...,
    ) -> None: ...
    intercept: Final[bool]

@final
class ConvexOptions:
    def __init__(self, tolerance: float, max_steps: int) -> None: ...

@final
class ConvexReport:
    models: Final[_Doubles]
    objectives: Final[_Doubles]
    gap: Final[float]
    status: Final[Status]
    method: Final[str]
    history: Final[_Doubles]
    row_slopes: Final[_Doubles]

def solve_convex(
    rows: Rows,
    targets: NDArray[Any],
    objectives: list[Objective],
    starts: _Doubles,
    options: ConvexOptions,
    observer: _Observer | None,
    keep_slopes: bool,
    /,
) -> ConvexReport: ...
def solve_convex_in_blocks(
    ask: Callable[[bytes, int], Any],
    n_rows: int,
    entries: int,
    sparse: bool,
    centres: _Doubles,
    objectives: list[Objective],
    starts: _Doubles,
    options: ConvexOptions,
    observer: _Observer | None,
    /,
) -> ConvexReport: ...
def answer_convex(
    rows: Rows, targets: _Doubles, centres: _Doubles, question: bytes, /
) -> _Doubles | bytes: ...
def class_probabilities(scores: _Doubles, link: Link, /) -> _Doubles: ...

@final
class StochasticOptions:
    def __init__(
        self,
        schedule: Schedule,
        shuffle: bool,
        power: float,
        average_from: float,
        rate: float,
        max_epochs: int,
        tolerance: float,
        patience: int,
        seed: int,
    ) -> None: ...

@final
class StreamColumns:
    def __init__(
        self,
        means: _Doubles,
        variances: _Doubles,
        presence: _Doubles,
        curvature: float,
        mean_weights: _Doubles,
    ) -> None: ...

@final
class StochasticState:
    def __init__(
        self,
        iterates: _Doubles,
        averages: _Doubles,
        curvatures: _Doubles,
        ages: _Doubles,
        typical_losses: _Doubles,
        steps: float,
    ) -> None: ...
    iterates: Final[_Doubles]
    averages: Final[_Doubles]
    curvatures: Final[_Doubles]
    ages: Final[_Doubles]
    typical_losses: Final[_Doubles]

@final
class StochasticReport:
    state: Final[StochasticState]
    models: Final[_Doubles]
    decay: Final[float]
    baseline: Final[float]
    status: Final[Status]
    history: Final[_Doubles]

def take_epochs(
    rows: Rows,
    targets: NDArray[Any],
    objectives: list[Objective],
    columns: StreamColumns,
    start: StochasticState,
    options: StochasticOptions,
    validate: Callable[[_Doubles], float] | None,
    observer: _Observer | None,
    /,
) -> StochasticReport: ...
def decayed(
    coefficients: _Doubles, factor: float, objective: Objective, /
) -> tuple[_Doubles, float]: ...

# Networks. See cpp/bindings/network.cpp.

class Activation(Enum):
    identity = 0
    logistic = 1
    tanh = 2
    relu = 3

class Output(Enum):
    identity = 0
    logistic = 1
    softmax = 2

@final
class Architecture:
    def __init__(self, activation: Activation, output: Output) -> None: ...

@final
class NetworkObjective:
    def __init__(
        self,
        architecture: Architecture,
        centres: _Doubles,
        scales: _Doubles,
        penalties: list[list[float]],
        weight_factor: float,
    ) -> None: ...

@final
class NetworkOptions:
    def __init__(
        self,
        adam: bool,
        first_rate: float,
        first_decay: float,
        second_decay: float,
        epsilon: float,
        nesterov: bool,
        power: float,
        adaptive: bool,
        shuffle: bool,
        max_epochs: int,
        tolerance: float,
        patience: int,
        batch_size: int,
    ) -> None: ...

@final
class OptimiserState:
    def __init__(
        self,
        first: _Layers,
        second: _Layers,
        steps: int,
        rate: float,
        best: float,
        waited: int,
        rows_seen: float,
        seed: int,
    ) -> None: ...
    first: Final[_Layers]
    second: Final[_Layers]
    steps: Final[int]
    rate: Final[float]
    best: Final[float]
    waited: Final[int]
    rows_seen: Final[float]
    seed: Final[int]

@final
class TrainingReport:
    layers: Final[_Layers]
    optimiser: Final[OptimiserState]
    status: Final[Status]
    history: Final[_Doubles]

def train_network(
    rows: Rows,
    targets: NDArray[np.float32],
    layers: _Layers,
    objective: NetworkObjective,
    start: OptimiserState,
    options: NetworkOptions,
    validate: Callable[[_Layers], float] | None,
    observer: _Observer | None,
    /,
) -> TrainingReport: ...
def differentiate_network(
    rows: Rows, targets: NDArray[np.float32], layers: _Layers, objective: NetworkObjective, /
) -> tuple[float, _Layers]: ...
def predict_network(rows: Rows, layers: _Layers, architecture: Architecture, /) -> _Doubles: ...

# Kernel machines. cpp/svm/ explains these types.

class KernelKind(Enum):
    rbf = 0
    poly = 1
    precomputed = 2

@final
class Kernel:
    def __init__(self, kind: KernelKind, gamma: float, offset: float, degree: int) -> None: ...

@final
class SupportProblem:
    def __init__(
        self,
        targets: _Doubles,
        limits: _Doubles,
        epsilon: float,
        tolerance: float,
        max_iterations: int,
    ) -> None: ...

@final
class SupportReport:
    coefficients: Final[_Doubles]
    intercept: Final[float]
    objective: Final[float]
    gap: Final[float]
    iterations: Final[int]
    status: Final[Status]
    method: Final[str]
    history: Final[_Doubles]

def fit_kernel_svr(
    rows: Rows,
    problem: SupportProblem,
    kernel: Kernel,
    violation: float,
    cache_bytes: int,
    observer: _Observer | None,
    /,
) -> SupportReport: ...
def predict_kernel(
    rows: Rows, vectors: Rows, coefficients: _Doubles, kernel: Kernel, /
) -> _Doubles: ...

class Ending(Enum):
    converged = 0
    not_optimal = 1
    infeasible = 2
    unbounded = 3
    diverged = 4
    stalled = 5
    stopped = 6
    max_iter = 7
    max_evaluations = 8
    time_limit = 9

class SparseRows:
    def __init__(
        self, values: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any], width: int
    ) -> None: ...

class Box:
    def __init__(self, lower: NDArray[np.float64], upper: NDArray[np.float64]) -> None: ...

class SmoothFunction:
    @overload
    def __init__(self, matrix: SparseRows | NDArray[np.float64], /) -> None: ...
    @overload
    def __init__(
        self,
        values: Callable[..., Any],
        jacobian: Callable[..., Any] | None,
        hessian: Callable[..., Any] | None,
        reader: object,
        size: int,
        paired: bool,
    ) -> None: ...

class SmoothProblem:
    evaluations: int
    gradients: int
    def __init__(
        self,
        functions: list[SmoothFunction],
        limits: Box,
        bounds: Box,
        max_evaluations: int,
        seconds: float,
    ) -> None: ...

class SmoothOptions:
    def __init__(
        self,
        tol: float,
        max_iter: int,
        scales: NDArray[np.float64],
        observer: Callable[[int, float, NDArray[np.float64]], bool] | None,
    ) -> None: ...

class Certificate:
    multipliers: NDArray[np.float64]
    active: NDArray[np.bool_]
    conflicting: NDArray[np.bool_]
    stationarity: float
    feasibility: float
    multiplier_signs: float
    complementarity: float
    predicted_decrease: float

class SmoothReport:
    ending: Ending
    x: NDArray[np.float64]
    objective: float
    history: NDArray[np.float64]
    certificate: Certificate
    dense: bool

class GradientDescentReport:
    report: SmoothReport
    gradient_norm: float
    path: NDArray[np.float64]

def minimise(
    problem: SmoothProblem, x: NDArray[np.float64], options: SmoothOptions, /
) -> SmoothReport: ...
def check_point(
    problem: SmoothProblem, x: NDArray[np.float64], options: SmoothOptions, /
) -> SmoothReport: ...
def descend_gradient(
    problem: SmoothProblem,
    x: NDArray[np.float64],
    step: float,
    momentum: float,
    options: SmoothOptions,
) -> GradientDescentReport: ...
