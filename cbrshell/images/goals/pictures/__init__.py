"""Goals that are pictures: of plain colours or numbers, or painted over a copy of the image."""
