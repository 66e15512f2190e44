"""The `cc` wrapper.

Every start imports `command`, `flags`, `host`, `linking`, `options`, `response_files` and `scan`, with `mdhcc.failure`
and `mdhcc.process`. They do without `dataclasses`, `subprocess`, `pathlib` and `typing`, which together take longer to
load than a small file takes to preprocess. The other modules are imported by `build`, once a directive has been found.
"""
