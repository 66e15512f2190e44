"""The answers to the options that only print something."""

from __future__ import annotations

import mdhcc
from mdhcc.wrapper.linking import RUNTIME_FLAGS
from mdhcc.wrapper.options import OPTIONS, PREFIX, QUERIES, Option

_USAGE = """\
usage: mdhcc [COMPILER] [--mdh-OPTION...] ARGUMENT...

Compiles C as cc does, and optimises the loops that are marked with #pragma mdh.
Every ARGUMENT goes to the host compiler.
"""

_VARIABLES = {
    "MDHCC_CC": "the host compiler, unless the command names one",
    "MDHCC_FLAGS": "options that come before those of the command",
    "MDHCC_DEBUG": "if 1, show the commands run, and tracebacks",
}


def answer(query: str) -> str:
    answers = {
        "link-flags": " ".join(RUNTIME_FLAGS),
        "version": f"mdhcc {mdhcc.__version__}",
        "help": _help(),
    }
    return f"{answers[query]}\n"


def _help() -> str:
    options = {_synopsis(name, option): option.meaning for name, option in (OPTIONS | QUERIES).items()}
    return "\n".join([_USAGE, "options:", *_table(options), "", "environment:", *_table(_VARIABLES)])


def _synopsis(name: str, option: Option) -> str:
    value = f"={'|'.join(option.choices) or option.value}" if option.value else ""
    return PREFIX + name + (f"[{value}]" if option.default else value)


def _table(rows: dict[str, str]) -> list[str]:
    return [f"  {name:<26}{meaning}" for name, meaning in rows.items()]
