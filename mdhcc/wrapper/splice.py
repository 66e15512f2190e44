"""Puts a translation into the preprocessed unit, which the host then compiles in place of the source."""

from __future__ import annotations

import os
import re

from mdhcc.translation import Translation
from mdhcc.wrapper import macros
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Kind, Line, Preprocessed, quote

_LOOP_PRAGMA = re.compile(
    r"\s*#\s*pragma\s+(omp\s+(\w+\s+)*(for|simd|loop|taskloop|distribute|tile|unroll)|GCC\s+(unroll|ivdep|novector)"
    r"|clang\s+loop|(no)?unroll(_and_jam)?)\b"
)


class GeneratedCodeError(Exception):
    """The host compiler rejects what mdhcc has made."""

    def __init__(self, complaint: str) -> None:
        super().__init__(re.sub(r"(?s)\A.*?^(?=[^\n]*error)", "", complaint, flags=re.MULTILINE))


def as_input(job: Job, translation: Translation, ending: str = "") -> list[str]:
    """The arguments by which the host compiles the spliced unit. The `ending` needs no preprocessing."""
    arguments = ["-x", "cpp-output", job.temporary(".i", _spliced(job, translation) + ending)]
    if job.unit.by_clang:
        arguments += ["-undef", *_honouring_pragmas(job)]
    if _raises_optimisation(job):
        arguments += ["-O2", job.command.choice("-fomit-frame-pointer") or "-fno-omit-frame-pointer"]
    return arguments


def _honouring_pragmas(job: Job) -> list[str]:
    """Where its flags add up to `-ffp-contract=fast`, clang fuses multiply-adds that the kernels' pragma forbids."""
    plan = job.host.ask([*job.command.words(Role.COMPILE), "-###", "-c", "-x", "c", os.devnull]).stderr
    return ["-Xclang", "-ffp-contract=fast-honor-pragmas"] if b'"-ffp-contract=fast"' in plan else []


def _spliced(job: Job, translation: Translation) -> str:
    heading = "".join(f"{line.text}\n" for line in job.unit.heading)
    # clang cannot optimise single functions at -O0. So the unit gets -O2, and the user's functions opt out.
    opt_out = "#pragma clang optimize off\n" if _raises_optimisation(job) else ""
    changes = _macros_kept(job) | placed(job.unit, translation)
    return heading + _preprocessed_prelude(job, translation.prelude) + opt_out + job.unit.text(changes)


def as_source(job: Job, translation: Translation) -> str:
    """The spliced unit, for a host that will preprocess it again."""
    kept = _macros_kept(job) if job.unit.by_clang else {}
    return f"{translation.prelude}\n{job.unit.text(kept | placed(job.unit, translation))}"


def without_directives(job: Job) -> str:
    return job.unit.text(_macros_kept(job) | dict.fromkeys(job.unit.directives, ""))


def _raises_optimisation(job: Job) -> bool:
    return job.unit.by_clang and "__OPTIMIZE__" not in job.unit.predefined


def placed(unit: Preprocessed, translation: Translation) -> dict[Line, str]:
    """The lines to change. What precedes a loop goes above any pragmas that need the loop to follow."""
    prefixes = dict(zip(unit.directives, translation.replacements, strict=True))
    changes: dict[Line, str] = dict.fromkeys(unit.directives, "")
    for insertion in sorted(translation.insertions, key=lambda insertion: -insertion.column):
        line, column = unit.rows[insertion.row], insertion.column
        text = changes.get(line, line.text)
        if text[:column].strip():
            changes[line] = f"{text[:column]} {insertion.text} {text[column:]}"
        else:
            prefixes[line] = f"{insertion.text} "
    loop_pragma = None
    for line in unit.lines:
        if prefix := prefixes.get(line):
            if loop_pragma:
                changes[loop_pragma] = f"{prefix}\n# {loop_pragma.number}\n{loop_pragma.text}"
            else:
                changes[line] = prefix + changes.get(line, line.text)
            loop_pragma = None
        elif line.kind is Kind.PRAGMA and _LOOP_PRAGMA.match(line.text):
            loop_pragma = loop_pragma or line
        elif line.kind is Kind.CODE and line.text.strip():
            loop_pragma = None
    return changes


def _macros_kept(job: Job) -> dict[Line, str]:
    """gcc expands nothing in preprocessed text, so the definitions stay, for `-g3`.

    clang would expand the code again, so they go. But it reads the macros in `#pragma pack(N)` and its like only now.
    """
    if not job.unit.by_clang:
        return {line: line.text for line in job.unit.lines if line.kind is Kind.DEFINITION}
    return {
        line: macros.with_definitions(f"#line {line.number}\n{line.text}", used) + f"\n#line {line.number + 1}"
        for line, in_force in macros.in_force(job.unit)
        if line.kind is Kind.PRAGMA and (used := macros.used_by(line.text, in_force))
    }


def _preprocessed_prelude(job: Job, prelude: str) -> str:
    """The prelude is preprocessed by itself, out of reach of the user's macros."""
    text = f"#line 1 {quote('<mdhcc>')}\n{prelude}\n"
    arguments = [*job.command.words(Role.COMPILE), "-DMDH_LIBGOMP", "-nostdinc", "-w", "-E", "-x", "c", "-"]
    outcome = job.host.ask(arguments, os.fsencode(text))
    if outcome.status:
        raise GeneratedCodeError(os.fsdecode(outcome.stderr))
    return Preprocessed(outcome.stdout).text({}, job.real_name)
