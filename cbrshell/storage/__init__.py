"""The saved format, and writing files so that nothing is lost."""
