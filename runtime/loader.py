"""Builds C text with a host compiler and loads it into this process."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cffi


class BuildError(Exception):
    """The host compiler rejects the text. The message is the compiler's."""


@dataclass(frozen=True)
class Library:
    ffi: Any
    """Makes the functions' arguments, as in `ffi.from_buffer(array)`."""
    functions: Any


def load(source: str, declarations: str, compiler: Sequence[str] = ("cc",), flags: Sequence[str] = ("-O2",)) -> Library:
    """`declarations` are the prototypes of the functions to call. Kernels in `source` run on libgomp's threads."""
    ffi = cffi.FFI()
    ffi.cdef(declarations)
    with tempfile.TemporaryDirectory(prefix="mdhcc-") as folder:
        path = str(Path(folder, "kernels.so"))
        build = [*compiler, *flags, "-DMDH_LIBGOMP", "-fPIC", "-shared", "-x", "c", "-", "-o", path]
        libraries = ["-Wl,--as-needed", "-lgomp", "-lm"]
        outcome = subprocess.run([*build, *libraries], input=source.encode(), capture_output=True, check=False)
        if outcome.returncode:
            raise BuildError(outcome.stderr.decode(errors="replace"))
        return Library(ffi, ffi.dlopen(path))
