"""Divides a region into steps. The host keeps the serial loops and the branches, and touches memory only in a step."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.separation import ApartPairs, separate
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, rewrite_statements, statements
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, maximum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Node, find, walk
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Invoke, Local, Repeat, Require, Statement
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.partial_results import Slots
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting
from mdhcc.polyhedral.snapshot import SLOT
from mdhcc.polyhedral.spreading.aliases import aliases
from mdhcc.polyhedral.spreading.cuts import Cut, cut_of
from mdhcc.polyhedral.spreading.pieces import PARTIALS, Maker, Piece, Step
from mdhcc.polyhedral.spreading.shedding import shed
from mdhcc.polyhedral.spreading.wishes import Wish

PARTIALS_BASE = Var(POINTER, PARTIALS.name)
_FEWEST_POINTS = 512
"""For which a step is worth repeating in a loop of the host's."""
_MOST_STEPS = 48
_NOT_IN_BAND = "a nest is cut along two of its outer independent loops at most, and along its first reduction"


@dataclass(frozen=True)
class Steering:
    block: Block
    """The host's. It has no `Local`s but those in statements that it runs itself."""
    locals: tuple[Local, ...]
    """The arrays that pass between steps. They last for the whole region."""
    remarks: tuple[tuple[int, str], ...]
    """For the report, by line."""
    is_wished: bool = False

    @property
    def pieces(self) -> list[Piece]:
        return [statement.piece for statement in statements(self.block) if isinstance(statement, Step)]

    @property
    def spreads(self) -> bool:
        return any(piece.is_cut for piece in self.pieces)


def steer(scop: Scop, wish: Wish | None, on_devices: bool) -> Steering:
    """Unless it is `on_devices`, nests that cannot be cut are optimised too. Raises `SourceError` for a bad wish."""
    if obstacle := _obstacle(scop, wish):
        if wish and wish.shares:
            raise wish.refusal(obstacle)
        return Steering((), (), ((scop.location.line, f"not spread: {obstacle}"),))
    divider, block = _divided(scop, wish, on_devices)
    if (lighter := shed(scop, divider.uncut)) is not scop:
        divider, block = _divided(lighter, wish, on_devices)
    steering = Steering(block, tuple(divider.locals), tuple(dict.fromkeys(divider.remarks)), wish is not None)
    cut = {loop_name(span.loop) for piece in steering.pieces for span in piece.spans if span}
    for name in (name for name in (wish.shares if wish else ()) if name not in cut):
        assert wish
        raise wish.refusal(f"loop '{name}' cannot be cut: {divider.reasons.get(name, _NOT_IN_BAND)}")
    if sum(piece.has_code for piece in steering.pieces) > _MOST_STEPS:
        return Steering((), (), ((scop.location.line, f"not spread: it has over {_MOST_STEPS} nests"),))
    return steering


def _divided(scop: Scop, wish: Wish | None, on_devices: bool) -> tuple[_Divider, Block]:
    separated, apart = separate(scop)
    divider = _Divider(scop, separated, apart, wish, on_devices)
    return divider, divider.block(separated.body, Site.of(separated), 0)


def _obstacle(scop: Scop, wish: Wish | None) -> str | None:
    if wish and not wish.shares:
        return "the schedule says so"
    for assembly in scop.assemblies:
        return f"only one process can assemble '{assembly.tensor.name}'"
    return "it finds out only at its end whether it may run" if find(scop.body, Require) else None


