"""Goals that are shapes, as annotation tools save them."""
