"""Carries out a command in which some sources hold directives, or nests for `--mdh-auto`."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

from mdhcc import process
from mdhcc.failure import Failure, debugging
from mdhcc.polyhedral.model.diagnostics import Location, Severity
from mdhcc.translation import Translation, internal_error
from mdhcc.wrapper import linking, messages, requests, reuse, splice, tuning
from mdhcc.wrapper.cache import Cache
from mdhcc.wrapper.check import auxiliary_prefix, check
from mdhcc.wrapper.command import Argument, Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import Host
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.options import Options
from mdhcc.wrapper.preprocessed import Preprocessed
from mdhcc.wrapper.reproducers import with_reproducer
from mdhcc.wrapper.scan import preprocess

_SPARSE_CLAUSE = re.compile(r"\bsparse\s*\(")

_Reports = list[tuple[Job, str]]
"""What waits for the command's one page."""


def build(host: Host, command: Command, options: Options, marked: dict[Argument, bytes]) -> int:
    """Compile each marked source by itself; then leave the rest of the command to the host."""
    units, cache = {source: Preprocessed(text) for source, text in marked.items()}, Cache()
    with tempfile.TemporaryDirectory(prefix="mdhcc-") as folder:
        candidates = [
            Job(host, command, options, source, unit, Path(tempfile.mkdtemp(dir=folder)), cache)
            for source, unit in units.items()
            if "__cplusplus" not in unit.predefined
        ]
        reports: _Reports = []
        unmarked = {job.source: _translate_unmarked(job, reports) for job in candidates if not job.unit.directives}
        jobs = [job for job in candidates if job.unit.directives or unmarked[job.source].insertions]
        status = max((_process(job, unmarked.get(job.source), reports) for job in jobs), default=0)
        _write_page(reports)
        if command.stage:
            return max(status, _finish(host, command, jobs) if len(jobs) < len(command.inputs) else 0)
        return status or _finish(host, command, jobs)


def emit_source(host: Host, command: Command, options: Options) -> int:
    """Translate the command's one source, and compile nothing."""
    if len(command.inputs) != 1 or not command.inputs[0].c_language:
        raise Failure("--mdh-emit takes exactly one C source")
    [source] = command.inputs
    if command.overwrites_source:
        raise Failure(f"--mdh-emit would overwrite its source '{source.value}'")
    unit = Preprocessed(preprocess(host, command, source))
    with tempfile.TemporaryDirectory(prefix="mdhcc-") as folder:
        job = Job(host, command, options, source, unit, Path(folder), Cache())
        reports: _Reports = []
        status = _process(job, None if unit.directives else _translate_unmarked(job, reports), reports)
        _write_page(reports)
        return status


def _process(job: Job, translation: Translation | None, reports: _Reports) -> int:
    if status := check(job):
        return status
    try:
        translation = translation or _translate(job, reports)
        if any(diagnostic.severity is Severity.ERROR for diagnostic in translation.diagnostics):
            return 1
        return _deliver(job, translation)
    except (OSError, Failure):
        raise
    except Exception as error:
        for first in job.unit.directives[:1]:
            location = Location(job.public_name(first.file), first.number)
            messages.show(job, [with_reproducer(job, internal_error(error, location, _must_translate(job)))])
        return 1 if _must_translate(job) else _deliver(job, job.untranslated)


def _must_translate(job: Job) -> bool:
    """The loops under a `sparse` clause are only notation."""
    return any(job.options.strict or _SPARSE_CLAUSE.search(line.text) for line in job.unit.directives)


def _deliver(job: Job, translation: Translation) -> int:
    if job.options.emit:
        from mdhcc.wrapper.emit import emit

        emit(job, translation)
        return 0
    if job.command.stage == "-fsyntax-only":
        return 0
    if translation.kernels:
        from mdhcc.wrapper.device_code import with_image

        translation = with_image(job, translation)
    if translation.changes_code:
        return _object_of(job, translation)
    return _show_failure(_compile(job, [*job.command.words(Role.PREPROCESS), *job.source.alone], _output(job)))


def _translate_unmarked(job: Job, reports: _Reports) -> Translation:
    """The host has not seen the source yet, so it may be invalid. Nobody has asked for messages about its loops."""
    try:
        if requests.seeks_nests(job) and _has_prospects(job):
            return _translate(job, reports)
    except Exception as error:
        if debugging():
            traceback.print_exception(error)
    return job.untranslated


