"""Applying a filter to many files.

`outputs` and `study` say what is made, `plan` where it goes, and `batch` is the job. `records` lets it go on after an
interruption, and holds the measurements from which `answers` and `report` are written at its end.
"""
