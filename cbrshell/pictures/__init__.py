"""Pictures of values, as files and in the terminal."""
