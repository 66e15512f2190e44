"""Saves what a report of an internal error needs."""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from dataclasses import replace

import mdhcc
from mdhcc import process
from mdhcc.failure import Failure, debugging
from mdhcc.polyhedral.model.diagnostics import Diagnostic
from mdhcc.wrapper import macros
from mdhcc.wrapper.job import Job


def with_reproducer(job: Job, error: Diagnostic) -> Diagnostic:
    """Its hint then names the file. Only the user may read that, since it holds their code."""
    if debugging():
        process.write(sys.stderr, error.traceback)
    try:
        content = os.fsencode(_reproducer(job, error))
        with tempfile.NamedTemporaryFile(prefix="mdhcc-bug-", suffix=".c", delete=False) as file:
            file.write(content)
    except (OSError, Failure):
        return error
    return replace(error, hint=f"this is a bug in mdhcc; please report it with '{file.name}', a copy of your source")


def _reproducer(job: Job, error: Diagnostic) -> str:
    """A source that needs no headers."""
    facts = [
        f"mdhcc {mdhcc.__version__} over {shlex.join(job.host.argv)} {job.unit.predefined.get('__VERSION__', '')}",
        f"arguments: {shlex.join(sys.argv[1:])}",
        f"MDHCC_FLAGS: {os.environ.get('MDHCC_FLAGS', '')}",
        error.traceback,
    ]
    heading = re.sub(r"\*(?=[/\\?])", "* ", "\n".join(facts))  # nothing in it may end the comment
    return f"/* {heading}*/\n{job.unit.text(macros.expand_directives(job.host, job.unit))}"
