"""`md_hom` and `view` in Python, to the model. No C is involved."""
