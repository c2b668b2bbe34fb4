"""What every room needs: argument checks, lazy imports, compiling and threads."""
