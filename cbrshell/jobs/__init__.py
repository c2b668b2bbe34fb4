"""Long computations: the driver, random streams and checkpoints."""
