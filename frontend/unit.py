"""The front end's entry: from a preprocessed unit to its lowered regions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from mdhcc.frontend import unmarked
from mdhcc.frontend.data_blocks import data_block
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.lowering.context import too_deep
from mdhcc.frontend.lowering.region import lower
from mdhcc.frontend.marks import Mark, check_range, directive_lines, read_mark
from mdhcc.frontend.measures import check_size
from mdhcc.frontend.prospects import prospects
from mdhcc.frontend.semantics.file_scope import FileScope
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.openmp import check_surroundings
from mdhcc.frontend.semantics.slots import BoundSlot
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.sparse.binding import BoundTensor
from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.directives import is_directive, says_exact, says_sparse
from mdhcc.frontend.syntax.splitting import Item
from mdhcc.frontend.syntax.tokens import Source, Token
from mdhcc.frontend.syntax.trees import Annotated, Node, descendants
from mdhcc.polyhedral.model.diagnostics import InternalError, LimitError, LocatedError, Location, UnmodelledError
from mdhcc.polyhedral.model.directives import Clauses, DataBlock
from mdhcc.polyhedral.model.nodes import allow_deep_trees

_RETARGETING = re.compile(r'target(?:_clones)?_*[\s(]+"[^;\n]*(?:fp16|avx10|arch=|cpu=)')

T = TypeVar("T")


class IgnoredDataError(UnmodelledError):
    """A `data` directive cannot be honoured. The regions in its block are not affected."""


@dataclass(frozen=True)
class BareLoop:
    """A loop that has no pragma, and may become a region all the same."""

    location: Location
    start: int
    end: int
    lower: Callable[[], LoweredRegion]
    """Raises `LocatedError`."""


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
    loops: tuple[BareLoop, ...] = ()
    """Those in it that neither hold a marked nest nor stand in one, outer before inner. They can do so too."""
    takes_prefix: bool = False
    """An `if` can stand before its statement, even if the region is refused."""
    is_enclosed: bool = False
    """In another region, whose loops then run as written."""
    is_sparse: bool = False
    """Its loops are only notation, and must never run."""


def directive_count(text: str) -> int:
    return sum(1 for _ in directive_lines(text))


def regions(text: str, macros: Mapping[str, str], flags: Sequence[str] = ()) -> list[Region]:
    return Unit(text, macros, flags).regions()


class Unit:
    def __init__(self, text: str, macros: Mapping[str, str], flags: Sequence[str]) -> None:
        allow_deep_trees()
        self._source = source = Source(text, Dialect.of(macros, flags))
        is_retargeted = not all(source.is_in_system_header(found.start()) for found in _RETARGETING.finditer(text))
        self.target, self.bindings = Target(macros, flags, is_retargeted), Bindings(FileScope(source))
        self._pragmas = [Token("PPPRAGMA", line, offset, source) for offset, line in directive_lines(text)]
        self._positions = {pragma.offset: position for position, pragma in enumerate(self._pragmas)}
        self._marks = [_attempt(partial(read_mark, pragma, self.bindings), pragma) for pragma in self._pragmas]

    def regions(self) -> list[Region]:
        """The outermost regions in order, and after each one that is not lowered, those inside it."""
        return list(self._regions(0, len(self._marks)))

    def unmarked_nests(self) -> Iterator[BareLoop]:
        """Those that are under no pragma, deepest first. A function is parsed only when one of its nests is reached."""
        sites = cache(self._unconstrained_sites)
        for start in prospects(self._source, self.target):
            if (item := self.bindings.file.item_at(start)) and (site := sites(item).get(start)):
                yield _bare_loop(site, partial(self._lower_unmarked, site))

    def _unconstrained_sites(self, item: Item) -> dict[int, Site]:
        try:
            sites = self._bare_sites(self.bindings.function(item))
            return {site.start: site for site in sites if not any(map(_constrains_body, _pragmas_around(site)))}
        except Exception:  # it must not cost the unit its other regions
            return {}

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
                is_sparse = isinstance(mark, UnmodelledError) and _attempt(partial(says_sparse, pragma), pragma) is True
                yield Region(pragma.location, position, None, mark, is_sparse=is_sparse)
            position = end

    def _data_block(self, mark: Mark, position: int) -> DataBlock | LocatedError:
        outcome = _attempt(partial(data_block, mark, position, self.bindings, self.target), mark.pragma)
        if isinstance(outcome, UnmodelledError):
            return IgnoredDataError(outcome.location, outcome.message, outcome.hint)
        return outcome

    def _with_inner(self, mark: Mark, position: int, end: int) -> list[Region]:
        inner = [replace(region, is_enclosed=True) for region in self._regions(position + 1, end)]
        nested = [other for other in self._marks[position + 1 : end] if isinstance(other, Mark)]
        outcome = _attempt(partial(self._lower, mark, nested), mark.pragma)
        closing = mark.site.node.closing
        region = Region(mark.pragma.location, position, self._positions[closing.offset] if closing else None, outcome)
        region = replace(region, takes_prefix=not _attempt(partial(self._check_place, mark.site), mark.pragma))
        loops = () if isinstance(outcome, LimitError) else tuple(self._loops_in(mark, nested))
        region = replace(region, loops=loops, is_sparse=bool(mark.tensors))
        errors = [other for other in inner if _is_fatal(other.outcome)]
        if errors:
            return errors
        return [replace(region, inner=tuple(inner))] if isinstance(outcome, LoweredRegion) else [region, *inner]

    def _bare_sites(self, root: Node) -> Iterator[Site]:
        """An attribute, like a pragma, would lose its loop to an `if` before it."""
        for node in descendants(root):
            if isinstance(node, Annotated) and not node.pragmas and not node.coord.attributes:
                yield self.bindings.sites[node]

    def _loops_in(self, mark: Mark, nested: list[Mark]) -> Iterator[BareLoop]:
        """A schedule names the whole region's loops, and what is `temp` may be needed by its next nest."""
        clauses = replace(mark.directive.clauses, schedule=(), spread=None, temp=())
        marked = [other.site for other in nested if not other.directive.data]
        for site in self._bare_sites(mark.site.node) if not mark.directive.sparse else ():
            if not any(site.holds(other.start) or other.holds(site.start) for other in marked):
                yield _bare_loop(site, partial(self._lower_site, site, site.node.coord.location, mark.slots, clauses))

    def _lower_unmarked(self, site: Site) -> LoweredRegion:
        clauses = Clauses(exact=unmarked.is_exact(self.target))
        return unmarked.restricted(self._lower_site(site, site.node.coord.location, {}, clauses), self.target)

    def _lower(self, mark: Mark, nested: list[Mark]) -> LoweredRegion:
        where = mark.pragma.location
        slots, clauses = dict(mark.slots), mark.directive.clauses
        for other in nested:
            if _needs_own_region(other, clauses):
                message = f"the directive on line {other.pragma.location.line} has a clause that needs its own region"
                raise UnmodelledError(where, message, "move the clause here, or remove this directive")
            slots |= other.slots
        return self._lower_site(mark.site, where, slots, clauses, mark.tensors)

    def _lower_site(
        self,
        site: Site,
        where: Location,
        slots: Mapping[Node, BoundSlot],
        clauses: Clauses,
        tensors: Sequence[BoundTensor] = (),
    ) -> LoweredRegion:
        if refusal := self.target.refusal:
            raise UnmodelledError(where, f"mdhcc does not model {refusal}")
        self._check_place(site)
        exact = clauses.exact or any(map(says_exact, _pragmas_around(site)))
        region = lower(self.bindings, self.target, site, slots, where, replace(clauses, exact=exact), tensors)
        check_size(region)
        start = max((pragma.offset + len(pragma.value) for pragma in site.node.pragmas), default=site.start)
        tokens = self._source.tokens([(start, site.node.end)])
        text = " ".join(token.value for token in tokens if token.type != "PPPRAGMA")
        return replace(region, text=text, end=self._source.location(site.node.end - 1))

    def _check_place(self, site: Site) -> None:
        check_surroundings(site)
        check_range(site, self.bindings)


