"""Applying a filter to many files: what is made (`outputs`), where it goes (`plan`), and the job (`batch`)."""
