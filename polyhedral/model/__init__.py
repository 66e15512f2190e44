"""The one representation of a region: typed expressions, statements, and the Scop that holds them."""
