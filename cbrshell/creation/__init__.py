"""Creation by Refinement: the refinement loop, reinforcement, doodles, melodies and textures."""
