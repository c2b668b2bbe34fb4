"""Turning matrices into rules, and saying what they mean."""
