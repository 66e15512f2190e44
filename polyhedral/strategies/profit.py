"""Whether a nest that the user has not marked gains from generated code, and from what size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest, surrounded
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, inner_statements, operands, targets
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Const, Expr, Op, Var, all_of, binary, division_may_trap
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import FLOAT64, INDEX, INT64
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, If, Reduce, Repeat, Require, Statement
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.restructuring.commands import Step


@dataclass(frozen=True)
class _Threshold:
    """From where a way to gain wins back what it costs to begin, with a margin."""

    operations: int
    row: int = 0
    """The iterations of the innermost loop. Short rows may never gain, however many there are."""
    rows: int = 4
    """Those of the loops around it. With fewer, the nest is no more than a single loop."""


_FOR_REGISTERS, _FOR_THREADS = _Threshold(1 << 15), _Threshold(1 << 18)
_FOR_COMMAND = {
    "block": _Threshold(1 << 22),
    "stagger": _Threshold(1 << 20, row=64),
    "diamond": _Threshold(1 << 22, row=256),
    "wavefront": _Threshold(1 << 22, row=256),
}
"""For all the loops around a statement. The first that a nest has got decides."""
_TYPICAL_TRIPS, _UNKNOWN_TRIPS = 256, 4
"""Of a loop whose bounds are parameters, and of one whose bounds are data."""
_NEGLIGIBLE = 1 / 8
_LEAST_VECTOR = 8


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

    def innermost(self, count: int) -> _Load:
        first = max(len(self.loops) - count, 0)
        return replace(self, loops=self.loops[first:], extents=self.extents[first:])

    def work(self, unknown: float) -> float:
        return self.operations * math.prod(unknown if e.value is None else max(e.value, 1) for e in self.extents)


class Prospect:
    """An analysed region, which is judged by its heaviest statements. Raises `UnprofitableError`."""

    def __init__(self, scop: Scop) -> None:
        self._scop = scop
        self._heavy = _heavy_loads(scop.body)
        if all(load.work(math.inf) < _FOR_REGISTERS.operations for load in self._heavy):
            raise self._refusal("it does too little work, as far as its bounds tell beforehand")
        if all(map(_only_moves, self._heavy)):
            raise self._refusal("it only fills or copies, at the speed of memory")
        if any(load.is_banded and len(load.loops) < 3 for load in self._heavy):
            raise self._refusal("the host splits a loop at a condition on its counter, which is faster than a mask")
        if any(map(_sums_narrow_integers, self._heavy)):
            raise self._refusal("the host has instructions that sum narrow integers without widening each")

    def size_test(self, restructured: Scop, steps: Sequence[Step]) -> Scop:
        """A region with no body, whose guard holds at the sizes that gain."""
        if any(step.command == "scatter" and step.applied for step in steps):
            raise self._refusal("threads for its scattered updates would store to elements that it leaves alone")
        part, threshold = self._gain(restructured, steps)
        *outer, row = part.extents
        iterations = -(-threshold.operations // part.operations)
        condition = all_of(
            _product_reaches(part.extents, iterations),
            _product_reaches(outer, threshold.rows),
            _product_reaches([row], threshold.row) if threshold.row else TRUE,
        )
        if condition == FALSE:
            raise self._refusal("it does too little work at a time")
        loops = ", ".join(loop_name(loop) if isinstance(loop, For) else "while" for loop in part.loops)
        rows = f"{threshold.rows} rows" + f" of {threshold.row}" * bool(threshold.row)
        claim = f"the loops {loops} have at least {iterations} iterations, and {rows}"
        return _testing(self._scop, Require(condition, "size", claim))

    def _gain(self, restructured: Scop, steps: Sequence[Step]) -> tuple[_Load, _Threshold]:
        """The loops whose size decides. Blocking has a price even where the loops are free as they stand."""
        heaviest = _heaviest(self._heavy)
        places = {loop.origin for loop in heaviest.loops}
        commands = {step.command for step in steps if step.applied and step.loop.origin in places}
        command = next((name for name in _FOR_COMMAND if name in commands), None)
        if command != "block" and (found := self._gain_of_free(self._heavy)):
            return found
        if command:
            return heaviest, _FOR_COMMAND[command]
        if commands and (found := self._gain_of_free(_heavy_loads(restructured.body))):
            return heaviest.innermost(len(found[0].loops)), _FOR_THREADS  # pieces have no extents beforehand
        raise self._refusal("most of its work is in loops that run in order, or in a single parallel one")

    def _gain_of_free(self, loads: Sequence[_Load]) -> tuple[_Load, _Threshold] | None:
        parts = [self._free_part(load) for load in loads]
        if any(len(part.loops) < 2 for part in parts):
            return None
        part = _heaviest(parts)
        return part, _FOR_REGISTERS if _reuses(part) or self._waits_for_sums(part) else _FOR_THREADS

    def _waits_for_sums(self, load: _Load) -> bool:
        """Whether the host has to add one term at a time, where generated code runs several sums side by side."""
        last, sums = load.loops[-1], find(load.statements, Reduce)
        is_chain = isinstance(last, For) and last.combine is Combine.REDUCE
        return self._scop.clauses.exact and is_chain and not all(each.operator.exact for each in sums)

    def _free_part(self, load: _Load) -> _Load:
        """Its loops from the first that starts a nest whose iterations may run side by side."""
        for position, loop in enumerate(load.loops):
            nest = cuttable_nest(loop, self._scop.twins)
            if nest and self._has_free_loop(nest):
                return load.innermost(len(load.loops) - position)
        return load.innermost(0)

    def _has_free_loop(self, nest: Nest) -> bool:
        sums = accumulations(nest, self._scop.twins) if self._scop.clauses.exact else []
        in_order = {counter for each in sums if not each.operator.exact for counter in each.folded}
        return any(loop.counter not in in_order for loop in nest.loops)

    def _refusal(self, why: str) -> UnprofitableError:
        return UnprofitableError(self._scop.location, why)


def _heaviest(loads: Sequence[_Load]) -> _Load:
    return max(loads, key=lambda load: load.work(_TYPICAL_TRIPS))


def _heavy_loads(body: Block) -> list[_Load]:
    loads = _loads(body)
    return [each for each in loads if each.work(_TYPICAL_TRIPS) >= _NEGLIGIBLE * _heaviest(loads).work(_TYPICAL_TRIPS)]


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


def _sums_narrow_integers(load: _Load) -> bool:
    """Along rows that fill a vector, as a sum of absolute differences does."""
    last, length = load.loops[-1], load.extents[-1].value
    if not isinstance(last, For) or last.combine is not Combine.REDUCE or (length or math.inf) < _LEAST_VECTOR:
        return False
    sums = [target.type for each in find(load.statements, Reduce) for target in each.targets]
    moving = [each for each in find(load.statements, Element) if last.counter in each.variables]
    is_narrow = all(each.type.size <= 2 and each.offset.slope(last.counter) == index(each.type.size) for each in moving)
    return bool(moving) and is_narrow and all(each.is_integer for each in sums)


def _reuses(load: _Load) -> bool:
    """Whether three loops or more load the same elements again, as a matrix product's do."""
    counters = {loop.counter for loop in load.loops if isinstance(loop, For)}
    elements = [node for s in load.statements for node in find(tuple(operands(s)), Element)]
    return len(counters) > 2 and bool(elements) and not any(counters <= element.variables for element in elements)


def _product_reaches(extents: Sequence[Poly], least: int) -> Expr:
    """In floating point, which does not overflow."""
    known = math.prod(max(extent.value, 1) for extent in extents if extent.value is not None)
    factors = [convert(convert(extent, INT64), FLOAT64) for extent in extents if extent.value is None]
    if not factors:
        return TRUE if known >= least else FALSE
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
