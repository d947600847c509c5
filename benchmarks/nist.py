"""Correct digits on NIST's certified linear regressions, with default settings."""

import json
import re
from typing import Any

import numpy as np
from sklearn import linear_model

import mlopt
from benchmarks import harness, peers, workloads


def digits(values: Any, certified: list[str]) -> str:
    """The fewest among the values. The error is absolute where the certified value is 0."""
    truth = np.array(certified, float)
    error = np.max(np.abs(values - truth) / np.where(truth == 0, 1, np.abs(truth)))
    return f"{max(0, -np.log10(max(error, 1e-15))):.1f}"


def run(pattern: str) -> str:
    estimators = {"mlopt": mlopt.LinearRegression, "scikit-learn": linear_model.LinearRegression}
    if peers.INTELEX:
        estimators["intelex"] = peers.INTELEX["LinearRegression"]
    table = harness.MarkdownTable()
    for path in sorted((workloads.data_folder() / "nist").glob("*.json")):
        if not re.search(pattern, path.stem):
            continue
        data = json.loads(path.read_text())
        X, y, intercept = np.array(data["x"]), np.array(data["y"], float), data["intercept"]
        if data["model"] == "polynomial":
            X = np.array([[x**n for n in range(1, data["degree"] + 1)] for (x,) in data["x"]])
        row = {"Problem": path.stem, "Attainable": f"{data['attainable_digits']:.1f}"}
        models = {name: one(fit_intercept=intercept).fit(X, y) for name, one in estimators.items()}
        for name, model in models.items():
            values = np.r_[model.intercept_, model.coef_] if intercept else model.coef_
            row[name] = digits(values, data["certified_coef"])
        errors = models["mlopt"].summary().standard_errors
        table.add(row | {"mlopt's standard errors": digits(errors, data["certified_se"])})
    return str(table)
