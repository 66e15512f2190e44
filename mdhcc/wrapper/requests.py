"""What a job asks of the pipeline."""

from __future__ import annotations

import re

from mdhcc.polyhedral.device import Device
from mdhcc.translation import Request
from mdhcc.wrapper import macros
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.options import Options

_TARGET_CLAUSE = re.compile(r"\btarget\s*\(\s*(\w+)")


def request(job: Job) -> Request:
    """With no tuning records."""
    expanded, options = macros.expand_directives(job.host, job.unit), job.options
    return Request(
        job.unit.text(expanded, job.public_name),
        job.unit.predefined,
        flags(job),
        options.exact,
        options.strict,
        options.report,
        options.target,
        _devices(options, [expanded.get(line, line.text) for line in job.unit.directives]),
        options.plain_fallback,
        seeks_nests(job),
        has_ranks=options.has_ranks,
        one_device=options.one_device,
        mlir=options.emit.startswith("mlir"),
    )


def flags(job: Job) -> tuple[str, ...]:
    names = (argument.name for argument in job.command.having(Role.COMPILE))
    return tuple(name for name in names if name.startswith(("-m", "-f", "-std", "-ansi")))


def seeks_nests(job: Job) -> bool:
    """Kernels need the C library."""
    is_idle = job.command.stage == "-fsyntax-only" and not job.options.report
    return job.options.auto and not is_idle and not job.command.has("-nostdlib", "-nodefaultlibs", "-nolibc")


def _devices(options: Options, directives: list[str]) -> tuple[Device, ...]:
    languages = {options.target, *_TARGET_CLAUSE.findall("\n".join(directives))} - {"openmp"}
    if not languages or not directives:
        return ()
    from mdhcc.wrapper.devices import wanted

    return wanted(languages, options.device)
