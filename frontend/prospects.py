"""Finds the unmarked loops that deserve a closer look. Most code has none, so it parses and imports little."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mdhcc.frontend.semantics.library import pure_function
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.splitting import Item, split
from mdhcc.frontend.syntax.tokens import CHARACTER, HASH_LINE, RAW_STRING, STRING, WORD, Source

_ONCE = r"while\s*\(\s*0\s*\)"
_EVENT = re.compile(
    rf"""(?P<line>{HASH_LINE}) | {RAW_STRING} | {STRING} | {CHARACTER} | {_ONCE}
    | (?P<loop>for|while|do)\b | (?P<branch>if)\b | (?P<jump>return)\b
    | (?P<obstacle>goto|volatile|asm|__asm|__asm__)\b
    | (?P<call>{WORD})(?=\s*\((?!\s*\*\s*{WORD}\s*\)\s*\[)) | {WORD}
    | (?P<opening>[{{(]) | (?P<closing>[)}}]) | ;""",
    re.VERBOSE | re.MULTILINE,
)
_GOES_ON, _ENDS_MACRO = re.compile(r"\s*else\b"), re.compile(rf"\s*{_ONCE}")
_NAME = re.compile(rf"({WORD})\s*\((?!\s*\*)")
_TUNED_BY_HAND = re.compile(r"\b_*(?:target|target_clones|optimize|optnone|cold|naked|interrupt)_*\s*[(),]")
_TIED_TO_THREAD = re.compile(
    r"\b(?:FENV_ACCESS|fe(?:set|get|test|hold|enable)(?:round|env|mode|except\w*)|_mm_[gs]etcsr|ldmxcsr)\b"
    r"|#[ \t]*pragma[ \t]+(?P<offload>omp[ \t]+(?:begin[ \t]+)?(?:declare[ \t]+)?target|acc)\b"
)
"""Other threads would have another floating-point environment; and a device has no runtime for the regions."""


def has_prospects(text: str, macros: Mapping[str, str], flags: Sequence[str]) -> bool:
    return bool(prospects(Source(text, Dialect.of(macros, flags)), Target(macros, flags)))


def prospects(source: Source, target: Target) -> list[int]:
    """Where the loops start that hold another loop, and nothing that is sure to be refused. The deepest come first."""
    if target.refusal or target.macros.get("__STDC_HOSTED__") == "0" or _is_tied_to_thread(source):
        return []
    depths = _Survey(source, target).nests()
    return sorted(depths, key=lambda start: (-depths[start], start))


def _is_tied_to_thread(source: Source) -> bool:
    has_offloading = source.dialect.openmp or source.dialect.openacc
    found = (match for match in _TIED_TO_THREAD.finditer(source.text) if has_offloading or not match["offload"])
    return not all(source.is_in_system_header(match.start()) for match in found)


@dataclass
class _Extent:
    """A loop, or the body of a function."""

    start: int
    level: int
    """Of the brackets around it."""
    depth: int = 0
    """Of the loops inside, with those of the functions that it calls."""
    is_plain: bool = True
    has_return: bool = False
    open_ifs: int = 0
    """Those in a body without braces, which an `else` would continue."""


class _Survey:
    def __init__(self, source: Source, target: Target) -> None:
        self._source, self._text, self._target = source, source.text, target
        own = (item for item in split(self._text) if item.is_function and not source.is_in_system_header(item.end - 1))
        self._items = {found[1]: item for item in own if (found := _NAME.search(item.head(self._text)))}
        self._bodies: dict[str, _Extent] = {}
        self._nests: dict[str, dict[int, int]] = {}

    def nests(self) -> dict[int, int]:
        """The depth of each, by its start."""
        return {
            start: depth
            for name, item in self._items.items()
            if self._body(name) and self._nests[name] and self._is_wanted(name, item)
            for start, depth in self._nests[name].items()
            if not self._source.is_in_system_header(start)
        }

    def _is_wanted(self, name: str, item: Item) -> bool:
        """Headers define many functions that a unit never uses."""
        if _TUNED_BY_HAND.search(self._text, *item.outline[0]):
            return False
        is_local = re.search(r"\bstatic\b", item.head(self._text))
        return not is_local or self._mentions[name] > 1

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(re.findall(WORD, self._text))

    def _body(self, name: str) -> _Extent:
        if name not in self._bodies:
            self._bodies[name] = _Extent(0, 0, is_plain=False)  # what a recursive call finds
            item = self._items[name]
            body = _Extent(item.outline[0][1], -1)
            self._nests[name] = {loop.start: loop.depth + 1 for loop in self._loops(body, item.end) if loop.depth}
            self._bodies[name] = body
        return self._bodies[name]

    def _loops(self, body: _Extent, end: int) -> Iterator[_Extent]:
        """The plain ones. It fills in the body too."""
        around, level = [body], 0
        for event in _EVENT.finditer(self._text, body.start, end - 1):
            kind = event.lastgroup
            level += (kind == "opening") - (kind == "closing")
            if kind == "loop":
                around.append(_Extent(event.start(), level))
            elif kind == "call" and event[0] in self._items:
                _absorb(around[-1], self._body(event[0]))
            elif kind == "branch":
                around[-1].open_ifs += level == around[-1].level
            elif kind == "jump":
                around[-1].has_return = True
            elif self._is_obstacle(event):
                around[-1].is_plain = False
            elif event[0] in (";", "}"):
                yield from self._ended(around, level, event.end())

    def _ended(self, around: list[_Extent], level: int, offset: int) -> Iterator[_Extent]:
        """Closes the loops whose bodies end with this statement."""
        while around[-1].level >= level:
            if around[-1].open_ifs and _GOES_ON.match(self._text, offset):
                around[-1].open_ifs -= 1
                return
            loop, repeats = around.pop(), not _ENDS_MACRO.match(self._text, offset)
            _absorb(around[-1], loop, repeats)
            around[-1].has_return |= loop.has_return
            if repeats and loop.is_plain and not loop.has_return:
                yield loop

    def _is_obstacle(self, event: re.Match[str]) -> bool:
        dialect = self._source.dialect
        if event.lastgroup == "line":
            words = re.findall(WORD, event[0])
            return words[:1] == ["pragma"] and dialect.heeds(words[1:])
        if event.lastgroup == "call":
            name = event[0]
            is_syntax = name in dialect.keywords or name.startswith(
                ("__builtin_", "__attribute", "__extension", "__tg")
            )
            return not (is_syntax or name in ("memset", "memcpy") or pure_function(name, self._target))
        return event.lastgroup == "obstacle"


def _absorb(outer: _Extent, inner: _Extent, is_loop: bool = False) -> None:
    outer.depth = max(outer.depth, inner.depth + is_loop)
    outer.is_plain &= inner.is_plain
