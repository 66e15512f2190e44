"""A unit's functions from outside: what they take, and what they do with it."""
