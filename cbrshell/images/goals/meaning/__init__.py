"""Deciding, once for all goals, which marks are classes, which is the background and which is not painted."""
