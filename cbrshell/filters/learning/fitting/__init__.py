"""From evolved pairs to a filter: pruning, the matrices, the classes' shares, and what to expect of it."""
