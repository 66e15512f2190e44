"""A kernel as a C file and a header, which need neither Python nor mdhcc."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

_ADVICE = "/* Made by mdhcc. Build its C file with gcc or clang and -O2 -fopenmp, and link with -fopenmp -lm. */"


def source_path(path: str | os.PathLike[str]) -> Path:
    source = Path(path)
    if source.suffix != ".c":
        raise ValueError(f"'path' must end in .c, unlike {source.name!r}")
    if not source.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(source.parent)!r}")
    return source


def write(source: Path, code: str, includes: Sequence[str], declarations: Sequence[str]) -> tuple[Path, Path]:
    """Each file appears whole, or not at all."""
    header = source.with_suffix(".h")
    guard = f"MDHCC_{re.sub(r'[^A-Z0-9]', '_', header.name.upper())}"
    opening, closing = (f"#ifdef __cplusplus\n{line}\n#endif" for line in ('extern "C" {', "}"))
    including = "\n".join(f"#include <{name}>" for name in includes)
    parts = [f"{_ADVICE}\n#ifndef {guard}\n#define {guard}", including, opening, *declarations, closing, "#endif\n"]
    texts = {source: code, header: "\n\n".join(filter(None, parts))}
    with tempfile.TemporaryDirectory(dir=source.parent, prefix=".mdhcc-") as folder:
        for file, text in texts.items():
            Path(folder, file.name).write_bytes(os.fsencode(text))
        for file in texts:
            Path(folder, file.name).replace(file)
    return source, header


def comment(text: str) -> str:
    """Whatever the text holds, it stays a comment."""
    safe = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text).replace("\\", "/ ")
    return "/* " + "\n   ".join(safe.splitlines()) + " */"
