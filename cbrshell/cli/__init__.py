"""The command line: arguments to calls, with a file for each subcommand."""
