"""Stacks of layers, and the compiled loops that run them."""
