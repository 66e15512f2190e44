"""The `mdhcc` command: a stand-in for `cc` that steps aside unless a source holds a directive."""

from __future__ import annotations

import gc
import os
import sys

from mdhcc import process
from mdhcc.failure import Failure, debugging
from mdhcc.wrapper import linking, response_files
from mdhcc.wrapper.command import Command
from mdhcc.wrapper.host import Host, is_nested, split_launcher
from mdhcc.wrapper.options import Options
from mdhcc.wrapper.scan import marked_sources


def main() -> int:
    gc.disable()  # the model's trees have no cycles, and collecting takes a fifth of a translation's time
    process.take_signals()
    try:
        status = _run(sys.argv[0], sys.argv[1:])
        sys.stdout.flush()
    except process.Interrupted as interruption:
        process.die_of(interruption.signal)
    except Exception as error:
        if debugging():
            raise
        failure = Failure.of(error)
        process.write(sys.stderr, f"mdhcc: error: {failure}\n")
        return failure.status
    return status


def _run(program: str, arguments: list[str]) -> int:
    launched, arguments = split_launcher(arguments)
    expansion = response_files.Expansion(arguments)
    options, words = Options.split(expansion.words, os.environ.get("MDHCC_FLAGS", ""))
    if options.query:
        from mdhcc.wrapper.queries import answer

        process.write(sys.stdout, answer(options, program, launched or options.cc))
        return 0

    host = Host.find(launched or options.cc, program)
    as_given = arguments if words == expansion.words and not expansion.has_bom else words
    if is_nested():
        host.take_over(as_given)

    command = Command(words)
    if options.emit:
        from mdhcc.wrapper.build import emit_source

        return emit_source(host, command, options)
    if marked := marked_sources(host, command, options.auto):
        from mdhcc.wrapper.build import build

        return build(host, command, options, marked)
    return host.take_over([*as_given, *linking.runtime_flags(host, command)])
