"""Macros in pragmas, which `cc -E` leaves unexpanded."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdhcc.wrapper import saved_text
from mdhcc.wrapper.host import Host
from mdhcc.wrapper.preprocessed import IDENTIFIER, Kind, Line, Preprocessed

Macros = Mapping[str, str]
"""Each macro's name, and what follows the name in its definition."""

_DIRECTIVE_HEAD = re.compile(r"\s*#\s*pragma\s+\w+")
_STACK_PRAGMA = re.compile(r'\s*(?:#\s*pragma\s|_Pragma\s*\(\s*")\s*(push|pop)_macro\s*\(\s*\\?"([\w$]+)')
_SEPARATOR = "__mdh_directive__"


def in_force(unit: Preprocessed) -> Iterator[tuple[Line, Macros]]:
    """Each line, with the macros in force there. The table is valid until the next line is taken."""
    table: dict[str, str] = {}
    stacks: dict[str, list[str | None]] = {}

    def define(name: str, definition: str | None) -> None:
        if definition is None:
            table.pop(name, None)
        else:
            table[name] = definition

    for event in _with_stack_pragmas(unit):
        if isinstance(event, Line):
            if event.kind is Kind.DEFINITION:
                define(*event.macro)
            yield event, table
        elif event.pushes:
            stacks.setdefault(event.name, []).append(table.get(event.name))
        elif stacks.get(event.name):
            define(event.name, stacks[event.name].pop())


def used_by(text: str, macros: Macros) -> dict[str, str]:
    """The macros that expanding the text may involve."""
    used: dict[str, str] = {}
    pending = [text]
    while pending:
        for name in IDENTIFIER.findall(pending.pop()):
            if name in macros and name not in used:
                used[name] = macros[name]
                pending.append(macros[name])
    return used


def with_definitions(text: str, macros: Macros) -> str:
    """The text between lines that define the macros and lines that remove them again."""
    before = [f"#define {name}{definition}" for name, definition in macros.items()]
    return "\n".join([*before, text, *(f"#undef {name}" for name in macros)])


def expand(host: Host, texts: Sequence[tuple[str, Macros]]) -> list[str]:
    """Each text, expanded by the host's preprocessor under its own macros, on one line."""
    if not texts:
        return []
    script = "".join(f"{_SEPARATOR}\n{with_definitions(text, macros)}\n" for text, macros in texts)
    output = host.ask(["-E", "-P", "-w", "-undef", "-x", "c", "-"], os.fsencode(script)).stdout
    return [re.sub(r"\s*\n\s*", " ", text.strip()) for text in os.fsdecode(output).split(_SEPARATOR)[1:]]


def expand_directives(host: Host, unit: Preprocessed) -> dict[Line, str]:
    """The directives that use macros, expanded."""
    heads, texts = {}, []
    for line, macros in in_force(unit):
        if line.kind is Kind.DIRECTIVE and (head := _DIRECTIVE_HEAD.match(line.text)):
            rest = line.text[head.end() :]
            used = used_by(rest, macros)
            if used and rest.count("(") == rest.count(")"):  # an open call would swallow the next directive
                heads[line] = head[0]
                texts.append((f"#line {line.number}\n{rest}", used))
    return {line: f"{heads[line]} {text}" for line, text in zip(heads, expand(host, texts), strict=False)}


@dataclass(frozen=True)
class _StackPragma:
    line: int
    pushes: bool
    name: str


def _with_stack_pragmas(unit: Preprocessed) -> Iterator[Line | _StackPragma]:
    """The lines, and among them each `push_macro` and `pop_macro`, which `-dD` omits."""
    pending: list[list[_StackPragma]] = [_stack_pragmas(unit.lines[0].file)]  # for each open file
    files = [unit.lines[0].file]
    for line in unit.lines:
        flags = line.text.rpartition('"')[2] if line.kind is Kind.MARKER else ""
        if "1" in flags:
            files.append(line.file)
            pending.append([] if line.in_system_header else _stack_pragmas(line.file))
        elif "2" in flags and len(files) > 1:
            files.pop()
            yield from pending.pop()
        while pending[-1] and line.file == files[-1] and pending[-1][0].line < line.number:
            yield pending[-1].pop(0)
        yield line


def _stack_pragmas(file: str) -> list[_StackPragma]:
    content = saved_text.read(file)
    rows = enumerate(content.splitlines(), 1) if b"_macro" in content else ()
    found = ((number, _STACK_PRAGMA.match(os.fsdecode(row))) for number, row in rows)
    return [_StackPragma(number, pragma[1] == "push", pragma[2]) for number, pragma in found if pragma]
