"""Least squares and linear regression. Import them from `mlopt`."""
