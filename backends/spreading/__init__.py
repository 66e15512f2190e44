"""The C of a region that is spread: the function that steers, and those of its pieces."""
