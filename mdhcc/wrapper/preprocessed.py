"""The output of `cc -E -dD`, as lines that know where they came from."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from mdhcc.frontend.syntax.escapes import unescaped
from mdhcc.wrapper.scan import DIRECTIVE

IDENTIFIER = re.compile(r"(?<![\w$])(?!\d)[\w$]+")

_MARKER = re.compile(r'# (\d+) "((?:\\.|[^\\"])*)"((?: \d)*)$')
_DEFINITION = re.compile(r"#(define|undef) ([^\s(]+)(.*)")
_PRAGMA = re.compile(r"[ \t]*#[ \t]*pragma\b")
_DIRECTIVE = re.compile(rf"[ \t]*{DIRECTIVE}")
_LITERAL = re.compile(r"""(?<![\w$])(?:u8|[uUL])?R"([^\s()\\]{0,16})\(|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'""")


class Kind(Enum):
    CODE = auto()
    MARKER = auto()
    DEFINITION = auto()
    """A `#define` or an `#undef`."""
    PRAGMA = auto()
    DIRECTIVE = auto()
    """A pragma that is meant for mdhcc."""


@dataclass(slots=True, eq=False)
class Line:
    kind: Kind
    text: str
    file: str
    number: int
    """For a marker, these are the file and the number of the next line."""
    in_system_header: bool

    @property
    def macro(self) -> tuple[str, str | None]:
        """A definition's name, and what follows the name; None for an `#undef`."""
        definition = _DEFINITION.match(self.text)
        assert definition
        return definition[2], definition[3] if definition[1] == "define" else None


class Preprocessed:
    def __init__(self, output: bytes) -> None:
        self.lines = list(_read(os.fsdecode(output)))
        self.directives = [line for line in self.lines if line.kind is Kind.DIRECTIVE]

    @cached_property
    def predefined(self) -> dict[str, str]:
        built_in = (line.macro for line in self.lines if line.kind is Kind.DEFINITION and line.file == "<built-in>")
        return {name: value.strip() for name, value in built_in if value is not None}

    @property
    def by_clang(self) -> bool:
        return "__clang__" in self.predefined

    @property
    def heading(self) -> list[Line]:
        """The markers that must come first: they name the source, and gcc's working directory."""
        first, second = self.lines[:2]
        return [first, second] if second.kind is Kind.MARKER and second.file.endswith("//") else [first]

    @property
    def body(self) -> list[Line]:
        return self.lines[len(self.heading) :]

    @cached_property
    def rows(self) -> list[Line]:
        """Those of `text`."""
        return [self.lines[0], *self.body]

    def text(self, changes: Mapping[Line, str], rename: Callable[[str], str] = str) -> str:
        """The body with some lines changed and the files renamed. Blank lines stand for the definitions."""

        def spell(line: Line) -> str:
            if line.kind is Kind.MARKER and (file := rename(line.file)) != line.file:
                return f"# {line.number} {quote(file)}" + line.text.rpartition('"')[2]
            return "" if line.kind is Kind.DEFINITION else line.text

        return "".join(f"{changes[line] if line in changes else spell(line)}\n" for line in self.rows)


def quote(text: str) -> str:
    """A C string literal. It escapes `?`, which could start a trigraph."""
    return '"' + re.sub(r'[\\"?]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") + '"'


def _read(text: str) -> Iterator[Line]:
    file, number, in_system_header = "", 1, False
    raw_string_end = ""
    for row in text.removesuffix("\n").split("\n"):
        if not raw_string_end and (marker := _MARKER.match(row)):
            file, number, in_system_header = os.fsdecode(unescaped(marker[2])), int(marker[1]), "3" in marker[3]
            row = row.replace("\r", r"\r")  # gcc writes it as it is, but would read it as the line's end
            yield Line(Kind.MARKER, row, file, number, in_system_header)
            continue
        kind = Kind.CODE if raw_string_end or "#" not in row else _kind(row)
        if kind is Kind.CODE and (raw_string_end or 'R"' in row):
            raw_string_end = _open_raw_string(row, raw_string_end)
        yield Line(kind, row, file, number, in_system_header)
        number += 1


def _kind(row: str) -> Kind:
    if _DEFINITION.match(row):
        return Kind.DEFINITION
    if _DIRECTIVE.match(row):
        return Kind.DIRECTIVE
    return Kind.PRAGMA if _PRAGMA.match(row) else Kind.CODE


def _open_raw_string(row: str, end: str) -> str:
    """What will close the raw string that is open after this row. GNU C has them; their lines may start with `#`."""
    while True:
        if end:
            _, closed, row = row.partition(end)
            if not closed:
                return end
        literal = _LITERAL.search(row)
        if not literal:
            return ""
        row, end = row[literal.end() :], "" if literal[1] is None else f'){literal[1]}"'
