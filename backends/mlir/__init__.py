"""Regions as MLIR, in its upstream dialects."""
