"""What a kernel is built with, and the wrapper's job that stands for it."""

from __future__ import annotations

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from mdhcc.failure import Failure
from mdhcc.wrapper import response_files
from mdhcc.wrapper.command import Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import Host
from mdhcc.wrapper.options import Options

Target = Literal["openmp", "opencl", "cuda"]
Place = tuple[str, int]
"""A region's file and line."""

_NATIVE = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"


@dataclass(frozen=True)
class Settings:
    target: Target
    flags: tuple[str, ...]
    schedules: tuple[tuple[Place, str], ...] = ()
    is_portable: bool = False
    """The code is not for this processor alone."""

    @staticmethod
    def of(target: Target, flags: Sequence[str]) -> Settings:
        if target not in get_args(Target):
            raise ValueError(f"'target' must be one of {', '.join(get_args(Target))}, not {target!r}")
        if isinstance(flags, str | bytes) or not all(isinstance(flag, str | os.PathLike) for flag in flags):
            raise TypeError("'flags' must be a sequence of strings, such as ['-O3', '-DN=8']")
        return Settings(target, tuple(map(os.fspath, flags)))

    def scheduling(self, place: Place, schedule: str) -> Settings:
        if not isinstance(schedule, str):
            raise TypeError("'commands' must be a string, such as 'tile(i:64); parallel(i)'")
        return replace(self, schedules=tuple((dict(self.schedules) | {place: schedule}).items()))

    def command(self, source: str) -> tuple[Host, Command, Options]:
        """The source is its first input. Raises `Failure`."""
        flags = response_files.expand(list(self.flags))
        is_chosen = self.is_portable or any(flag.startswith(("-march=", "-mcpu=")) for flag in flags)
        target = [f"--mdh-target={self.target}"]
        words = ["-x", "c", source, "-x", "none", "-O2", "-fPIC", *[_NATIVE] * (not is_chosen), *target, *flags]
        options, words = Options.split(words, os.environ.get("MDHCC_FLAGS", ""))
        command = Command(words)
        if options.query or options.emit or command.stage or command.having(Role.OUTPUT, Role.NO_CODE):
            raise Failure("these flags ask for something other than a library; see a kernel's report() and export()")
        if options.has_ranks:
            raise Failure("a library for Python cannot be built for MPI")
        options.report = None
        return Host.find(options.cc, "mdhcc"), command, options
