"""2D-Lookup filters: operations, trees, matrices, evolution, rules and export."""
