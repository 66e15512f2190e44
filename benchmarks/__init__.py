"""Measures the speed of mdhcc and of its code. README.md has the method."""
