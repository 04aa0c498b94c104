"""Putting alerts into words, and delivering them."""
