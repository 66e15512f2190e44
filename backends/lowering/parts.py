"""Cuts vectors that are wider than a register into parts.

Where bytes fill a register, their `int`s need four. Machines widen and narrow quickly only within each block of 16
bytes. So the parts take their lanes from every block in turn, and only memory has them in order:

    16-bit lanes, in two blocks     0 1 2 3 4 5 6 7 | 8 9 a b c d e f
    their two parts, of 32 bits     0 1 2 3 | 8 9 a b        4 5 6 7 | c d e f
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise

from mdhcc.backends.ir import (
    BLOCK_BYTES,
    AnyLane,
    Broadcast,
    Hold,
    Lane,
    Lanes,
    Masked,
    MaskedStore,
    Narrow,
    Reinterpret,
    Shuffle,
    Vector,
    vector_of,
)
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.shuffles import Pick, lower_halves, picked, zipped
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Var, binary, select
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Block, If, Statement


def in_parts(block: Block, context: Context) -> Block:
    return rewrite_statements(block, _Cutter(context).statement)


class _Cutter:
    def __init__(self, context: Context) -> None:
        self._context, self._names, self._register = context, context.names, context.machine.vector_bytes
        self._wide: dict[Expr, bool] = {}
        self._done: dict[Expr, list[Expr]] = {}
        self._written: list[Statement] = []

    def statement(self, statement: Statement) -> Statement | Block:
        if not any(isinstance(child, Expr) and self._holds_wide(child) for child in statement.children):
            return statement
        self._done, self._written = {}, []
        last: Iterable[Statement]
        match statement:
            case Assign(target=Var() as target):
                values, variables = self._parts(statement.value), self._variables(target)
                crosses = any(not value.variables.isdisjoint(variables[:n]) for n, value in enumerate(values))
                last = map(Assign, variables, self._named(values) if crosses else values)
            case Assign(target=Element(type=Vector()) as target):
                last = map(Assign, self._in_memory(target), self._named(self._in_order(statement.value)))
            case MaskedStore(target=Masked(element=element, mask=mask)):
                last = map(MaskedStore, self._masked(element, mask), self._named(self._in_order(statement.value)))
            case Hold():
                last = map(Hold, self._variables(statement.variable))
            case _:
                last = (statement.map_children(self._single),)
        return (*self._written, *last)

    def _count(self, value: Expr) -> int:
        return -(-value.type.size * value.type.lanes // self._register) if isinstance(value.type, Vector) else 1

    def _holds_wide(self, value: Expr) -> bool:
        if value not in self._wide:
            children = (child for child in value.children if isinstance(child, Expr))
            self._wide[value] = self._count(value) > 1 or any(map(self._holds_wide, children))
        return self._wide[value]

    def _part_type(self, value: Expr) -> Vector:
        return replace(vector_of(value), lanes=vector_of(value).lanes // self._count(value))

    def _layout(self, value: Expr) -> list[list[int]]:
        """The lanes that each part holds."""
        lanes, count, width = range(vector_of(value).lanes), self._count(value), BLOCK_BYTES // value.type.size
        return [[lane for lane in lanes if lane // width % count == part] for part in range(count)]

    def _picks(self, value: Expr) -> list[Pick]:
        """Where each lane is."""
        parts = zip(self._named(self._parts(value)), self._layout(value), strict=True)
        found = {lane: (part, place) for part, lanes in parts for place, lane in enumerate(lanes)}
        return [found[lane] for lane in sorted(found)]

    def _laid_out(self, value: Expr, picks: Sequence[Pick]) -> list[Expr]:
        return [picked([picks[lane] for lane in lanes]) for lanes in self._layout(value)]

    def _in_order(self, value: Expr) -> list[Expr]:
        picks, lanes = self._picks(value), self._part_type(value).lanes
        return [picked(picks[start : start + lanes]) for start in range(0, len(picks), lanes)]

    def _variables(self, variable: Var) -> list[Var]:
        if self._count(variable) == 1:
            return [variable]
        return [Var(self._part_type(variable), f"{variable.name}_part{n}") for n in range(self._count(variable))]

    def _in_memory(self, element: Element) -> list[Element]:
        first = replace(element.map_children(self._single), type=self._part_type(element))
        return [replace(first, offset=first.offset + n * self._register) for n in range(self._count(element))]

    def _masked(self, element: Element, mask: Expr) -> list[Masked]:
        pairs = zip(self._in_memory(element), self._in_order(mask), strict=True)
        return [Masked(part.type, part, part_mask) for part, part_mask in pairs]

    def _named(self, parts: Iterable[Expr]) -> list[Expr]:
        """All parts take each step together, so that what they share does not wait in registers."""
        named: list[Expr] = []
        for part in parts:
            if not isinstance(part, Const):
                self._written.append(Assign(variable := self._names.variable("part", part.type), part))
                part = variable
            named.append(part)
        return named

    def _single(self, node: Expr | Statement) -> Expr | Statement:
        return self._parts(node)[0] if isinstance(node, Expr) else node

    def _parts(self, value: Expr) -> list[Expr]:
        if not self._holds_wide(value):
            return [value]
        if value not in self._done:
            self._done[value] = self._cut(value)
        return self._done[value]

    def _cut(self, value: Expr) -> list[Expr]:
        match value:
            case Var():
                return [*self._variables(value)]
            case Lane() if self._count(value.vector) > 1:
                return [self._lane(value)]
            case AnyLane():
                return [replace(value, mask=reduce(partial(binary, Op.OR), self._parts(value.mask)))]
            case _ if not isinstance(value.type, Vector):
                return [value.map_children(self._single)]
            case Const() | Broadcast():
                return [replace(value.map_children(self._single), type=self._part_type(value))] * self._count(value)
            case Select() if not isinstance(value.condition.type, Vector):
                return self._chosen(value)
            case Lanes():
                scalars = [self._parts(scalar)[0] for scalar in value.values]
                return [Lanes(self._part_type(value), tuple(scalars[n] for n in part)) for part in self._layout(value)]
            case Element() | Masked():
                loads = (
                    self._in_memory(value) if isinstance(value, Element) else self._masked(value.element, value.mask)
                )
                return self._laid_out(value, [(x, n) for x in self._named(loads) for n in range(vector_of(x).lanes)])
            case Shuffle():
                picks = self._picks(value.first) + self._picks(value.second)
                return self._laid_out(value, [picks[position] for position in value.positions])
            case Cast() if value.type.size != value.operand.type.size:
                return self._converted(value)
            case Call(function=Narrow.NEIGHBOUR_PRODUCTS):
                return self._neighbour_products(value)
            case Call() if value.type.size != value.arguments[0].type.size:
                return self._resizing_call(value)
        operands = {child: self._parts(child) for child in value.children if isinstance(child, Expr)}
        parts = [
            replace(value.map_children(lambda child, n=n: operands[child][n]), type=self._part_type(value))  # type: ignore[misc]
            for n in range(self._count(value))
        ]
        return self._held(parts) if _adds_products(value) else parts

    def _chosen(self, choice: Select) -> list[Expr]:
        """By one condition for all lanes. The side that is not taken may not be loaded."""
        result = self._names.variable("chosen", choice.type)
        branch = If(choice.condition, (Assign(result, choice.then),), (Assign(result, choice.otherwise),))
        self._written += in_parts((branch,), self._context)
        return [*self._variables(result)]

    def _held(self, parts: Iterable[Expr]) -> list[Expr]:
        """Or else gcc loads a vector again for each half, and computes all terms of a long sum before it adds any."""
        named = self._named(parts)
        self._written += (Hold(part) for part in named if isinstance(part, Var))
        return named

    def _lane(self, lane: Lane) -> Expr:
        count, width, at = self._count(lane.vector), BLOCK_BYTES // lane.vector.type.size, lane.position
        place = at // (width * count) * width + at % width
        result, *others = (Lane(lane.type, part, place) for part in self._parts(lane.vector))
        chosen: Expr = result
        for number, other in enumerate(others, 1):
            chosen = select(compare(Op.EQUAL, at // width % count, number), other, chosen)
        return chosen

    def _converted(self, cast: Cast) -> list[Expr]:
        """A step at a time: each doubles or halves the size."""
        source, target = vector_of(cast.operand), vector_of(cast)
        if between := _stepping_stone(source, target, self._register // target.lanes):
            return self._parts(Cast(target, Cast(between, cast.operand)))
        parts, result = self._parts(cast.operand), self._part_type(cast)
        if len(parts) == self._count(cast):
            return [Cast(target, parts[0])]
        if target.size > source.size:
            return [half for part in self._held(parts) for half in _widened(part, result)]
        return [_narrowed(first, second, result) for first, second in _in_twos(parts)]

    def _neighbour_products(self, call: Call) -> list[Expr]:
        """The factors lie in pairs already: those of the even lanes in `a`, and those of the odd ones in `c`."""
        result, sums = self._part_type(call), list[Expr]()
        for start in range(0, len(call.arguments), 4):
            a, b, c, d = map(self._parts, call.arguments[start : start + 4])
            weights = zipped((b[0], d[0]))[0]
            terms = [Call(result, Narrow.PRODUCT_TOTALS, (x, weights)) for pair in zip(a, c, strict=True) for x in pair]
            sums = self._held(map(partial(binary, Op.ADD), sums, terms) if sums else terms)
        return [part for pair in _in_twos(sums) for part in zipped(pair)]

    def _resizing_call(self, call: Call) -> list[Expr]:
        result, operands = self._part_type(call), [self._parts(argument) for argument in call.arguments]
        if call.function in (Narrow.SHORTEN, Narrow.SATURATE):
            return [Call(result, call.function, pair) for pair in _in_twos(operands[0])]
        if call.function == Narrow.TWO_PRODUCTS:
            a, b, c, d = (self._named(parts) for parts in operands)
            lefts, rights = (
                [z for pair in zip(*sides, strict=True) for z in zipped(pair)] for sides in ((a, c), (b, d))
            )
            return [Call(result, Narrow.PRODUCT_TOTALS, pair) for pair in zip(lefts, rights, strict=True)]
        assert call.function in (Narrow.PRODUCT_TOTALS, Narrow.BYTE_DISTANCES), call.function
        totals: list[Expr] = [Call(result, call.function, arguments) for arguments in zip(*operands, strict=True)]
        return [reduce(partial(binary, Op.ADD), totals), *[Const(result, 0)] * (self._count(call) - 1)]


def _adds_products(value: Expr) -> bool:
    return isinstance(value, Binary) and getattr(value.right, "function", None) == Narrow.TWO_PRODUCTS


def _in_twos(parts: Sequence[Expr]) -> list[tuple[Expr, Expr]]:
    return list(pairwise(parts))[::2]


def _stepping_stone(source: Vector, target: Vector, least: int) -> Vector | None:
    """A type to go through, without changing the result. Lanes of the `least` size fill a register."""
    small, large = sorted((source.size, target.size))
    if large <= least:
        return None
    if Kind.FLOAT in (source.kind, target.kind) and small < 4:
        return Vector(Kind.SIGNED, 4, source.lanes)
    if large == 2 * small and small >= least:
        return None
    return replace(source, size=max(2 * small, least) if source.size == small else large // 2)


def _widened(part: Expr, result: Vector) -> list[Expr]:
    source = vector_of(part)
    if Kind.FLOAT in (source.kind, result.kind):
        pairs = picked([(part, lane) for lane in sorted(range(source.lanes), key=lambda lane: lane // 2 % 2)])
        halves = (tuple(range(start, start + result.lanes)) for start in (0, result.lanes))
        return [Cast(result, Shuffle(replace(source, lanes=result.lanes), pairs, pairs, half)) for half in halves]
    if source.kind is Kind.TRUTH:
        lower = Reinterpret(replace(source, kind=Kind.SIGNED), part)
        return [Reinterpret(result, Reinterpret(replace(result, kind=Kind.SIGNED), z)) for z in zipped((lower, lower))]
    upper: Expr = Const(source, 0)
    if source.kind is Kind.SIGNED:
        upper = Reinterpret(source, Binary(source.mask, Op.LESS, part, upper))
    return [Reinterpret(result, half) for half in zipped((part, upper))]


def _narrowed(first: Expr, second: Expr, result: Vector) -> Expr:
    source = vector_of(first)
    if Kind.FLOAT in (source.kind, result.kind):
        first, second = (Cast(replace(result, lanes=source.lanes), part) for part in (first, second))
        positions = (n // 4 * 2 + n % 2 + n // 2 % 2 * source.lanes for n in range(result.lanes))
        return Shuffle(result, first, second, tuple(positions))
    if source.kind is not Kind.TRUTH:
        return lower_halves(first, second, result)
    first, second = (Reinterpret(replace(source, kind=Kind.SIGNED), part) for part in (first, second))
    integers = replace(result, kind=Kind.SIGNED)
    joined = (
        Call(integers, Narrow.SHORTEN, (first, second)) if result.size < 4 else lower_halves(first, second, integers)
    )
    return Reinterpret(result, joined)
