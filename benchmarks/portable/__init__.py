"""The code that runs in a peer's process, and that times mlopt in the same way.

A job is a function here that takes a factory of models or a solver's name, and some data. It
returns times and plain arrays, never a library's own objects, which the caller could not unpickle.

These modules run on every Python in `benchmarks.peers`, so `ruff.toml` holds them to older syntax.
They import neither mlopt nor the rest of `benchmarks`.
"""
