"""One source that holds directives, with all that its steps share."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mdhcc.translation import Translation
from mdhcc.wrapper import saved_text
from mdhcc.wrapper.cache import Cache
from mdhcc.wrapper.command import Argument, Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import Host
from mdhcc.wrapper.options import Options
from mdhcc.wrapper.preprocessed import Kind, Preprocessed


@dataclass(frozen=True)
class Job:
    host: Host
    command: Command
    options: Options
    source: Argument
    unit: Preprocessed
    folder: Path
    """For temporary files; this job's own."""
    cache: Cache

    def temporary(self, suffix: str, content: str | None = None) -> str:
        """A file with the source's stem, after which the compiler names its outputs."""
        path = self.folder / f"{self.source.stem}{suffix}"
        if content is not None:
            path.write_bytes(os.fsencode(content))
        return str(path)

    @property
    def untranslated(self) -> Translation:
        """Its directives are ignored."""
        return Translation("", ("",) * len(self.unit.directives), ())

    def source_bytes(self, file: str) -> bytes:
        """The content of a file that a line marker names; nothing if `#line` has made the name up."""
        if file in ("<stdin>", "/dev/stdin"):
            return saved_text.as_read(self.host.stdin or b"")
        return saved_text.read(file)

    def public_name(self, file: str) -> str:
        """The file's name as `__FILE__` spells it."""
        for old, new in self._prefix_maps:
            if file.startswith(old) and not file.startswith("<"):
                return new + file.removeprefix(old)
        return file

    def real_name(self, public_name: str) -> str:
        return self._real_names.get(public_name, public_name)

    @cached_property
    def _real_names(self) -> dict[str, str]:
        return {self.public_name(line.file): line.file for line in self.unit.lines if line.kind is Kind.MARKER}

    @cached_property
    def _prefix_maps(self) -> list[tuple[str, str]]:
        """In the order in which the host tries them: gcc the last first, clang the longest."""
        flags = (word.partition("=") for word in reversed(self.command.words(Role.COMPILE)))
        maps = [value for name, _, value in flags if name in ("-ffile-prefix-map", "-fmacro-prefix-map")]
        if self.unit.by_clang:
            return sorted((value.partition("=")[::2] for value in maps), reverse=True)
        return [value.rpartition("=")[::2] for value in maps]
