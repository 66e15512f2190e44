"""A statement as a piece: a region of its own, which any worker can run on a share of its loops."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.gpu.separation import ApartPairs
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, stores
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Expr, Var, division_may_trap
from mdhcc.polyhedral.model.indices import Poly, index, polynomial
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, rewrite_once, walk
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Invoke, Local, Operator, Statement
from mdhcc.polyhedral.spreading.cuts import Cut
from mdhcc.polyhedral.spreading.surveys import Note, Use, index_arrays, survey

PARTIALS = Array("partials_o0", Storage.LOCAL, readable=True)
"""Where the runtime leaves the outputs of a step's shares."""


@dataclass(frozen=True)
class Span:
    """A loop that is cut. The piece has it run over `count` iterations from `first`."""

    loop: For
    first: Var
    count: Var
    wanted: int
    """How many shares a command asks for: zero if it leaves that open."""


@dataclass(frozen=True)
class Piece:
    scop: Scop
    """Its arrays have bases of their own, which a worker points at its copies."""
    bases: Mapping[Array, tuple[Var, Expr]]
    """Each with the host's."""
    spans: tuple[Span | None, ...]
    """Two concatenations, and a reduction."""
    survey: Block | None
    """None where there is no telling what it touches."""
    origins: Block = ()
    """The host works these out for the survey, whose results then depend on less."""
    tables: tuple[Operator, ...] = ()
    apart: tuple[tuple[Array, Array], ...] = ()
    """It is right only if these do not overlap."""
    has_code: bool = True
    """Or else the host runs the statement itself."""

    @property
    def is_cut(self) -> bool:
        return any(self.spans)


@dataclass(frozen=True, eq=False)
class Step(Statement):
    """Runs a piece, and sets `shares` to how many had outputs. With zero, the host has to run the statement."""

    piece: Piece = field(compare=False)
    shares: Var


@dataclass(frozen=True)
class Maker:
    region: Scop
    apart: ApartPairs
    wanted: Mapping[str, int]
    names: Names

    def piece(self, body: Block, outputs: tuple[Var, ...], cut: Cut, has_code: bool = True) -> Piece:
        def array_of(element: Element) -> Array:
            return _shared(cut.aliases.get(element, element.array))

        spans = {loop.counter: self._span(loop) for loop in cut.loops}
        private = {PARTIALS, *(local.array for local in find(body, Local))}
        outside = [element for element in find(body, Element) if element.array not in private]
        changing = assigned(body)
        if find(body, Invoke) or any(each.base.variables & changing or find(each.base, Element) for each in outside):
            return Piece(replace(self.region, body=body), {}, (None,) * 3, None, has_code=False)
        bases = {array_of(each): (self.names.variable(str(each.array), POINTER), each.base) for each in outside}
        originals = {array_of(each): each.array for each in outside}
        if any(bases[array_of(each)][1] != each.base for each in outside):
            return Piece(replace(self.region, body=body), {}, (None,) * 3, None, has_code=False)

        def rule(node: Any) -> Any:
            if isinstance(node, For) and (span := spans.get(node.counter)):
                return replace(node, start=index(span.first), stop=index(span.first) + span.count)
            if isinstance(node, Element) and node.array not in private:
                return replace(node, array=array_of(node), base=bases[array_of(node)][0])
            return node

        scop = self._scop(rewrite_once(body, rule), outputs, originals)
        tables = [set(rewrite_once(updates, rule)) for updates in cut.tables.values()]
        free = (*(spans[loop.counter] for loop in cut.free), None, None)[:2]
        found = Piece(scop, bases, (*free, spans[cut.folded.counter] if cut.folded else None), None, has_code=has_code)
        pairs = ((first, second) for first in bases for second in bases if first.name < second.name)
        apart = tuple(pair for pair in pairs if frozenset(originals[array] for array in pair) in self.apart)
        return self._surveyed(replace(found, tables=tuple(cut.tables), apart=apart), tables)

    def _span(self, loop: For) -> Span:
        first, count = (self.names.variable(f"{hint} {loop.counter}", INDEX) for hint in ("first", "count of"))
        return Span(loop, first, count, self.wanted.get(str(loop.counter), 0))

    def _scop(self, body: Block, outputs: tuple[Var, ...], originals: Mapping[Array, Array]) -> Scop:
        """What it leaves in a `temp` array, the next piece may need."""
        region = self.region
        return Scop(
            region.location,
            (),
            (),
            body,
            tuple(Capture(variable, "") for variable in outputs),
            twins=region.twins,
            clauses=replace(region.clauses, temp=(), sizes=()),
            hulls=tuple(
                replace(h, array=own) for own, old in originals.items() for h in region.hulls if h.array == old
            ),
            has_original=False,
        )

    def _surveyed(self, piece: Piece, tables: list[set[Any]]) -> Piece:
        def table_of(access: Access) -> int | None:
            return next((number for number, updates in enumerate(tables) if access.reduction in updates), None)

        try:
            block = survey(piece.scop, piece.bases.keys(), table_of, self.names)
        except UnmodelledError:
            return piece
        indices, temps, origins = index_arrays(block), self._temps(piece), dict[Poly, Var]()
        moving = assigned(block) | {each for span in piece.spans if span for each in (span.first, span.count)}

        def rule(note: Statement) -> Statement:
            if not isinstance(note, Note):
                return note
            use = note.use | Use.INDEX * (note.array in indices) | Use.TEMP * (note.array in temps)
            return replace(note, use=Use(use), start=self._from_origin(note.start, moving, origins))

        block = rewrite_statements(block, rule)
        return replace(piece, survey=block, origins=tuple(Assign(name, value) for value, name in origins.items()))

    def _from_origin(self, start: Poly, moving: Set[Var], origins: dict[Poly, Var]) -> Poly:
        """In `A[t % 2][i]`, only the parity of `t` counts."""
        fixed = polynomial(
            term for term in start.terms if term[0] and all(moving.isdisjoint(a.variables) for a in term[0])
        )
        if fixed.variables.isdisjoint(assigned(self.region.body)) or any(map(division_may_trap, walk(fixed))):
            return start
        if fixed not in origins:
            origins[fixed] = self.names.variable("origin", INDEX)
        return start - fixed + origins[fixed]

    def _temps(self, piece: Piece) -> set[Array]:
        locals_ = {_shared(local.array) for local in find(self.region.body, Local)}
        written = {element.array for element in stores(piece.scop.body)}
        return {array for array in written if array in locals_ or str(array) in self.region.clauses.temp}


def _shared(array: Array) -> Array:
    return replace(array, storage=Storage.SHARED) if array.storage is Storage.LOCAL else array
