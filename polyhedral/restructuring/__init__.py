"""Commands that rewrite the loops of a region into other loops, whose nests are then scheduled like any others."""
