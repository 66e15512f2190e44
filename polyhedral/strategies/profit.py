"""Whether a nest that the user has not marked gains from generated code, and from what size."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest, surrounded
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, inner_statements, operands, targets
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, Var, all_of, binary, division_may_trap
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import FLOAT64, INDEX, INT64, TRUTH
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, If, Reduce, Repeat, Require, SharedLoop, Statement
from mdhcc.polyhedral.nests import Nest, loop_name

_FOR_THREADS, _FOR_REGISTER_TILES, _FOR_RESTRUCTURING = 1 << 18, 1 << 15, 1 << 22
"""The operations from which each of these wins back what it costs to begin, with a margin."""
_LEAST_ROW = 256
"""Tiles in time and wavefronts gain nothing on shorter ones, however many there are."""
_TYPICAL_TRIPS, _UNKNOWN_TRIPS = 256, 4
"""Of a loop whose bounds are parameters, and of one whose bounds are data."""
_NEGLIGIBLE = 1 / 8


class UnprofitableError(UnmodelledError):
    """The host compiler's code for the nest is as good."""


@dataclass(frozen=True)
class _Load:
    """The statements that stand in the same loops."""

    loops: tuple[For | Repeat, ...]
    extents: tuple[Poly, ...]
    """The most iterations of each loop, in terms of the region's parameters."""
    statements: Block
    is_banded: bool
    """Some stand under a condition on the innermost counter."""

    @property
    def operations(self) -> int:
        """In one iteration: accesses to memory, and arithmetic other than on indices."""
        values = (node for s in self.statements for node in find((*targets(s), *operands(s)), Expr))
        return max(sum(node.type != INDEX and bool(node.children) for node in values), 1)

    def work(self, unknown: float) -> float:
        return self.operations * math.prod(unknown if e.value is None else max(e.value, 1) for e in self.extents)


