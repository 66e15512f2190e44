"""A Scop and its plans, lowered to the loop IR."""
