"""What depends on what: reductions, combine operators, and the normal form of loop nests."""
