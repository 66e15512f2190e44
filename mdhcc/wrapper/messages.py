"""Prints diagnostics as gcc does, with the user's source line and a caret."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from mdhcc import process
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Location, Severity
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Kind


def show(job: Job, diagnostics: Iterable[Diagnostic]) -> None:
    process.write(sys.stderr, rendered(job, diagnostics))


def rendered(job: Job, diagnostics: Iterable[Diagnostic]) -> str:
    @cache
    def rows_of(file: str) -> list[str]:
        return [os.fsdecode(row) for row in job.source_bytes(file).splitlines()]

    return "".join(_render(job, each, rows_of(job.real_name(each.location.file))) for each in diagnostics)


def _render(job: Job, diagnostic: Diagnostic, rows: list[str]) -> str:
    location = diagnostic.location
    file = job.real_name(location.file)
    place, excerpt = f"{file}:{location.line}:{location.column}" if file else "mdhcc", ""
    if 1 <= location.line <= len(rows):
        number, start, length = _find_token(rows, location, _earlier_occurrences(job, file, location))
        place, excerpt = f"{file}:{number}:{start + 1}", _excerpt(rows[number - 1], number, start, length)
    hint = f"{place}: {Severity.NOTE}: {diagnostic.hint}\n" if diagnostic.hint else ""
    return f"{place}: {diagnostic.severity}: {diagnostic.message}\n{excerpt}{hint}"


def _earlier_occurrences(job: Job, file: str, location: Location) -> int:
    """How often the token stands in the preprocessed line before the place that is meant."""
    pieces = [
        line.text
        for line in job.unit.lines
        if line.number == location.line and line.file == file and line.kind is not Kind.MARKER
    ]  # gcc breaks a line at each macro of a system header
    count = 0
    for piece in pieces:
        starts = list(_occurrences(location.token, piece))
        if location.column - 1 in starts:
            return count + starts.index(location.column - 1)
        count += len(starts)
    return 0


def _find_token(rows: list[str], location: Location, earlier: int) -> tuple[int, int, int]:
    """The token's line, offset and length in the source; or the start of the line, if a macro hides the token."""
    found = []
    for number, row in enumerate(rows[location.line - 1 :], location.line):
        code = re.sub(r"/\*.*?(\*/|$)|//.*", lambda comment: " " * len(comment[0]), row)
        found += [(number, start, len(location.token)) for start in _occurrences(location.token, code)]
        if not row.rstrip().endswith("\\"):
            break
    if found:
        return found[min(earlier, len(found) - 1)]
    row = rows[location.line - 1]
    return location.line, len(row) - len(row.lstrip()), 1


def _occurrences(token: str, text: str) -> Iterator[int]:
    pattern = rf"(?<![\w$]){re.escape(token)}(?![\w$])" if re.fullmatch(r"[\w$]+", token) else re.escape(token)
    return (match.start() for match in re.finditer(pattern, text) if token)


def _excerpt(row: str, number: int, start: int, length: int) -> str:
    row = re.sub(r"[\f\v]", " ", row)  # a terminal would start a new line
    indent = sum(map(_width, row[:start].expandtabs()))
    gutter = f"{number:>5}"
    return f"{gutter} | {row.expandtabs()}\n{' ' * len(gutter)} | {' ' * indent}^{'~' * (length - 1)}\n"


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
