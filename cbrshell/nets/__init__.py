"""Nets and the patterns that they train on."""
