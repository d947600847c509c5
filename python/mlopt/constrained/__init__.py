"""Constrained minimisation, and the optimality conditions that certify it."""
