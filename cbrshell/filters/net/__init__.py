"""A filter's one trained operation: a small convolutional net, which gives lookups a wide view of the image."""
