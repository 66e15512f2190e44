"""Loads a compiled library into this process. cffi releases the GIL for each call.

A call's arguments are one string of bytes: a 64-bit truth that says whether the arrays' contents are in the host's
memory, and then each parameter's. Its result starts with a `FAULT`, which the caller has cleared.
"""

from __future__ import annotations

import struct
import tempfile
from typing import Any

import cffi

FAULT = struct.Struct("=qqq")
"""One more than the number of an argument that does not fit. Then an axis and its length, or -1 and a byte's offset."""

ffi: Any = cffi.FFI()
ffi.cdef(
    """
    struct mdh_site { void *device, *context, *handle; long number; };
    struct mdh_loan { char *shadow; long bytes; void *buffer; long shift, is_written; };
    void mdh_connect(void *shelf);
    void mdh_call(long function, const char *arguments, void *result);
    const char *mdh_call_on_site(struct mdh_site *, struct mdh_loan *, long count, long on_host,
                                 long, const char *, void *);
    void *calloc(size_t, size_t);
    void free(void *);
    """
)

libc = ffi.dlopen(None)

_SHELF = libc.calloc(16, ffi.sizeof("void *"))
"""Of scratch memory, as in `scratch.h`. The libraries clear it at exit, when Python's own objects are gone."""


def load(content: bytes) -> Any:
    """A copy of the library with a state of its own, which stays loaded. Raises `OSError`."""
    with tempfile.NamedTemporaryFile(prefix="mdhcc-", suffix=".so") as file:
        file.write(content)
        file.flush()
        library = ffi.dlopen(file.name, ffi.RTLD_NOW | ffi.RTLD_NODELETE)
    library.mdh_connect(_SHELF)
    return library
