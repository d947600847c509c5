"""Networks at equal epochs and batch size, beside scikit-learn and PyTorch."""

from typing import Any

import numpy as np
from sklearn import metrics

from benchmarks import harness, hosts, labelled_sets, peers, workloads
from benchmarks.portable import estimators

EPOCHS = 20
BATCH = 200
NETWORKS = [
    ("regression", "california", (32,), "relu"),
    ("regression", "cpu_act", (100,), "relu"),
    ("regression", "california", (64, 64), "tanh"),
    ("classification", "spambase", (32,), "relu"),
    ("classification", "letter", (100,), "relu"),
    ("classification", "letter", (256, 128), "relu"),
    ("classification", "musk2", (256, 128), "relu"),
]


def entrants(
    kind: str, hidden: tuple[int, ...], activation: str
) -> dict[str, tuple[hosts.Entrant, str]]:
    """Each with the type of its rows."""
    options = {
        "hidden_layer_sizes": hidden,
        "activation": activation,
        "max_iter": EPOCHS,
        "batch_size": BATCH,
        "random_state": 0,
    }
    found = peers.with_mlopt("neural_network", kind, n_iter_no_change=EPOCHS, **options)
    return {
        "mlopt": (found["mlopt"], "float64"),
        "scikit-learn float32": (found["scikit-learn"], "float32"),
        "scikit-learn float64": (found["scikit-learn"], "float64"),
        "PyTorch float32": (peers.TORCH_NETWORK.given(**options), "float32"),
    }


def label(network: tuple[Any, ...]) -> str:
    return "{1}, {2}, {3}".format(*network)


def compare(network: tuple[Any, ...], scope: harness.Scope) -> tuple[harness.Row, float]:
    folder, name, hidden, activation = network
    data, classifies = workloads.public_data(folder, name, scope), folder == "classification"
    if classifies:
        kind, measure = "MLPClassifier", metrics.accuracy_score
        y = np.unique_inverse(data["y"]).inverse_indices
    else:
        kind, measure = "MLPRegressor", metrics.r2_score
        y = labelled_sets.standardised(data["y"], data["y"])
    split = next(labelled_sets.splits(data["X"].astype(float), y))
    seconds, scores = {}, {}
    for title, (entrant, dtype) in entrants(kind, hidden, activation).items():
        training = split.X.astype(dtype), split.y if classifies else split.y.astype(dtype)
        seconds[title] = entrant.run(estimators.best_fit, training).seconds
        tasks = [(training, split.test_X.astype(dtype))] * 5
        fits = entrant.run(estimators.held_out_predictions, tasks)
        scores[title] = np.mean([measure(split.test_y, one.value) for one in fits])
    fastest, ratio = harness.fastest_peer(seconds)
    row = {
        "Network": label(network),
        "Speed-up": f"**{ratio:.1f}x**",
        "Score": f"{scores.pop('mlopt'):.3f}",
        "Fastest peer's score": f"{scores[fastest]:.3f}",
        "Best peer's score": f"{max(scores.values()):.3f}",
    }
    return row | harness.time_cells(seconds), ratio


def run(scope: harness.Scope) -> str:
    return harness.speed_table(compare(one, scope) for one in scope.pick(NETWORKS, label))
