"""Evolving a filter from painted examples: a search for each lookup, a boosting schedule, and a final fit."""
