"""A folder of results that many compilations share. No lock is needed: an entry appears whole, by a rename."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mdhcc
from mdhcc import process
from mdhcc.failure import Failure
from mdhcc.wrapper.host import Host

_DEFAULT_MEGABYTES = 256
_SHARDS = 16
"""Each has its share of the limit, so that a new entry has only one to trim."""


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("MDHCC_CACHE_DIR") or os.path.join(home, "mdhcc"))


class Cache:
    def __init__(self) -> None:
        self._folder = cache_folder()
        size = os.environ.get("MDHCC_CACHE_SIZE") or str(_DEFAULT_MEGABYTES)
        if not size.isdecimal():
            raise Failure(f"MDHCC_CACHE_SIZE is '{size}', but must be a whole number of megabytes")
        self._shard_bytes = int(size) * 1_000_000 // _SHARDS

    def get(self, key: object) -> bytes | None:
        """The key's `repr` holds all that the result depends on, but for mdhcc itself."""
        if not self._shard_bytes:
            return None
        path = self._path(key)
        try:
            name, _, content = zlib.decompress(path.read_bytes()).partition(b"\n")
        except (OSError, zlib.error):  # zlib's checksum finds the damage
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return content if name == path.name.encode() else None

    def put(self, key: object, content: bytes) -> None:
        if not self._shard_bytes:
            return
        path = self._path(key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder, prefix="new-") as folder:
                Path(folder, "entry").write_bytes(zlib.compress(path.name.encode() + b"\n" + content, 1))
                Path(folder, "entry").replace(path)
            self._trim(path.parent)
        except OSError as error:
            self._shard_bytes = 0
            advice = "set MDHCC_CACHE_DIR, or MDHCC_CACHE_SIZE=0"
            process.write(sys.stderr, f"mdhcc: note: cannot write to {self._folder}: {error.strerror}; {advice}\n")

    def _path(self, key: object) -> Path:
        name = digest(key)
        return self._folder / name[0] / name

    def _trim(self, shard: Path) -> None:
        """The entries that were used longest ago go."""
        total = 0
        for status, path in sorted(_entries(shard), key=lambda entry: -entry[0].st_mtime_ns):
            total += status.st_size
            if total > self._shard_bytes:
                path.unlink(missing_ok=True)


def _entries(shard: Path) -> Iterator[tuple[os.stat_result, Path]]:
    for path in shard.glob("[0-9a-f]" * 64):  # nothing else in the user's folder is mdhcc's to delete
        with contextlib.suppress(FileNotFoundError):  # another process is trimming too
            yield path.stat(), path


def digest(key: object) -> str:
    """Of the key's `repr`, and of mdhcc's own files."""
    return hashlib.sha256(ascii((_installation(), key)).encode()).hexdigest()


def host_stamp(host: Host) -> object:
    """Its words, and the state of each program among them: the compiler may stand behind a launcher."""
    programs = [os.path.realpath(path) for path in (host.path, *map(shutil.which, host.argv[1:])) if path]
    return host.argv, [(path, os.path.getsize(path), os.stat(path).st_mtime_ns) for path in programs]


@cache
def _installation() -> list[tuple[int, int]]:
    """Changes with any of mdhcc's files, which a version number would not while they are being edited."""
    stamps = []
    for folder, folders, files in os.walk(os.path.dirname(mdhcc.__file__), followlinks=True):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        statuses = (os.stat(os.path.join(folder, name)) for name in sorted(files) if name.endswith((".py", ".h")))
        stamps += [(status.st_size, status.st_mtime_ns) for status in statuses]
    return stamps
