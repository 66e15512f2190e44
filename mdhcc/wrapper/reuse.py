"""What the cache holds: translations, and the objects made of them, since kernels take the host seconds to compile."""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict
from pathlib import Path

from mdhcc.polyhedral.machine import machines
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Location, Severity
from mdhcc.translation import Insertion, Request, Translation
from mdhcc.wrapper.cache import Cache, host_stamp
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.job import Job

_PLAIN_FLAG = re.compile(
    r"-O\w*|-g(\d|gdb\d?|dwarf(-\d)?)?|-W(?!a,).*|-w|-m(?!llvm).*|-std=.*|-ansi|-pedantic.*|-pthread|-pipe|-Qunused-arguments"
    r"|-f(no-)?(pic|PIC|pie|PIE|openmp|fast-math|math-errno|wrapv|common|exceptions|builtin.*|plt|unroll-loops"
    r"|strict-(aliasing|overflow)|omit-frame-pointer|(function|data)-sections|semantic-interposition|fp-contract=.*"
    r"|stack-protector.*|stack-clash-protection|cf-protection.*|visibility=.*|diagnostics-.*|(file|debug)-prefix-map=.*)"
)
"""Flags with which the host reads no other file than the unit, and writes no other than the object."""

_HOST_VARIABLES = ("PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS")


def translated(request: Request, cache: Cache) -> Translation:
    key = (request, machines(request.macros, request.flags))
    if stored := cache.get(key):
        return _decoded(stored)
    from mdhcc.units import translate

    translation = translate(request)
    if not any(each.traceback for each in translation.diagnostics):  # a lack of memory may pass
        cache.put(key, json.dumps(asdict(translation)).encode())
    return translation


def _decoded(stored: bytes) -> Translation:
    fields = json.loads(stored)
    diagnostics = (
        Diagnostic(Severity(each["severity"]), Location(**each["location"]), each["message"], each["hint"])
        for each in fields["diagnostics"]
    )
    kernels = tuple((language, source) for language, source in fields["kernels"])
    replacements, insertions = tuple(fields["replacements"]), tuple(Insertion(**each) for each in fields["insertions"])
    rest = insertions, tuple(fields["keys"]), fields["has_ranks"]
    return Translation(fields["prelude"], replacements, tuple(diagnostics), fields["report"], kernels, *rest)


def object_key(job: Job, translation: Translation, output: Path) -> object | None:
    """None if the object could depend on more, or is not a plain file."""
    command, unit = job.command, [line.text for line in job.unit.lines]
    flags = [word for word in job.host.argv if word.startswith(("-", "@"))] + command.words(Role.COMPILE, Role.OBJECT)
    if command.stage not in (None, "-c") or not all(map(_PLAIN_FLAG.fullmatch, flags)):
        return None
    if str(output) == "-" or output.is_symlink() or (output.exists() and not output.is_file()):
        return None
    if re.search(r"\.\s*(incbin|include)\b", "".join(unit)):  # the assembler reads a file
        return None
    host = (host_stamp(job.host), [os.environ.get(name) for name in _HOST_VARIABLES])
    folder = (os.getcwd(), os.environ.get("PWD")) if any(flag.startswith("-g") for flag in flags) else None
    return unit, translation.prelude, translation.replacements, translation.insertions, flags, host, folder
