"""What a header needs before it can declare a unit's functions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mdhcc.frontend.semantics.file_scope import FileScope

_DEFINES_TYPE = re.compile(r"\s*(__extension__\s+)?(typedef\b|(struct|union|enum)\b(.*\}|\s*\w+)\s*;\s*$)", re.DOTALL)
_MARKER = re.compile(r"^# \d+ .*\n", re.MULTILINE)


def type_definitions(file: FileScope) -> Iterator[str]:
    """Those outside system headers, preprocessed."""
    source = file.source
    for item in file.items:
        is_own = not item.is_function and not source.is_in_system_header(item.end - 1)
        if is_own and _DEFINES_TYPE.match(item.head(source.text)):
            text = _MARKER.sub("", source.text[item.start : item.end])
            yield "\n".join(line for line in text.splitlines() if line.strip())
