"""Runs consecutive nests tile by tile, so that what passes between them stays in cache."""
