"""Vector operations in GNU C, for each family of instructions."""
