"""Emitted kernels hold the values that the user's macros had. These assertions stop a build with other values."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import accumulate

from mdhcc.frontend.syntax.splitting import declarable_names, split
from mdhcc.wrapper import macros
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import IDENTIFIER, Kind, Line, Preprocessed, quote

_SPELLING = {"MDH_SPELT": "(...) MDH_QUOTED(__VA_ARGS__)", "MDH_QUOTED": "(...) #__VA_ARGS__"}
_EVEN_IN_C89 = """\
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvariadic-macros"
{}
#pragma GCC diagnostic pop
"""
_CONDITIONAL = re.compile(r"^[^\S\n]*#[ \t]*(?:if|elif)(n?def)?\b((?:\\[^\S\n]*\n|.)*)", re.MULTILINE)
_VARYING = re.compile(r"\b__(?:LINE|FILE|FILE_NAME|BASE_FILE|INCLUDE_LEVEL|COUNTER|DATE|TIME|TIMESTAMP)__\b")
_ADVICE = "has changed since mdhcc emitted this file: emit it again"


def assertions(job: Job, changed: Collection[Line]) -> str:
    """Lines for the end of the emitted file, in which the `changed` ones call kernels."""
    *_, (_, table) = macros.in_force(job.unit)
    own = {line.macro[0] for line in job.unit.lines if line.kind is Kind.DEFINITION and _is_users(line)}
    spans = list(_spans_behind_regions(job.unit, changed))
    sources = {file: os.fsdecode(job.source_bytes(file)) for file, _, _ in spans}
    code = ["\n".join(sources[file].split("\n")[first - 1 : last]) for file, first, last in spans]
    conditionals = [found for text in sources.values() for found in _CONDITIONAL.findall(text)]
    code += [test for asks_if_defined, test in conditionals if not asks_if_defined]
    tested = {name for _, test in conditionals for name in IDENTIFIER.findall(test)}
    tested = {name for name in tested if name in own or not (name.startswith("_") or name in table)} - {"defined"}
    valued = sorted(own.intersection(macros.used_by("\n".join(code), table)))
    checks = [*(_presence(name, name in table) for name in sorted(tested)), *_values(job, valued, table)]
    return _EVEN_IN_C89.format(macros.with_definitions("\n".join(checks), _SPELLING)) if checks else ""


def _is_users(line: Line) -> bool:
    return not line.in_system_header and line.file != "<built-in>" and not line.macro[0].startswith("__")


def _presence(name: str, is_defined: bool) -> str:
    return f"#if{'n' * is_defined}def {name}\n#error {quote(f'{name} {_ADVICE}')}\n#endif"


def _values(job: Job, names: list[str], table: macros.Macros) -> Iterator[str]:
    """A macro that takes arguments is given its own parameters."""
    parameters = (re.match(r"(\(.*?\))?", table[name]) for name in names)
    uses = [f"MDH_SPELT({name}{found[0] if found else ''})" for name, found in zip(names, parameters, strict=True)]
    spellings = macros.expand(job.host, [(use, macros.used_by(use, {**table, **_SPELLING})) for use in uses])
    for name, use, spelling in zip(names, uses, spellings, strict=False):
        varies = any(map(_VARYING.search, macros.used_by(name, table).values()))
        if not varies and "__" not in spelling:  # a header's spelling may depend on the flags
            yield f"__extension__ _Static_assert(!__builtin_strcmp({use}, {spelling}), {quote(f'{name} {_ADVICE}')});"


def _spans_behind_regions(unit: Preprocessed, changed: Collection[Line]) -> Iterator[tuple[str, int, int]]:
    """The file and the first and last lines of each marked function, and of all that it names, directly or not."""
    lines = [line for line in unit.lines if (line.kind is Kind.CODE or line in changed) and not line.in_system_header]
    text = "".join(f"{line.text}\n" for line in lines)
    ends = list(accumulate(len(line.text) + 1 for line in lines))
    items = {}
    for item in split(text):
        body = text[item.start : item.end].lstrip()
        own = lines[bisect_right(ends, item.end - len(body)) : bisect_right(ends, item.end) + 1]
        items[item] = own, _declared(item.head(text)), set(IDENTIFIER.findall(body))
    pending = [item for item, (own, _, _) in items.items() if any(line in changed for line in own)]
    while pending:
        own, _, named = items.pop(pending.pop())
        for file in dict.fromkeys(line.file for line in own):
            numbers = [line.number for line in own if line.file == file]
            yield file, min(numbers), max(numbers)
        pending += [item for item, (_, declared, _) in items.items() if declared & named and item not in pending]


def _declared(head: str) -> set[str]:
    """Parameters are left out, since many functions have the same ones."""
    return set(declarable_names(re.sub(r"\((?!\s*\*)[^()]*\)", "()", head)))
