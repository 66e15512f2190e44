"""Links libgomp if an input needs it. Linking it always would mislead a `configure` script's search for OpenMP."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterator

from mdhcc.runtime.linking import MARKER, RUNTIME_FLAGS
from mdhcc.wrapper import response_files
from mdhcc.wrapper.command import Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import Host

_C_LIBRARY = ("c", "m", "dl", "rt", "pthread", "gcc", "gcc_s", "stdc++")
_THIN_ARCHIVE = b"!<thin>\n"


def runtime_flags(host: Host, command: Command) -> list[str]:
    """What to add to the end of the command."""
    if command.stage or not command.makes_code or command.has("-r") or _links_openmp(command):
        return []
    return list(RUNTIME_FLAGS) if any(map(_is_marked, _linker_inputs(host, command))) else []


def _links_openmp(command: Command) -> bool:
    flags = [a.name for a in command.arguments if a.name.partition("=")[0] in ("-fopenmp", "-fno-openmp")]
    return bool(flags) and flags[-1] != "-fno-openmp" and not command.has("-nostdlib", "-nodefaultlibs")


def _linker_inputs(host: Host, command: Command) -> Iterator[str]:
    linker = Command(response_files.expand(list(_linker_words(command))))
    yield from (file.value for file in linker.inputs if not file.c_language)

    folders = [argument.value for argument in linker.arguments if argument.name == "-L"]
    libraries = [argument.value for argument in linker.arguments if argument.name == "-l"]
    archives = [name[1:] if name.startswith(":") else f"lib{name}.a" for name in libraries if name not in _C_LIBRARY]
    if not all(_locate(archive, folders) for archive in archives):
        folders += _default_folders(host, command)
    for archive in archives:
        yield from _locate(archive, folders)[:1]


def _linker_words(command: Command) -> Iterator[str]:
    for argument in command.having(Role.INPUT, Role.LINK):
        if argument.name == "-Wl,":
            yield from argument.value.split(",")
        elif argument.name == "-Xlinker":
            yield argument.value
        else:
            yield from argument.words


def _locate(name: str, folders: list[str]) -> list[str]:
    return [path for folder in folders if os.path.isfile(path := os.path.join(folder, name))]


def _default_folders(host: Host, command: Command) -> list[str]:
    listing = os.fsdecode(host.ask([*command.words(Role.COMPILE), "-print-search-dirs"]).stdout)
    of_driver = listing.rpartition(": =")[2].strip().split(os.pathsep)
    return [*of_driver, *os.environ.get("LIBRARY_PATH", "").split(os.pathsep), "/usr/local/lib"]


def _is_marked(path: str) -> bool:
    if re.search(r"\.so[.\d]*$", path):
        return False  # a shared library names its own dependencies
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)):
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[: len(_THIN_ARCHIVE)] == _THIN_ARCHIVE:
            return any(_is_marked(os.path.join(os.path.dirname(path), member)) for member in _thin_members(content[:]))
        return content.find(MARKER) >= 0


def _thin_members(archive: bytes) -> list[str]:
    """A thin archive holds only the paths of its members: the lines of its `//` entry."""
    header = re.search(rb"// {46}(\d+) *`\n", archive)
    names = archive[header.end() :][: int(header[1])] if header else b""
    return os.fsdecode(names).split("/\n")[:-1]
