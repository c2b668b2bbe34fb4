"""Imitation: a critic that learns from examples alone, by pointing from noisy copies back to them."""
