"""Compiles a source as written, for the host's own warnings, errors and depfile. The object is thrown away.

Nothing less gives the same warnings: `-fsyntax-only` misses the optimiser's, and preprocessed text has other ones.
"""

from __future__ import annotations

import os
import re
import sys

from mdhcc import process
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Kind
from mdhcc.wrapper.splice import without_directives

_UNKNOWN_PRAGMA = re.compile(r"^\S.*\[-W\S*unknown-pragmas\]\n(?: .*\n)*", re.MULTILINE)


def check(job: Job) -> int:
    """Show what the host has to say about the source, except that it does not know the directives."""
    command = job.command
    roles = [Role.COMPILE, Role.PREPROCESS, Role.BYPRODUCT]
    if command.stage:
        roles.append(Role.LINK)  # clang warns that these are unused
    stage = ["-fsyntax-only"] if job.options.emit else [command.stage or "-c"]
    output = [] if stage == ["-fsyntax-only"] else ["-o", job.temporary(".checked")]
    arguments = [*command.words(*roles), *_depfile_defaults(job), "-Wno-unknown-pragmas", *stage, *output]
    if job.unit.by_clang and (job.options.emit or not command.stage):
        arguments.append("-Qunused-arguments")
    return job.host.run([*arguments, *job.source.alone], capture=(1,)).status or _check_other_pragmas(job)


def auxiliary_prefix(job: Job) -> str:
    """What a command that compiles and links puts before the names of its by-products, as in `prog-kern.gcno`."""
    macros = job.unit.predefined
    version = int(macros.get("__clang_major__") or macros.get("__GNUC__", "0"))
    if job.command.stage or version < (17 if job.unit.by_clang else 11):
        return ""
    output = job.command.output or "a"
    if job.unit.by_clang:
        return f"{output}-"
    folder, name = os.path.split("a" if output == os.devnull else output.removesuffix(".exe"))
    name = "a" if name == "a.out" else name
    return os.path.join(folder, "" if name == job.source.stem and len(job.command.inputs) == 1 else f"{name}-")


def _depfile_defaults(job: Job) -> list[str]:
    """Spell out the depfile's name and target, which the host would take from the temporary output."""
    command, stem = job.command, job.source.stem
    asks_driver = command.has("-MD", "-MMD")
    if not (asks_driver or (job.unit.by_clang and command.has("-Wp,-M"))):
        return []
    flags = []
    if asks_driver and not command.has("-MF"):
        prefix = "" if job.unit.by_clang else auxiliary_prefix(job)
        flags += ["-MF", (os.path.splitext(command.output)[0] if command.output else prefix + stem) + ".d"]
    if not command.has("-MT", "-MQ"):
        flags += ["-MQ", command.output or f"{stem}.o"]
    return flags


def _check_other_pragmas(job: Job) -> int:
    """Make up for `-Wno-unknown-pragmas`: have the host read the unit without its directives, for that warning."""
    has_others = any(line.kind is Kind.PRAGMA and not line.in_system_header for line in job.unit.lines)
    if not (has_others and job.command.choice("-Wall", "-Weverything", "-Wmost", "-Wunknown-p", "-Werror=")):
        return 0
    plain = ["-fdiagnostics-color=never", "-fdiagnostics-show-option", "-Wno-fatal-errors", "-fmessage-length=0"]
    source = ["-x", "cpp-output", job.temporary(".i", without_directives(job))]
    outcome = job.host.ask([*job.command.words(Role.COMPILE), *plain, "-fsyntax-only", "-o", os.devnull, *source])
    messages = "".join(_UNKNOWN_PRAGMA.findall(os.fsdecode(outcome.stderr)))
    process.write(sys.stderr, messages)
    return int("[-Werror" in messages)
