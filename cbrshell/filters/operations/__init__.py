"""The image operations that trees are made of, and the registry in which they are found by name."""
