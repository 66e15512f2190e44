"""Preprocessed text to syntax trees, one declaration at a time, and the directives' own grammar."""