class Prospect:
    """An analysed region, which is judged by its heaviest statements. Raises `UnprofitableError`."""

    def __init__(self, scop: Scop) -> None:
        self._scop = scop
        loads = _loads(scop.body)
        most = max((load.work(_TYPICAL_TRIPS) for load in loads), default=0)
        self._heavy = [load for load in loads if load.work(_TYPICAL_TRIPS) >= _NEGLIGIBLE * most]
        if all(load.work(math.inf) < _FOR_REGISTER_TILES for load in self._heavy):
            raise self._refusal("it does too little work, as far as its bounds tell beforehand")
        if all(map(_only_moves, self._heavy)):
            raise self._refusal("it only fills or copies, at the speed of memory")
        if any(load.is_banded and len(load.loops) < 3 for load in self._heavy):
            raise self._refusal("the host splits a loop at a condition on its counter, which is faster than a mask")

    def size_test(self, restructured: Scop) -> Scop:
        """A region with no body, whose guard holds at the sizes that gain."""
        parts = [self._free_part(load) for load in self._heavy]
        if all(len(part.loops) > 1 for part in parts):
            part = max(parts, key=lambda part: part.work(_TYPICAL_TRIPS))
            least = _FOR_REGISTER_TILES if _reuses(part) else _FOR_THREADS
            has_long_rows: Expr = all_of()
        elif find(restructured.body, SharedLoop):
            part, least = max(self._heavy, key=lambda load: load.work(_TYPICAL_TRIPS)), _FOR_RESTRUCTURING
            has_long_rows = compare(Op.GREATER_EQUAL, part.extents[-1], _LEAST_ROW)
        else:
            raise self._refusal("most of its work is in loops that run in order, or in a single parallel one")
        if part.work(math.inf) < least or has_long_rows == Const(TRUTH, False):
            raise self._refusal("it does too little work at a time")
        iterations = -(-least // part.operations)
        loops = ", ".join(loop_name(loop) if isinstance(loop, For) else "while" for loop in part.loops)
        condition = all_of(has_long_rows, _product_reaches(part.extents, iterations))
        return _testing(
            self._scop, Require(condition, "size", f"the loops {loops} have {iterations} iterations or more in all")
        )

    def _free_part(self, load: _Load) -> _Load:
        """Its loops from the first that starts a nest whose iterations may run side by side."""
        for position, loop in enumerate(load.loops):
            nest = cuttable_nest(loop, self._scop.twins)
            if nest and self._has_free_loop(nest):
                return replace(load, loops=load.loops[position:], extents=load.extents[position:])
        return replace(load, loops=(), extents=())

    def _has_free_loop(self, nest: Nest) -> bool:
        sums = accumulations(nest, self._scop.twins) if self._scop.clauses.exact else []
        in_order = {counter for each in sums if not each.operator.exact for counter in each.folded}
        return any(loop.counter not in in_order for loop in nest.loops)

    def _refusal(self, why: str) -> UnprofitableError:
        return UnprofitableError(self._scop.location, why)


def _loads(body: Block) -> list[_Load]:
    changing = assigned(body)
    found: dict[tuple[For | Repeat, ...], _Load] = {}
    for statement, around in surrounded(body):
        loops = tuple(each for each in around if isinstance(each, For | Repeat))
        if not loops or inner_statements(statement):
            continue
        if loops not in found:
            extents = tuple(_extent(loop, loops[:position], changing) for position, loop in enumerate(loops))
            found[loops] = _Load(loops, extents, (), is_banded=False)
        load = found[loops]
        is_banded = load.is_banded or any(_splits(each, loops[-1]) for each in around)
        found[loops] = replace(load, statements=(*load.statements, statement), is_banded=is_banded)
    return [*found.values()]


def _splits(statement: Statement, loop: For | Repeat) -> bool:
    if not isinstance(statement, If) or not isinstance(loop, For):
        return False
    return loop.counter in statement.condition.variables and not find(statement.condition, Element)


def _extent(loop: For | Repeat, around: Block, changing: set[Var]) -> Poly:
    if isinstance(loop, For) and not breaks_out(loop.body):
        extent = greatest(loop.extent, [Range.of(outer) for outer in around if isinstance(outer, For)])
        if extent is not None and not extent.variables & changing and not find(extent, Element):
            return extent
    return index(_UNKNOWN_TRIPS)


def _only_moves(load: _Load) -> bool:
    """Of all that computes nothing, only the transposition of a rectangle gains."""
    last = load.loops[-1]
    values = [value for s in load.statements for value in (*targets(s), *operands(s)) if value.type != INDEX]
    computes = find(load.statements, Reduce) or not all(isinstance(value, Element | Var | Const) for value in values)
    if computes or not isinstance(last, For):
        return False
    elements = (value for value in values if isinstance(value, Element))
    is_along_rows = all(each.offset.slope(last.counter) in (index(0), index(each.type.size)) for each in elements)
    return is_along_rows or last.extent != load.extents[-1]


def _reuses(load: _Load) -> bool:
    """Whether three loops or more load the same elements again, as a matrix product's do."""
    counters = {loop.counter for loop in load.loops if isinstance(loop, For)}
    elements = [node for s in load.statements for node in find(tuple(operands(s)), Element)]
    return len(counters) > 2 and bool(elements) and not any(counters <= element.variables for element in elements)


def _product_reaches(extents: tuple[Poly, ...], least: int) -> Expr:
    """In floating point, which does not overflow."""
    known = math.prod(max(extent.value, 1) for extent in extents if extent.value is not None)
    factors = [convert(convert(extent, INT64), FLOAT64) for extent in extents if extent.value is None]
    if not factors:
        return all_of()
    product = reduce(lambda left, right: binary(Op.MULTIPLY, left, right), factors)
    return binary(Op.GREATER_EQUAL, product, Const(FLOAT64, least / known))


def _testing(scop: Scop, test: Require) -> Scop:
    """Of the guard, it keeps what computes the sizes. A load may be safe only after the tests that precede it."""
    for tested in range(len(scop.guard) + 1):
        rest = tuple(statement for statement in scop.guard[tested:] if not isinstance(statement, Require))
        if not any(
            isinstance(node, Element) or division_may_trap(node) for node in walk(prune((*rest, test), set())[0])
        ):
            break
    guard, used = prune((*scop.guard[:tested], *rest, test), frozenset())
    inputs = tuple(capture for capture in scop.inputs if capture.variable in used)
    return replace(scop, inputs=inputs, guard=guard, body=(), outputs=(), facts=())
