"""Gradient methods: on any function, on planes, and on small networks."""
