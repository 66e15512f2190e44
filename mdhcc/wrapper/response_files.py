"""`@file` arguments, in the syntax that gcc and clang share."""

from __future__ import annotations

import os
import re

from mdhcc import process
from mdhcc.failure import Failure
from mdhcc.polyhedral.input_limits import MAX_RESPONSE_FILES
from mdhcc.wrapper.saved_text import BOM

_WORD = r"""(?s)(?:\\.|'(?:\\.|[^\\'])*'?|"(?:\\.|[^\\"])*"?|[^ \t-\r\\'"])+"""
_QUOTING = r"""(?s)\\(.)|'((?:\\.|[^\\'])*)'?|"((?:\\.|[^\\"])*)"?"""
_LONGEST_COMMAND = 100_000


class Expansion:
    """The arguments with every readable `@file` replaced by its words. Raises `Failure`."""

    def __init__(self, arguments: list[str]) -> None:
        self.words: list[str] = []
        self.has_bom = False
        """gcc would take it for a part of the first word."""
        self._files = 0
        pending: list[tuple[str, tuple[str, ...]]] = [(argument, ()) for argument in reversed(arguments)]
        while pending:
            argument, enclosing = pending.pop()
            path = argument[1:]
            if not (argument.startswith("@") and os.path.isfile(path) and os.access(path, os.R_OK)):
                self.words.append(argument)
            elif path in enclosing:
                raise Failure(f"the response file '{path}' includes itself")
            else:
                inside = (*enclosing, path)
                pending += ((word, inside) for word in reversed(self._read(path)))

    def _read(self, path: str) -> list[str]:
        self._files += 1
        if self._files > MAX_RESPONSE_FILES:
            raise Failure(f"with '{path}', the command reads over {MAX_RESPONSE_FILES} response files")
        with open(path, "rb") as file:
            content = file.read()
        if b"\0" in content:
            raise Failure(f"the response file '{path}' holds a NUL byte; save it as UTF-8")
        self.has_bom |= content.startswith(BOM)
        return split(os.fsdecode(content.removeprefix(BOM)))


def expand(arguments: list[str]) -> list[str]:
    return Expansion(arguments).words


def split(text: str) -> list[str]:
    """Unlike in the shell, a backslash escapes any character, also between quotes of either kind."""
    return [re.sub(_QUOTING, _unquote, word) for word in re.findall(_WORD, text)] if text else []


def shorten(arguments: list[str]) -> list[str]:
    """The arguments, put back in a response file if they may be too long for the system."""
    if sum(map(len, arguments)) <= _LONGEST_COMMAND:
        return arguments
    quoted = ('"' + re.sub(r'[\\"]', r"\\\g<0>", argument) + '"' for argument in arguments)
    descriptor = process.memory_file(os.fsencode("\n".join(quoted)))
    os.set_inheritable(descriptor, True)
    return [f"@/dev/fd/{descriptor}"]


def _unquote(quoting: re.Match[str]) -> str:
    return quoting[1] or re.sub(r"(?s)\\(.)", r"\1", quoting[2] or quoting[3] or "")
