"""A nest as the cost model sees it: its operations, and the dimensions along which each of them varies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from mdhcc.polyhedral.accumulations import Accumulation, accumulations, surrounded
from mdhcc.polyhedral.channels import all_channels, channel_count, is_interleaved
from mdhcc.polyhedral.interiors import usual_offset, whole_range
from mdhcc.polyhedral.lockstep import lane_count, varying_variables
from mdhcc.polyhedral.machine import Machine, has_vector_form
from mdhcc.polyhedral.model.dataflow import operands, statements, targets
from mdhcc.polyhedral.model.expressions import Binary, Call, Const, Expr, Op, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.scalars import INT32, Kind
from mdhcc.polyhedral.model.statements import For, If, Invoke, Reduce, Statement
from mdhcc.polyhedral.model.tables import RingSlot
from mdhcc.polyhedral.narrow_rows import fitted, table_index
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.operands import Operand, packable
from mdhcc.polyhedral.strategies.sizes import Sizes
from mdhcc.polyhedral.widths import lanes_along

_DIVISION, _LIBRARY_CALL, _UNSEEN_CALL = 8, 30, 100
"""In additions."""
_UNRELATED = 1 << 50
"""A distance at which no two loads meet."""


@dataclass(frozen=True)
class Site:
    """Where a statement stands."""

    in_body: bool
    loops: tuple[For, ...]
    """Those around it that are not the nest's."""


@dataclass(frozen=True)
class Arithmetic:
    site: Site
    dimensions: frozenset[str]
    cost: float
    in_lanes: bool
    """Or else a lane at a time."""
    value: Expr | None = None


@dataclass(frozen=True)
class Access:
    site: Site
    dimensions: frozenset[str]
    element: Element
    offset: Poly
    """Away from the edges at which it clamps or wraps."""
    stores: bool
    accumulation: Accumulation | None = None
    conditional: bool = False
    _slopes: dict[Var, Poly | None] = field(default_factory=dict, compare=False)

    def slope(self, loop: For) -> Poly | None:
        """In bytes. None where it is irregular."""
        if loop.counter not in self._slopes:
            slope = None if loop.counter in self.element.base.variables else self.offset.slope(loop.counter)
            self._slopes[loop.counter] = None if slope == index(0) and loop_name(loop) in self.dimensions else slope
        return self._slopes[loop.counter]

    def is_contiguous(self, loop: For) -> bool:
        slope = self.slope(loop)
        return slope is not None and abs(slope.value or 0) == self.element.type.size

    def channels(self, loop: For) -> int:
        """Its stride, if that is short enough for shuffles. Else zero."""
        return channel_count(replace(self.element, offset=self.offset), loop.counter) if self.slope(loop) else 0


@dataclass(frozen=True)
class Chain:
    """A reduction, each step of which waits for the one before."""

    site: Site
    dimensions: frozenset[str]
    """Those that give it separate targets."""
    reduce: Reduce
    accumulation: Accumulation | None


