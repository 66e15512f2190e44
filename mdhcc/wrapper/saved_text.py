"""Text files as the host compiler reads them, whichever editor has saved them."""

from __future__ import annotations

import os
import re

BOM = b"\xef\xbb\xbf"


def as_read(content: bytes) -> bytes:
    """With no byte-order mark, and with one kind of line end."""
    return re.sub(rb"\r\n?", b"\n", content.removeprefix(BOM))


def read(path: str) -> bytes:
    """Nothing if there is no such file, as when `#line` has made the name up."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return as_read(file.read())