@dataclass
class _Divider:
    written: Scop
    """Before any arrays were taken to lie apart."""
    scop: Scop
    apart: ApartPairs
    wish: Wish | None
    on_devices: bool
    locals: list[Local] = field(default_factory=list)
    remarks: list[tuple[int, str]] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    uncut: set[Var] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._setting = Setting(self.scop, GENERIC, tag="o")
        self._named = self.wish.shares if self.wish else {}
        self._maker = Maker(self.scop, self.apart, self._named, self._setting.names)
        self._loops = {loop.counter: loop for loop in find(self.written.body, For)}
        self._cuts: dict[Var, Cut | None] = {}

    def block(self, block: Block, end: Site, depth: int) -> Block:
        """`depth` counts the host's loops around."""
        return tuple(each for statement, site in end.along(block) for each in self._statement(statement, site, depth))

    def _statement(self, statement: Statement, site: Site, depth: int) -> Block:
        is_pure = not any(isinstance(node, Element | Invoke) for node in walk(statement))
        if is_pure and not self._holds_cut(statement, site, depth):
            return (statement,)
        if not (self._holds_cut(statement, site, depth) or breaks_out((statement,))):
            for loop in [statement] if isinstance(statement, For) and is_users(statement) else []:
                reason = self.reasons.get(loop_name(loop), "it has too little work for a step")
                self.remarks.append((loop.origin.line, f"loop '{loop.counter}' is not spread: {reason}"))
            self.uncut.update(loop.counter for loop in find(statement, For))
            return self._at_home(statement, site, not self.on_devices and bool(find(statement, For)))
        fetches, rest = self._without_loads(statement)
        before = tuple(each for fetch in fetches for each in self._at_home(fetch, site, False))
        if isinstance(statement, For) and isinstance(rest, For) and (cut := self._cut(statement, site, depth)):
            return before + self._spread(rest, site, cut)
        if isinstance(rest, Local):
            self.locals.append(replace(rest, size=maximum(rest.size, 0), body=()))
            return self.block(rest.body, site, depth)
        if isinstance(rest, For):
            self.uncut.add(rest.counter)
        inner = depth + isinstance(rest, For | Repeat)
        return *before, site.rebuilt(rest, lambda block, end: self.block(block, end, inner))

    def _holds_cut(self, statement: Statement, site: Site, depth: int) -> bool:
        if isinstance(statement, For) and self._cut(statement, site, depth):
            return True
        inner = depth + isinstance(statement, For | Repeat)
        return any(
            self._holds_cut(each, at, inner)
            for name, end in site.blocks(statement).items()
            for each, at in end.along(getattr(statement, name))
        )

    def _cut(self, loop: For, site: Site, depth: int) -> Cut | None:
        if loop.counter not in self._cuts:
            self._cuts[loop.counter] = self._new_cut(loop, site, depth)
        return self._cuts[loop.counter]

    def _new_cut(self, loop: For, site: Site, depth: int) -> Cut | None:
        """Where a command names a loop further in, this one is the host's."""
        named = {loop_name(each) for each in find(loop, For)} & self._named.keys()
        if not named and not _is_worth_a_step(loop, depth):
            return None
        try:
            cut = cut_of(loop, site, self._setting, self._named)
            if self._maker.piece((loop,), (), cut).survey is None:
                raise InapplicableError("what it touches depends on its own stores, or on pointers that change")
        except InapplicableError as error:
            self.reasons |= dict.fromkeys([loop_name(loop), *(named - self.reasons.keys())], str(error))
            return None
        return cut if cut.loops and (not named or named & set(map(loop_name, cut.loops))) else None

    def _without_loads(self, statement: Statement) -> tuple[list[Assign], Statement]:
        """The host needs a loop's bounds and a branch's condition."""
        fetches: list[Assign] = []

        def fetched(value: Node) -> Node:
            if not (isinstance(value, Expr) and find(value, Element)):
                return value
            fetches.append(Assign(variable := self._setting.names.variable("fetched", value.type), value))
            return convert(variable, value.type)

        return fetches, statement.map_children(fetched) if isinstance(statement, For | If) else statement

    def _at_home(self, statement: Statement, site: Site, has_code: bool) -> Block:
        outputs = tuple(sorted(assigned((statement,)) & site.live, key=lambda variable: variable.name))
        piece = self._maker.piece((statement,), outputs, Cut(), has_code)
        shares = self._setting.counter("shares")
        if not piece.has_code:
            return Step(piece, shares), self._as_written(statement)
        taking = tuple(map(Assign, outputs, _partials(outputs, index(0))))
        return Step(piece, shares), If(compare(Op.GREATER, shares, 0), taking, (self._as_written(statement),))

    def _spread(self, loop: For, site: Site, cut: Cut) -> Block:
        homes = [(Slots(each.updates[0].targets, each.operator, self._setting), each) for each in cut.slots]
        gathering = {update: home.gather(update) for home, target in homes for update in target.updates}
        body = rewrite_statements((loop,), lambda each: gathering.get(each, each))
        outputs = tuple(variable for home, _ in homes for variable in home.fields)
        cut = replace(_with_bounds(cut, loop), aliases=aliases(loop, site) if self.on_devices else {})
        piece = self._maker.piece((*(each for home, _ in homes for each in home.begin()), *body), outputs, cut)
        shares, part = self._setting.counter("shares"), self._setting.counter("share.merge")
        partials = iter(_partials(outputs, index(part)))
        merges = tuple(each for home, _ in homes for each in home.merge_of(tuple(next(partials) for _ in home.fields)))
        merging = self._merging(For(part, index(0), index(shares), merges), site) if merges else ()
        self.remarks.append((loop.origin.line, _described(cut)))
        written = replace(self._loops.get(loop.counter, loop), start=loop.start, stop=loop.stop)
        return Step(piece, shares), If(compare(Op.GREATER, shares, 0), merging, (written,))

    def _merging(self, loop: For, site: Site) -> Block:
        touches_memory = any(element.array != PARTIALS for element in find(loop, Element))
        return self._at_home(loop, site, False) if touches_memory else (loop,)

    def _as_written(self, statement: Statement) -> Statement:
        return self._loops.get(statement.counter, statement) if isinstance(statement, For) else statement


def _with_bounds(cut: Cut, loop: For) -> Cut:
    """The outermost loop's may have been fetched."""

    def current(each: For) -> For:
        return loop if each.counter == loop.counter else each

    return replace(cut, free=tuple(map(current, cut.free)), folded=current(cut.folded) if cut.folded else None)


def _partials(outputs: tuple[Var, ...], share: Poly) -> Iterator[Element]:
    for number, variable in enumerate(outputs):
        position = share * len(outputs) + number
        yield Element(variable.type, PARTIALS, PARTIALS_BASE, position * SLOT, (position,))


def _is_worth_a_step(loop: For, depth: int) -> bool:
    """The deeper it lies in the host's loops, the more it has to hold."""
    loops = find(loop, For)
    points = math.prod(each.extent.value or _FEWEST_POINTS for each in loops)
    return depth == 0 or (points >= _FEWEST_POINTS and len(loops) >= depth)


def _described(cut: Cut) -> str:
    names = ", ".join(map(loop_name, cut.loops))
    folding = f"; the shares of {cut.folded.counter} merge in order" if cut.folded else ""
    return f"spread({names}){folding}"
