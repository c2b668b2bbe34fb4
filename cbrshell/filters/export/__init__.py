"""Filters as Python files that run without cbrshell."""
