"""What is particular to each format of image file. `stacks.py` reads through these, and `writing.py` writes."""
