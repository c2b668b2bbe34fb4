"""Evolving a filter from painted examples."""
