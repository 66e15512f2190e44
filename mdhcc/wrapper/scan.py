"""Finds the sources that hold a directive. Only the preprocessor can tell: it may be in a header, or in a macro."""

from __future__ import annotations

import os
import re
import sys

from mdhcc.failure import Failure
from mdhcc.wrapper.command import Argument, Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import Host

DIRECTIVE = r"#[ \t]*pragma[ \t]+(mdh|scop|endscop)(?![\w$])"

_STANDARD_INPUT = ("-", "/dev/stdin")
_UNRESERVED_MACROS = ("-Ulinux", "-Uunix")


def marked_sources(host: Host, command: Command, auto: bool) -> dict[Argument, bytes]:
    """The C sources that seem to hold a directive, or with `auto` a nest. Each is preprocessed, with `-dD`."""
    if not command.makes_code:
        return {}
    texts = {source: preprocess(host, command, source) for source in command.inputs if source.c_language}
    return {
        source: text
        for source, text in texts.items()
        if re.search(DIRECTIVE.encode(), text) or (auto and _has_two_loops(text))
    }


def _has_two_loops(text: bytes) -> bool:
    """Outside system headers and the definitions of macros."""
    pieces = re.split(rb'\n# \d+ ".*"((?: \d)*)(?=\n)', text)
    own = b"".join(piece for flags, piece in zip(pieces[1::2], pieces[2::2], strict=True) if b"3" not in flags)
    return len(re.findall(rb"\b(?:for|while)\b(?!\s*\(\s*0\s*\))", re.sub(rb"\n#.*", b"", own))) > 1


def preprocess(host: Host, command: Command, source: Argument) -> bytes:
    """As much as the preprocessor gives. If it fails, the compilation will say why."""
    if source.value in _STANDARD_INPUT:
        if host.stdin is None:
            host.stdin = sys.stdin.buffer.read()
    elif not os.path.isfile(source.value):
        return b""  # a pipe can be read only once
    if source.c_language == "c":
        arguments = [*command.words(Role.COMPILE, Role.PREPROCESS), *source.alone]
    else:
        arguments = [*command.words(Role.COMPILE), *_UNRESERVED_MACROS, "-x", "c", source.value]
    outcome = host.ask([*arguments, "-E", "-dD", "-w"])
    if outcome.status and not outcome.stderr:
        raise Failure(f"the host compiler '{host.path}' exits with status {outcome.status}", outcome.status)
    if outcome.status and not host.ask([*arguments, "-E", "-w", "-o", os.devnull]).status:
        raise Failure(f"{source.value}: the preprocessor's output was cut short; is there a limit on file sizes?")
    return outcome.stdout