class Profile:
    def __init__(self, nest: Nest, sizes: Sizes, machine: Machine, twins: Twins, exact: bool) -> None:
        self.nest, self.sizes, self.machine, self.twins, self.exact = nest, sizes, machine, twins, exact
        self.loops = {loop_name(loop): loop for loop in nest.loops}
        self.extents = {name: sizes.of(loop) for name, loop in self.loops.items()}
        self.accumulations = accumulations(nest, twins)
        self.reduced = [name for name in self.loops if any(self.folds(name, each) for each in self.accumulations)]
        """Threads that share one of these need partial results."""
        self.independent = [name for name in self.loops if name not in self.reduced]
        binding = [each for each in self.accumulations if each.in_body or not self.reorders(each)]
        self.folded = [name for name in self.loops if any(self.folds(name, each) for each in binding)]
        self.free = [name for name in self.loops if name not in self.folded]
        """These tile as independent loops do, even if the epilogue adds to a total."""
        self._varying = {
            name: varying_variables(nest.inside(loop), [loop.counter]) for name, loop in self.loops.items()
        }
        self.arithmetic: list[Arithmetic] = []
        self.accesses: list[Access] = []
        self.chains: list[Chain] = []
        self._load_shares: dict[tuple[tuple[str, int], ...], float] = {}
        seen: set[tuple[Site, Expr]] = set()
        for in_body, block in ((True, nest.body), (False, nest.prologue + nest.epilogue)):
            for statement, around in surrounded(block):
                known = len(self.accesses)
                self._record(statement, Site(in_body, tuple(s for s in around if isinstance(s, For))), seen)
                if any(isinstance(s, If) for s in around):
                    self.accesses[known:] = (replace(access, conditional=True) for access in self.accesses[known:])

    def folds(self, name: str, accumulation: Accumulation) -> bool:
        return self.loops[name].counter in accumulation.folded

    def reorders(self, accumulation: Accumulation) -> bool:
        return accumulation.operator.reorders(self.exact)

    def stride(self, access: Access, name: str) -> Var | None:
        slope = access.slope(self.loops[name])
        return None if slope is None or slope.value is not None else access.element.stride(self.loops[name].counter)

    def interleaves(self, access: Access, name: str, copies: Mapping[str, int]) -> bool:
        """Whether others of its kind, or its own unrolled copies, fill the gaps that it leaves along a dimension."""
        loop, element = self.loops[name], replace(access.element, offset=access.offset)
        if not access.slope(loop) or not is_interleaved(element, loop.counter):
            return False
        alike = (a for a in self.accesses if (a.stores, a.site) == (access.stores, access.site))
        return bool(all_channels(element, (replace(a.element, offset=a.offset) for a in alike), loop.counter)) or any(
            copies.get(other) == self.known_extent(other) == access.channels(loop) and access.is_contiguous(inner)
            for other, inner in self.loops.items()
        )

    def known_extent(self, name: str) -> int | None:
        return self.loops[name].extent.value

    @cached_property
    def lanes(self) -> dict[str, int]:
        size = self.machine.vector_bytes
        return {
            name: lanes_along(self.nest, loop, lane_count(self.nest.inside(loop), loop.counter, size), self.machine)
            for name, loop in self.loops.items()
        }

    def is_narrow(self, name: str | None) -> bool:
        """Whether its lanes are too many for `int`s to fit a register."""
        return name in self._narrow

    @cached_property
    def _narrow(self) -> set[str]:
        sizes = {name: fitted(self.machine, self.nest, loop).vector_bytes for name, loop in self.loops.items()}
        return {name for name, size in sizes.items() if self.lanes[name] * INT32.size > size}

    def looks_up(self, access: Access, name: str) -> bool:
        return not access.stores and table_index(access.element, self._varying[name]) is not None

    @cached_property
    def windows(self) -> list[tuple[str, str]]:
        """Each reduction that slides along a concatenation, with that one."""
        return [pair for pair in product(self.folded, self.free) if self._move_alike(*pair)]

    def _move_alike(self, first: str, second: str) -> bool:
        slopes = ((a.slope(self.loops[first]), a.slope(self.loops[second])) for a in self.accesses)
        return any(a is not None and a.terms and a == b for a, b in slopes)

    def load_share(self, unrolled: tuple[tuple[str, int], ...]) -> float:
        """What is left of a spelt-out stencil's loads, once the copies of its rows share them."""
        if unrolled not in self._load_shares:
            loads = [a for a in self.accesses if a.site.in_body and not a.stores and not self.chains]
            places = [(access, access.offset) for access in loads]
            for name, count in unrolled:
                moving = ((a, offset, a.slope(self.loops[name])) for a, offset in places)
                places = [
                    (a, offset + (_UNRELATED if slope is None else slope) * n)
                    for a, offset, slope in moving
                    for n in range(count)
                ]
            apart = {(access.element.base, offset) for access, offset in places}
            self._load_shares[unrolled] = len(apart) / max(len(set(places)), 1) if places else 1
        return self._load_shares[unrolled]

    @cached_property
    def operands(self) -> list[Operand]:
        return packable(self.nest, self.twins)

    def _dimensions(self, value: Expr, site: Site) -> frozenset[str]:
        names = self.loops if site.in_body else map(loop_name, self.nest.outer)
        return frozenset(name for name in names if value.variables & self._varying[name])

    def _offset(self, element: Element, site: Site) -> Poly:
        around = self.free or self.folded
        inner = [loop for name, loop in self.loops.items() if name not in around]
        return usual_offset(element, [whole_range(self.loops[name]) for name in around], [*inner, *site.loops])

    def _record(self, statement: Statement, site: Site, seen: set[tuple[Site, Expr]]) -> None:
        reduction = statement if isinstance(statement, Reduce) else None
        if isinstance(statement, Invoke):
            self.arithmetic.append(Arithmetic(site, frozenset(self.loops), _UNSEEN_CALL, in_lanes=False))
        for root in reduction.operands if reduction else operands(statement):
            for value, fused in _values(root, bool(reduction and reduction.operator.name == "+")):
                if (site, value) not in seen:
                    seen.add((site, value))
                    self._record_value(value, site, fused)
        found = next((a for a in self.accumulations if reduction and a.targets == reduction.targets), None)
        for target in targets(statement):
            if isinstance(target, Element):
                self.accesses.append(
                    Access(site, self._dimensions(target, site), target, self._offset(target, site), True, found)
                )
        if reduction:
            used = frozenset().union(*(self._dimensions(e, site) for e in reduction.targets + reduction.operands))
            steps = [v for s in statements(reduction.operator.update.body) for e in operands(s) for v, _ in _values(e)]
            moves = len(reduction.targets) if isinstance(reduction.operator.update.body[0], If) else 0
            self.arithmetic.append(Arithmetic(site, used, len(steps) + moves, in_lanes=True))
            apart = frozenset(name for name in used if not (found and self.folds(name, found)))
            self.chains.append(Chain(site, apart, reduction, found))

    def _record_value(self, value: Expr, site: Site, fused: bool) -> None:
        dimensions = self._dimensions(value, site)
        match value:
            case Element():
                self.accesses.append(Access(site, dimensions, value, self._offset(value, site), stores=False))
            case Call():
                cost = 2 if _is_instruction(value) else _LIBRARY_CALL
                in_lanes = has_vector_form(value.function, self.exact)
                self.arithmetic.append(Arithmetic(site, dimensions, cost, in_lanes, value))
            case Binary(op=Op.DIVIDE | Op.REMAINDER):
                in_lanes = value.type.kind is Kind.FLOAT or isinstance(value.right, Const)
                self.arithmetic.append(Arithmetic(site, dimensions, _DIVISION, in_lanes, value))
            case _ if not (fused and self.machine.fused_multiply_add and not self.exact):
                self.arithmetic.append(Arithmetic(site, dimensions, 1, in_lanes=True, value=value))


def _is_instruction(call: Call) -> bool:
    return call.arguments[0].type.is_integer or call.function.removesuffix("f") in ("fabs", "fmin", "fmax", "copysign")


def _values(value: Expr, added: bool = False) -> Iterator[tuple[Expr, bool]]:
    """What is computed for it, and whether that is a product, or its sign, which can fuse with a sum.

    Indices cost nothing.
    """
    op = value.op if isinstance(value, Binary | Unary) else None
    fuses = added and op in (Op.MULTIPLY, UnaryOp.NEGATE) and value.type.kind is Kind.FLOAT
    if isinstance(value, Element):
        yield value, False
    elif not isinstance(value, Var | Const) and value.type.kind is not Kind.INDEX:
        yield value, fuses
    for child in value.children:
        if isinstance(child, Expr) and not isinstance(child, RingSlot):
            yield from _values(child, op in (Op.ADD, Op.SUBTRACT) or (fuses and isinstance(child, Unary)))
