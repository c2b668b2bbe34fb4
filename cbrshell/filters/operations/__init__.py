"""The image operations that trees are made of, and their table."""
