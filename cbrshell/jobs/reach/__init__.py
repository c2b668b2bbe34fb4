"""Knowing a function by its code and all that it reaches, so that a result is never reused for another."""
