"""Convex linear models: a loss, a penalty, and the rows. cpp/convex/ solves them."""
