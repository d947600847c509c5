"""Networks at equal epochs and batch size, beside scikit-learn and PyTorch."""

import functools
import importlib.util
import re
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import metrics, neural_network
from sklearn.exceptions import ConvergenceWarning

import mlopt
from benchmarks import harness, labelled_sets, workloads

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


def with_pytorch(X: Any, y: Any, hidden: tuple[int, ...], activation: str, classes: int) -> None:
    import torch

    layers: list[Any] = []
    for sizes in pairwise([X.shape[1], *hidden, classes or 1]):
        layers += [
            torch.nn.Linear(*sizes),
            torch.nn.ReLU() if activation == "relu" else torch.nn.Tanh(),
        ]
    network = torch.nn.Sequential(*layers[:-1])
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=1e-4 / BATCH, fused=True)
    loss = torch.nn.CrossEntropyLoss() if classes else torch.nn.MSELoss()
    rows, targets = torch.tensor(X), torch.tensor(y if classes else y[:, None].astype(np.float32))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(X)).split(BATCH):
            optimiser.zero_grad()
            loss(network(rows[batch]), targets[batch]).backward()
            optimiser.step()


def compare(
    X: Any, y: Any, hidden: tuple[int, ...], activation: str, classes: int
) -> tuple[harness.Row, float]:
    split = next(labelled_sets.splits(X, y))
    single = split.X.astype(np.float32)

    def fit(library: Any, rows: Any, seed: int = 0) -> Any:
        kind = library.MLPClassifier if classes else library.MLPRegressor
        options = {
            "max_iter": EPOCHS,
            "n_iter_no_change": EPOCHS,
            "batch_size": BATCH,
            "random_state": seed,
        }
        model = kind(hidden_layer_sizes=hidden, activation=activation, **options)
        return model.fit(rows, split.y if classes else split.y.astype(rows.dtype))

    def score(library: Any) -> str:
        measure = metrics.accuracy_score if classes else metrics.r2_score
        scores = [
            measure(split.test_y, fit(library, single, seed).predict(split.test_X))
            for seed in range(5)
        ]
        return f"{np.mean(scores):.3f}"

    calls = {
        "mlopt": functools.partial(fit, mlopt, split.X),
        "scikit-learn float32": functools.partial(fit, neural_network, single),
        "scikit-learn float64": functools.partial(fit, neural_network, split.X),
    }
    if importlib.util.find_spec("torch"):
        calls["PyTorch float32"] = functools.partial(
            with_pytorch, single, split.y, hidden, activation, classes
        )
        calls["PyTorch float32"]()
    times = {name: one.seconds for name, one in harness.race(calls).items()}
    ratio = min(times["scikit-learn float32"], times["scikit-learn float64"]) / times["mlopt"]
    row = {
        "Speed-up": f"**{ratio:.1f}x**",
        "Score": score(mlopt),
        "scikit-learn's score": score(neural_network),
    }
    return row | {name: harness.milliseconds(one) for name, one in times.items()}, ratio


def run(pattern: str) -> str:
    warnings.simplefilter("ignore", ConvergenceWarning)
    table, ratios = harness.MarkdownTable(), []
    for folder, name, hidden, activation in NETWORKS:
        label = f"{name}, {hidden}, {activation}"
        if not re.search(pattern, label):
            continue
        data = workloads.public_data(folder, name)
        labels, y = np.unique(data["y"], return_inverse=True)
        classes = len(labels) if folder == "classification" else 0
        y = y if classes else labelled_sets.standardised(data["y"], data["y"])
        row, ratio = compare(data["X"].astype(float), y, hidden, activation, classes)
        table.add({"Network": label} | row)
        ratios.append(ratio)
    return f"{table}\n\nAgainst scikit-learn's faster type: {harness.ratio_summary(ratios)}."
