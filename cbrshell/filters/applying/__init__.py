"""Running a filter on an image of any size: in tiles, and at its own scale."""
