"""The front end's entry: from a preprocessed unit to its lowered regions."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from mdhcc.frontend.data_blocks import data_block
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.lowering.region import lower
from mdhcc.frontend.marks import Mark, check_range, directive_lines, read_mark
from mdhcc.frontend.semantics.file_scope import FileScope
from mdhcc.frontend.semantics.function_scope import Bindings
from mdhcc.frontend.semantics.openmp import check_surroundings
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.tokens import Source, Token
from mdhcc.polyhedral.model.diagnostics import LocatedError, Location, UnmodelledError
from mdhcc.polyhedral.model.directives import Clauses, DataBlock

_RECURSION_LIMIT = 10_000
"""A long sum is a deep tree, here and in every later stage."""
_RETARGETING = re.compile(r'target(?:_clones)?_*[\s(]+"[^;\n]*(?:fp16|avx10|arch=|cpu=)')

T = TypeVar("T")


class IgnoredDataError(UnmodelledError):
    """A `data` directive cannot be honoured. The regions in its block are not affected."""


@dataclass(frozen=True)
class Region:
    location: Location
    directive: int
    """Its position among the unit's `#pragma mdh`, `scop` and `endscop` lines."""
    closing: int | None
    """The position of the `endscop` of a `scop`."""
    outcome: LoweredRegion | DataBlock | LocatedError
    """A `DataBlock` is no region: the directives in its statement follow it as outermost ones."""
    inner: tuple[Region, ...] = ()
    """The marked nests in a lowered region. They can take its place if a later stage refuses it."""
    takes_prefix: bool = False
    """An `if` can stand before its statement, even if the region is refused."""
    is_enclosed: bool = False
    """In another region, whose loops then run as written."""


def directive_count(text: str) -> int:
    return sum(1 for _ in directive_lines(text))


def regions(text: str, macros: Mapping[str, str], flags: Sequence[str] = ()) -> list[Region]:
    """The outermost regions in order, and after each one that is not lowered, those inside it."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    return _Unit(text, macros, flags).regions()


class _Unit:
    def __init__(self, text: str, macros: Mapping[str, str], flags: Sequence[str]) -> None:
        source = Source(text, Dialect.of(macros, flags))
        is_retargeted = not all(source.is_in_system_header(found.start()) for found in _RETARGETING.finditer(text))
        self._target, self._bindings = Target(macros, flags, is_retargeted), Bindings(FileScope(source))
        self._pragmas = [Token("PPPRAGMA", line, offset, source) for offset, line in directive_lines(text)]
        self._positions = {pragma.offset: position for position, pragma in enumerate(self._pragmas)}
        self._marks = [_attempt(partial(read_mark, pragma, self._bindings), pragma) for pragma in self._pragmas]

    def regions(self) -> list[Region]:
        return list(self._regions(0, len(self._marks)))

    def _regions(self, position: int, stop: int) -> Iterator[Region]:
        while position < stop:
            mark, pragma = self._marks[position], self._pragmas[position]
            end = position + 1
            if isinstance(mark, Mark) and mark.directive.data:
                yield Region(pragma.location, position, None, self._data_block(mark, position))
            elif isinstance(mark, Mark):
                while end < stop and self._pragmas[end].offset <= mark.site.node.end:
                    end += 1
                yield from self._with_inner(mark, position, end)
            elif mark and not (isinstance(mark, UnmodelledError) and pragma.location.token == "endscop"):
                yield Region(pragma.location, position, None, mark)
            position = end

    def _data_block(self, mark: Mark, position: int) -> DataBlock | LocatedError:
        outcome = _attempt(partial(data_block, mark, position, self._bindings, self._target), mark.pragma)
        if isinstance(outcome, UnmodelledError):
            return IgnoredDataError(outcome.location, outcome.message, outcome.hint)
        return outcome

    def _with_inner(self, mark: Mark, position: int, end: int) -> list[Region]:
        inner = [replace(region, is_enclosed=True) for region in self._regions(position + 1, end)]
        nested = [other for other in self._marks[position + 1 : end] if isinstance(other, Mark)]
        outcome = _attempt(partial(self._lower, mark, nested), mark.pragma)
        closing = mark.site.node.closing
        region = Region(mark.pragma.location, position, self._positions[closing.offset] if closing else None, outcome)
        region = replace(region, takes_prefix=not _attempt(partial(self._check_place, mark), mark.pragma))
        errors = [other for other in inner if _is_fatal(other.outcome)]
        if errors:
            return errors
        return [replace(region, inner=tuple(inner))] if isinstance(outcome, LoweredRegion) else [region, *inner]

    def _lower(self, mark: Mark, nested: list[Mark]) -> LoweredRegion:
        where = mark.pragma.location
        if refusal := self._target.refusal:
            raise UnmodelledError(where, f"mdhcc does not model {refusal}")
        if mark.directive.sparse:
            raise UnmodelledError(where, "the clause 'sparse' is not supported")
        slots, clauses = dict(mark.slots), mark.directive.clauses
        for other in nested:
            if _needs_own_region(other, clauses):
                message = f"the directive on line {other.pragma.location.line} has a clause that needs its own region"
                raise UnmodelledError(where, message, "move the clause here, or remove this directive")
            slots |= other.slots
        self._check_place(mark)
        return lower(self._bindings, self._target, mark.site, slots, where, clauses)

    def _check_place(self, mark: Mark) -> None:
        check_surroundings(mark.site)
        check_range(mark.site, self._bindings)


def _is_fatal(outcome: LoweredRegion | DataBlock | LocatedError) -> bool:
    return isinstance(outcome, LocatedError) and not isinstance(outcome, UnmodelledError)


def _needs_own_region(nested: Mark, around: Clauses) -> bool:
    """A clause that the nested directive leaves out is taken from the region around it."""
    own = nested.directive.clauses
    differs = own.target not in (None, around.target) or (own.tf32 and not around.tf32)
    return bool(differs or own.schedule or nested.directive.sparse)


def _attempt(work: Callable[[], T], pragma: Token) -> T | LocatedError:
    try:
        return work()
    except LocatedError as error:
        return error
    except RecursionError:
        return UnmodelledError(pragma.location, "the code nests too deeply", "split it into several statements")
