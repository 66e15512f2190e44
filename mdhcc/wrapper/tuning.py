"""`--mdh-tune` and `--mdh-tuning`: which records a build follows, and the search that adds to them."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mdhcc import process
from mdhcc.failure import Failure
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Severity
from mdhcc.records import Record, RecordFile
from mdhcc.translation import Request, Translation
from mdhcc.wrapper import messages
from mdhcc.wrapper.cache import cache_folder
from mdhcc.wrapper.host import quiet_environment
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.options import Options

if TYPE_CHECKING:
    from mdhcc.frontend.lowered import LoweredRegion
    from mdhcc.polyhedral.model.scop import StatedRegion


def record_file(options: Options) -> RecordFile:
    return RecordFile(Path(options.tuning) if options.tuning else cache_folder() / "tuning.json")


def records(options: Options, is_quiet: bool = False) -> tuple[Record, ...]:
    """A build that has not asked for any must not fail over them."""
    file = record_file(options)
    if options.tuning and not (options.tune or is_quiet) and not file.path.exists():
        process.write(sys.stderr, f"mdhcc: note: there are no tuning records in '{file.path}' yet\n")
    try:
        return file.read()
    except (Failure, OSError) as error:
        if options.tuning or options.tune:
            raise
        process.write(sys.stderr, f"mdhcc: warning: {Failure.of(error)}\n")
        return ()


def tune_unit(job: Job, request: Request) -> None:
    """A unit with errors is left for its translation to refuse."""
    from mdhcc.units import translate

    regions: list[LoweredRegion] = []
    record_file(job.options).check_writable()
    diagnostics = translate(replace(request, auto=False, report=None), regions.append).diagnostics
    if not any(each.severity is Severity.ERROR for each in diagnostics):
        gc.enable()  # a search is long, and its exceptions leave cycles
        captures = Path(folder) if (folder := os.environ.get("MDH_CAPTURE")) else None
        tune(job, request, regions, job.options.tune, captures)


def tune(
    job: Job, request: Request, regions: Sequence[LoweredRegion | StatedRegion], seconds: float, captures: Path | None
) -> None:
    from mdhcc.tuning.bench import Runner
    from mdhcc.tuning.libraries import Compiler, UntunableError
    from mdhcc.tuning.tuner import Tuner
    from mdhcc.wrapper.device_code import with_image

    def with_device_code(translation: Translation, folder: Path) -> Translation:
        return with_image(replace(job, folder=folder), translation)

    target = (flag for flag in request.flags if flag.startswith("-m") and flag != "-mllvm")  # that lacks its value
    argv = [job.host.path, *job.host.argv[1:], *target]
    try:
        runner = Runner(Compiler(argv, quiet_environment(job.host.path), with_device_code), job.folder)
    except UntunableError as error:
        message = f"the region is not tuned: no program to time it can be built: {error}"
        messages.show(job, [Diagnostic(Severity.WARNING, region.location, message) for region in regions])
        return
    file, home = record_file(job.options), cache_folder() / "tuner"
    tuner = Tuner(request, runner, file, home, seconds, captures, lambda each: messages.show(job, [each]))
    for region in regions:
        tuner.tune(region)
