"""Solvers of smooth functions: `minimize`, `check_kkt` and `gradient_descent`."""
