"""What each parser's module provides, and the list of those modules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

NAMES = ("directives", "schedules", "mappings", "splitter", "command_lines", "records")


@dataclass(frozen=True)
class Harness:
    check: Callable[[bytes], None]
    """Raises nothing for any input, unless the parser has a fault."""
    seeds: Sequence[bytes]
    words: Sequence[bytes]
    """The dictionary: what a mutation may insert."""
    watched: tuple[str, ...]
    """The modules whose coverage steers the search, by the starts of their names."""
    findings: Sequence[bytes] = ()
    """Inputs that have shown a fault."""


def load(name):
    return import_module(f"tests.fuzz_parsers.{name}").HARNESS


def words(*texts):
    return [word.encode() for text in texts for word in text.split()]
