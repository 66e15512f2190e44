"""The answers to the options that only print something."""

from __future__ import annotations

import filecmp
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import mdhcc
from mdhcc.failure import Failure
from mdhcc.runtime.linking import RUNTIME_FLAGS
from mdhcc.wrapper import nvcc
from mdhcc.wrapper.cache import digest, host_stamp
from mdhcc.wrapper.host import Host
from mdhcc.wrapper.options import OPTIONS, PREFIX, QUERIES, Option, Options
from mdhcc.wrapper.tuning import record_file

_USAGE = """\
usage: mdhcc [COMPILER] [--mdh-OPTION...] ARGUMENT...

Compiles C as cc does, and optimises the loops that are marked with #pragma mdh.
Every ARGUMENT goes to the host compiler.
"""

_VARIABLES = {
    "MDHCC_CC": "the host compiler, unless the command names one",
    "MDHCC_FLAGS": "options that come before those of the command",
    "MDHCC_NVCC": "the nvcc that compiles CUDA kernels; by default the one on the PATH",
    "MDHCC_CACHE_DIR": "the cache's folder; by default ~/.cache/mdhcc",
    "MDHCC_CACHE_SIZE": "its limit in megabytes; 0 turns it off",
    "MDHCC_DEBUG": "if 1, show the commands run, and tracebacks",
}
_MEANING_COLUMN = 35


def answer(options: Options, program: str, compiler: list[str]) -> str:
    answers: dict[str, Callable[[], object]] = {
        "devices": _devices,
        "link-flags": lambda: " ".join(RUNTIME_FLAGS),
        "cmake-toolchain": lambda: _cmake_folder(program) / "mdhcc-toolchain.cmake",
        "cmake-dir": lambda: _cmake_folder(program),
        "identity": lambda: _identity(Host.find(compiler, program), options),
        "version": lambda: f"mdhcc {mdhcc.__version__}",
        "help": _help,
    }
    return f"{answers[options.query or 'help']()}\n"


def _devices() -> str:
    from mdhcc.wrapper.devices import listing

    return listing()


def _identity(host: Host, options: Options) -> str:
    """Covers what ccache cannot see on the command line."""
    records = record_file(options).path
    content = records.read_bytes() if records.is_file() else b""
    return digest((os.environ.get("MDHCC_FLAGS", ""), host_stamp(host), nvcc.stamp(), content))


def _cmake_folder(program: str) -> Path:
    """It is installed beside `bin`, so that its files find the command, and CMake finds them from the PATH."""
    prefix = Path(sys.prefix) if program.endswith(".py") else Path(program).resolve().parent.parent
    folder = prefix / "share" / "mdhcc"
    for original in Path(mdhcc.__file__).parent.parent.glob("cmake/mdhcc-*.cmake"):  # an editable install omits them
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / original.name).exists() or not filecmp.cmp(original, folder / original.name, shallow=False):
            shutil.copy(original, folder)
    if not folder.is_dir():
        raise Failure(f"the CMake files are not in {folder}; install mdhcc with pip")
    return folder


def _help() -> str:
    options = {_synopsis(name, option): option.meaning for name, option in (OPTIONS | QUERIES).items()}
    return "\n".join([_USAGE, "options:", *_table(options), "", "environment:", *_table(_VARIABLES)])


def _synopsis(name: str, option: Option) -> str:
    value = f"={'|'.join(option.choices) or option.value}" if option.value else ""
    return PREFIX + name + (f"[{value}]" if option.default else value)


def _table(rows: dict[str, str]) -> list[str]:
    return [_row(f"  {name}", meaning) for name, meaning in rows.items()]


def _row(name: str, meaning: str) -> str:
    """A name that is too long for its column gets a line of its own."""
    if len(name) + 2 > _MEANING_COLUMN:
        return f"{name}\n{'':<{_MEANING_COLUMN}}{meaning}"
    return f"{name:<{_MEANING_COLUMN}}{meaning}"
