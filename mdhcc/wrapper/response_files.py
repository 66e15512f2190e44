"""`@file` arguments, in the syntax that gcc and clang share."""

from __future__ import annotations

import os
import re

from mdhcc.wrapper import process
from mdhcc.wrapper.failure import Failure

_WORD = r"""(?s)(?:\\.|'(?:\\.|[^\\'])*'?|"(?:\\.|[^\\"])*"?|[^ \t-\r\\'"])+"""
_QUOTING = r"""(?s)\\(.)|'((?:\\.|[^\\'])*)'?|"((?:\\.|[^\\"])*)"?"""
_LONGEST_COMMAND = 100_000


def expand(arguments: list[str], enclosing: tuple[str, ...] = ()) -> list[str]:
    """The arguments with every readable `@file` replaced by its words."""
    words = []
    for argument in arguments:
        path = argument[1:]
        if not (argument.startswith("@") and os.path.isfile(path) and os.access(path, os.R_OK)):
            words.append(argument)
        elif path in enclosing:
            raise Failure(f"the response file '{path}' includes itself")
        else:
            with open(path, "rb") as file:
                words += expand(split(os.fsdecode(file.read().removeprefix(b"\xef\xbb\xbf"))), (*enclosing, path))
    return words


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
