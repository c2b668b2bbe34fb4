"""Reading and writing images, their depth, and painted goals."""
