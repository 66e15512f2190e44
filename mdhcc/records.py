"""Tuning records, and the files that hold them. It is light, since every build with a directive reads one."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from mdhcc.failure import Failure
from mdhcc.polyhedral.input_limits import MAX_RECORDS_BYTES

FORMAT, VERSION = "mdhcc-tuning", 1


@dataclass(frozen=True)
class Record:
    region: str
    """A digest of its loops, its types and its clauses."""
    target: str
    """The machine or the device, as the report names it."""
    sizes: dict[str, int]
    schedule: str
    """The commands. With none, the schedule that the search started from was not beaten."""
    processor: str = ""
    threads: int = 0
    place: str = ""
    """Where the region stood. This and what follows is for people."""
    start_seconds: float = 0
    best_seconds: float = 0
    budget_seconds: float = 0
    curve: tuple[tuple[float, float], ...] = ()
    """For each candidate: when it was measured, and its speed over the start's."""

    @property
    def key(self) -> object:
        return self.region, self.target, self.processor, self.threads, sorted(self.sizes.items())

    @property
    def gain(self) -> float:
        return self.start_seconds / self.best_seconds if self.best_seconds else 1

    @property
    def summary(self) -> str:
        sizes = ", ".join(f"{name}={size}" for name, size in self.sizes.items()) or "its constant sizes"
        result = f"{self.gain:.2f} times as fast" if self.schedule else "nothing faster was found"
        return f"tuned on {self.target} for {sizes}: {result}"


class RecordFile:
    """Readers need no lock, since a new file replaces the old one whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> tuple[Record, ...]:
        """The latest comes last. Raises `Failure` for a file that is damaged or too new."""
        return tuple(map(self._record, self._document()["records"]))

    def check_writable(self) -> None:
        """Before a search, whose result would otherwise be lost. Raises `Failure`."""
        path = Path(os.path.realpath(self.path))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
            raise Failure(f"cannot write the tuning records in '{self.path}': permission denied")

    def add(self, record: Record) -> None:
        """It replaces one with the same key. Whatever else the file holds stays, understood or not."""
        path = Path(os.path.realpath(self.path))
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent):
            document = self._document()
            others = [each for each in document["records"] if self._record(each).key != record.key]
            draft = path.with_name(f".{path.name}.new")
            try:
                with draft.open("w", encoding="ascii") as file:
                    file.write(_text({**document, "records": [*others, asdict(record)]}))
                    file.flush()
                    os.fsync(file.fileno())
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _document(self) -> dict[str, Any]:
        if not self.path.exists():
            return {"format": FORMAT, "version": VERSION, "records": []}
        if not self.path.is_file() or self.path.stat().st_size > MAX_RECORDS_BYTES:
            raise self._damaged(f"it is not a plain file of at most {MAX_RECORDS_BYTES // 1_000_000} MB")
        try:
            document = json.loads(self.path.read_bytes().decode("utf-8-sig", "surrogateescape"))
        except json.JSONDecodeError as error:
            raise self._damaged(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
        except (ValueError, RecursionError):
            raise self._damaged("it has too long a number, or too deep a list") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT or not _is_count(document.get("version")):
            raise self._damaged(f'it needs "format": "{FORMAT}", and a "version"')
        if document["version"] > VERSION:
            message = f"has version {document['version']} of the format, and this mdhcc reads up to {VERSION}"
            raise Failure(f"'{self.path}' {message}; upgrade mdhcc, or name another file in --mdh-tuning")
        if not isinstance(document.get("records"), list):
            raise self._damaged('it needs a list of "records"')
        return document

    def _record(self, entry: object) -> Record:
        if not isinstance(entry, dict):
            raise self._damaged("a record is not an object")
        known = {field.name: entry[field.name] for field in fields(Record) if field.name in entry}
        for name, is_valid in _CHECKS.items():
            if (name in known or name in _REQUIRED) and not is_valid(known.get(name)):
                place = known["place"] if _is_text(known.get("place")) else ""
                raise self._damaged(f'the record of {place or "a region"} has no valid "{name}"')
        return Record(**{**known, "curve": tuple(map(tuple, known.get("curve", ())))})

    def _damaged(self, reason: str) -> Failure:
        return Failure(f"cannot read the tuning records in '{self.path}': {reason}; mend the file, or remove it")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A folder's own lock leaves no file behind, and ends with the process."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _text(document: dict[str, Any]) -> str:
    """With a line for each field of a record, which suits readers and diffs."""

    def lines(entries: dict[str, Any], indent: str) -> list[str]:
        return [f"{indent}{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items()]

    records = ("    {\n" + ",\n".join(lines(each, "      ")) + "\n    }" for each in document["records"])
    heading = lines({name: value for name, value in document.items() if name != "records"}, "  ")
    return "{\n" + ",\n".join([*heading, '  "records": [\n' + ",\n".join(records) + "\n  ]"]) + "\n}\n"


def _is_text(value: object) -> bool:
    """Of lone surrogates, only those that stand for bytes can be printed."""
    return isinstance(value, str) and not re.search("[\ud800-\udc7f\udd00-\udfff]", value)


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 62


def _is_measure(value: object) -> bool:
    """Within these bounds, the ratio of two is finite."""
    return _is_count(value) or (type(value) is float and (value == 0 or 1e-100 < value < 1e100))


def _are_sizes(value: object) -> bool:
    return isinstance(value, dict) and all(
        _is_text(name) and type(size) is int and abs(size) < 1 << 62 for name, size in value.items()
    )


def _is_curve(value: object) -> bool:
    points = value if isinstance(value, list) else [None]
    return all(isinstance(each, list) and len(each) == 2 and all(map(_is_measure, each)) for each in points)


_REQUIRED = ("region", "target", "sizes", "schedule")
_CHECKS = {
    **dict.fromkeys(["region", "target", "schedule", "processor", "place"], _is_text),
    **dict.fromkeys(["start_seconds", "best_seconds", "budget_seconds"], _is_measure),
    "sizes": _are_sizes,
    "threads": _is_count,
    "curve": _is_curve,
}
