"""The prelude: the names and macros that every script starts with."""
