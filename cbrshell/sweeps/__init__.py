"""One function over a grid of settings: the job, its workers, its journal and its table."""