def _has_prospects(job: Job) -> bool:
    """This takes less time than importing the pipeline."""
    from mdhcc.frontend.prospects import has_prospects

    return has_prospects(job.unit.text({}), job.unit.predefined, requests.flags(job))


def _translate(job: Job, reports: _Reports) -> Translation:
    if job.options.off:
        return job.untranslated
    options, request = job.options, requests.request(job)
    if job.unit.directives:
        request = replace(request, records=tuning.records(options))
    if job.unit.directives and options.tune and job.command.stage != "-fsyntax-only":
        tuning.tune_unit(job, request)
        request = replace(request, records=tuning.record_file(options).read())
    translation = reuse.translated(request, job.cache)
    messages.show(job, [with_reproducer(job, each) if each.traceback else each for each in translation.diagnostics])
    if options.report == "html":
        reports.append((job, translation.report))
    else:
        _write_report(job, translation.report)
    return translation


def _write_report(job: Job, text: str) -> None:
    process.write(sys.stderr if _fills_stdout(job) else sys.stdout, text)


def _write_page(reports: _Reports) -> None:
    if not reports:
        return
    from mdhcc.page import page

    found = [(job, region) for job, report in reports for region in json.loads(report)["regions"]]
    readers = {region["file"]: job for job, region in found}
    text = page([region for _, region in found], lambda file: readers[file].source_bytes(readers[file].real_name(file)))
    _write_report(reports[0][0], text)


def _fills_stdout(job: Job) -> bool:
    return job.command.output in ("-", "/dev/stdout") or bool(job.options.emit and not job.command.output)


def _object_of(job: Job, translation: Translation) -> int:
    output = Path((job.command.output or f"{job.source.stem}.o") if job.command.stage else job.temporary(".o"))
    key = reuse.object_key(job, translation, output)
    if key and (stored := job.cache.get(key)):
        _write_whole(output, stored)
        return 0
    try:
        status = _compile_translation(job, translation)
    except splice.GeneratedCodeError:
        if not translation.insertions:
            raise
        accepted = [each for each in translation.insertions if _compiles(job, translation.keeping([each]))]
        status = _compile_translation(job, translation.keeping(accepted))
    if key and not status:
        job.cache.put(key, output.read_bytes())
    return status


def _write_whole(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # as the assembler does: the old file may have other links
    try:
        path.write_bytes(content)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _compile_translation(job: Job, translation: Translation) -> int:
    arguments = splice.as_input(job, translation)
    outcome = _compile(job, arguments, _output(job))
    if outcome.status and not _compiles(job, translation):
        raise splice.GeneratedCodeError(os.fsdecode(outcome.stderr))
    return _show_failure(outcome)


def _compiles(job: Job, translation: Translation) -> bool:
    """Whatever may be wrong with the output file."""
    return not _compile(job, splice.as_input(job, translation), ["-o", job.temporary(".checked")]).status


def _compile(job: Job, arguments: list[str], output: list[str]) -> process.Outcome:
    flags = job.command.words(Role.COMPILE, Role.OBJECT)
    return job.host.run([*flags, "-w", job.command.stage or "-c", *arguments, *output], capture=(2,))


def _output(job: Job) -> list[str]:
    if job.command.stage:
        return job.command.words(Role.OUTPUT)
    prefix = auxiliary_prefix(job)
    return ["-o", job.temporary(".o"), *(["-dumpdir", prefix] if prefix else [])]


def _show_failure(outcome: process.Outcome) -> int:
    if outcome.status:
        process.write(sys.stderr, os.fsdecode(outcome.stderr))
    return outcome.status


def _finish(host: Host, command: Command, jobs: list[Job]) -> int:
    done = {job.source: job for job in jobs}
    words = []
    for argument in command.arguments:
        if argument not in done:
            words += argument.words
        elif not command.stage:
            object_file = done[argument].temporary(".o")
            words += (
                [object_file] if argument.language == "none" else ["-x", "none", object_file, "-x", argument.language]
            )
    if any(job.unit.by_clang for job in jobs):
        words.append("-Qunused-arguments")
    return host.run([*words, *linking.runtime_flags(host, Command(words))]).status
