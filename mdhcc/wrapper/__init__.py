"""The `cc` wrapper.

Every start imports `command`, `failure`, `flags`, `host`, `linking`, `options`, `process`, `response_files` and `scan`.
They do without `dataclasses`, `subprocess`, `pathlib` and `typing`, which together take longer to load than a small
file takes to preprocess. The other modules are imported by `build`, once a directive has been found.
"""
