"""Parting touching cells: `cells` and `gaps` prepare the shapes, and `hills` cuts them at their necks."""
