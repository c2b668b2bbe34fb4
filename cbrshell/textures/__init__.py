"""Textures from photographs: critics shared over all patches, refining noise from coarse to fine."""
