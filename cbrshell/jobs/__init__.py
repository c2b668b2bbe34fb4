"""Long computations: jobs, their driver and hosts, random streams and checkpoints."""
