"""C text to Scops."""
