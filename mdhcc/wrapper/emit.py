"""`--mdh-emit`: the user's file with its regions translated, which the host compiler builds with no part of mdhcc."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from mdhcc import process
from mdhcc.translation import Translation
from mdhcc.wrapper import device_code, macros, splice
from mdhcc.wrapper.baked_macros import assertions
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Kind, Line, quote

_CONTINUED = r"\\[^\S\n]*\n"
_PRAGMA = re.compile(rf"[^\S\n]*#[ \t]*pragma\b(?:{_CONTINUED}|//(?:{_CONTINUED}|.)*|/\*(?s:.*?)\*/|.)*")
_LOOP = re.compile(r"[^\S\n]*(?:(?:for|while)\s*\(|do\s*\{)")


def emit(job: Job, translation: Translation) -> None:
    formats = {"c": as_c, "kernels": device_code.sources, "ptx": device_code.ptx, "mlir": _mlir, "mlir-host": as_c}
    text = formats[job.options.emit](job, translation)
    output = job.command.output
    if output is None or output == "-":
        process.write(sys.stdout, text)
        return
    file = Path(output).open("wb")  # noqa: SIM115 (a file that cannot be opened is not ours to remove)
    try:
        with file:
            file.write(os.fsencode(text))
    except BaseException:
        if os.path.isfile(output):
            os.remove(output)
        raise


def as_c(job: Job, translation: Translation) -> str:
    translation = device_code.with_image(job, translation)
    text = _edited_source(job, translation)
    return splice.as_source(job, translation) if text is None else text


def _mlir(_: Job, translation: Translation) -> str:
    return dict(translation.kernels).get("mlir", "")


def _edited_source(job: Job, translation: Translation) -> str | None:
    """None if a change falls in a header, a macro or the middle of a line, or if the user's macros would alter it."""
    main = job.unit.lines[0].file
    text = os.fsdecode(job.source_bytes(main))
    changes = splice.placed(job.unit, translation)
    if changes and (_is_renumbered(text) or _meets_macros(job, changes)):
        return None
    starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
    for line in sorted(changes, key=lambda line: -line.number):
        if line.file != main or line.number > len(starts):
            return None
        start = starts[line.number - 1]
        if line.kind is Kind.CODE and _begins_with_loop(job, line, changes[line], text[start:]):
            text = text[:start] + changes[line].removesuffix(line.text) + text[start:]
        elif line.kind is not Kind.CODE and (pragma := _PRAGMA.match(text, start)):
            replacement = re.sub(r"(?m)^# (?=\d)", "#line ", changes[line]) + "\n" * pragma[0].count("\n")
            text = text[:start] + replacement + text[pragma.end() :]
        else:
            return None
    if not translation.changes_code:
        return text
    return f"{translation.prelude}\n#line 1 {quote(main)}\n{text}\n{assertions(job, changes)}"


def _begins_with_loop(job: Job, line: Line, changed: str, source: str) -> bool:
    """Whether the change precedes a loop that is the first thing on its line in the source too."""
    pieces = (each for each in job.unit.lines if (each.file, each.number) == (line.file, line.number))
    is_first = line is next(piece for piece in pieces if piece.kind is Kind.CODE and piece.text.strip())
    return is_first and changed.endswith(line.text) and _LOOP.match(source) is not None


def _is_renumbered(text: str) -> bool:
    return re.search(r"(?m)^[^\S\n]*#[ \t]*(line\b|\d)", text) is not None


def _meets_macros(job: Job, changes: dict[Line, str]) -> bool:
    added = {line: changed.removesuffix(line.text) for line, changed in changes.items()}
    return any(macros.used_by(added[line], table) for line, table in macros.in_force(job.unit) if line in added)