def _bare_loop(site: Site, lowering: Callable[[], LoweredRegion]) -> BareLoop:
    return BareLoop(site.node.coord.location, site.start, site.node.end, lowering)


def _pragmas_around(site: Site) -> list[Token]:
    return [pragma for node in site.ancestors if isinstance(node, Annotated) for pragma in node.pragmas]


def _constrains_body(pragma: Token) -> bool:
    """A hint such as `unroll` concerns only its own loop."""
    return is_directive(pragma) or pragma.value.startswith(("omp", "acc"))


def _is_fatal(outcome: LoweredRegion | DataBlock | LocatedError) -> bool:
    return isinstance(outcome, LocatedError) and not isinstance(outcome, UnmodelledError)


def _needs_own_region(nested: Mark, around: Clauses) -> bool:
    """A clause that the nested directive leaves out is taken from the region around it."""
    own = nested.directive.clauses
    differs = own.target not in (None, around.target) or (own.tf32 and not around.tf32)
    return bool(differs or own.schedule or own.spread or nested.directive.sparse)


def _attempt(work: Callable[[], T], pragma: Token) -> T | LocatedError:
    try:
        return work()
    except LocatedError as error:
        return error
    except RecursionError:
        return too_deep(pragma.location, "split the deepest statement, or move the region to a function of its own")
    except Exception as error:
        return InternalError(pragma.location, error)
