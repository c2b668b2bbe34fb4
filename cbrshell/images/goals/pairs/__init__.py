"""Finding and opening each image with its goal."""
