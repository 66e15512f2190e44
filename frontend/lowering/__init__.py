"""From a region's syntax tree to the typed, flat form of `mdhcc.frontend.lowered`."""
