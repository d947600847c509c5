"""Correct digits on NIST's certified linear regressions, with default settings."""

import json
from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators


def digits(values: Any, certified: list[str]) -> str:
    """The fewest among the values. The error is absolute where the certified value is 0."""
    truth = np.array(certified, float)
    error = np.max(np.abs(values - truth) / np.where(truth == 0, 1, np.abs(truth)))
    return f"{max(0, -np.log10(max(error, 1e-15))):.1f}"


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for problem in scope.pick(workloads.public_names("nist", ".json")):
        data = json.loads((workloads.data_folder("nist") / f"{problem}.json").read_text())
        X, y, intercept = np.array(data["x"]), np.array(data["y"], float), data["intercept"]
        if data["model"] == "polynomial":
            X = np.array([[x**n for n in range(1, data["degree"] + 1)] for (x,) in data["x"]])
        row = {"Problem": problem, "Attainable": f"{data['attainable_digits']:.1f}"}
        entrants = peers.with_mlopt("linear_model", "LinearRegression", fit_intercept=intercept)
        for name, model in hosts.race(entrants, estimators.fit, (X, y)).items():
            values = np.r_[model.intercept_, model.coef_] if intercept else model.coef_
            row[name] = digits(values, data["certified_coef"])
        errors = mlopt.LinearRegression(fit_intercept=intercept).fit(X, y).summary().standard_errors
        table.add(row | {"mlopt's standard errors": digits(errors, data["certified_se"])})
    return str(table)
