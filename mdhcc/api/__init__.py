"""The Python API. Users reach it through the names in `mdhcc` itself."""
