"""Pragmas and attributes that do what a flag does. They are rare, so each counts for the whole unit."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mdhcc.frontend.syntax.tokens import Source

_PRAGMA = r"^[ \t]*\#[ \t]*pragma[ \t]+"
_OPTIONS = re.compile(r'(?:optimize|target)_*[\s(]+((?:"[^"\n]*"[\s,]*)+)')
_FLOATING_POINT = re.compile(
    rf"""{_PRAGMA}( STDC\s+(?:FENV_ACCESS|CX_LIMITED_RANGE|FLOAT_CONST_DECIMAL64)\s+ON | STDC\s+FENV_ROUND
    | clang\s+fp\b.*(?:eval_method\s*\(\s*(?:double|extended)|exceptions\s*\(\s*strict)\s*\)
    | (?:float_control\s*\(\s*except\s*,|fenv_access\s*\()\s*on\b.*\) )""",
    re.MULTILINE | re.VERBOSE,
)


def local_options(source: Source) -> frozenset[str]:
    """What gcc's `optimize` and `target` name, such as `wrapv` or `fpmath=387`."""
    words = (word for text in _found(_OPTIONS, source) for word in re.findall(r"[\w=+-]+", text))
    return frozenset(word.removeprefix("-f") for word in words)


def floating_point_pragma(source: Source) -> str | None:
    """One that changes how the host compiler rounds, or lets the program do so."""
    return next(_found(_FLOATING_POINT, source), None)


def _found(pattern: re.Pattern[str], source: Source) -> Iterator[str]:
    return (found[1] for found in pattern.finditer(source.text) if not source.is_in_system_header(found.start()))
