"""Loops over an array's entries in the order of its storage, which stand in for a nest's loops over its subscripts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Block, For, If, guarded
from mdhcc.polyhedral.model.tensors import Kind, Level, Tensor
from mdhcc.polyhedral.sparse.levels import Position, at_most, children, coordinate, is_occupied, named
from mdhcc.polyhedral.sparse.notation import Notation

Coordinates = Mapping[Level, Poly]


@dataclass(frozen=True)
class Traversal:
    tensor: Tensor
    loops: Sequence[For]
    """The loop of each dimension."""
    around: Sequence[For]
    body: Callable[[Poly], Block]
    """For the entry at a position, in terms of the loops' counters."""
    notation: Notation

    def block(self) -> Block:
        """Its loops are serial."""
        return self._from(0, index(0), {})

    def _from(self, depth: int, parent: Poly, known: Coordinates, is_whole: bool | None = None) -> Block:
        """Whether a block `is_whole`, and so needs no test of the loops' bounds, is settled before its loops."""
        levels = self.tensor.levels
        if depth == len(levels):
            body = guarded(TRUE if is_whole else self._in_bounds(), self.body(parent))
            return substitute(body, self._counters(known))
        if is_whole is None and all(each.kind is Kind.DENSE and each.axis.is_within for each in levels[depth:]):
            whole, edge = (self._from(depth, parent, known, each) for each in (True, False))
            return guarded(self._holds_block(levels[depth:], known), whole, self.notation.copy(edge))
        level = levels[depth]

        def rest(at: Poly, value: Poly) -> Block:
            return self._from(depth + 1, at, {**known, level: value}, is_whole)

        match level.kind:
            case Kind.SINGLETON:
                return rest(parent, coordinate(level, parent))
            case Kind.OFFSET:
                return rest(parent, known[levels[depth - 1]] + coordinate(level, known[levels[0]]))
            case Kind.DENSE | Kind.RANGE:
                counter, (start, stop) = self._counter(level), self._extent(depth, parent)
                body = rest(parent * self.tensor.size(level) + counter, index(counter))
            case _:
                counter, (start, stop) = self._counter(level), children(self.tensor, level, Position(parent))
                body = rest(index(counter), coordinate(level, index(counter)))
                body = (If(is_occupied(level, index(counter)), body),) if level.kind is Kind.HASHED else body
        naming, (start, stop) = named((start, stop), self.notation.names)
        return (
            *naming,
            For(counter, start, stop, body, origin=self.loops[level.axis.dimension or 0].origin),
        )

    def _counter(self, level: Level) -> Var:
        axis = level.axis
        if axis.dimension is None:
            return self.notation.names.variable(f"{self.tensor.name}_slot", INDEX)
        suffix = "_block" * (axis.block > 1 and not axis.is_within)
        return self.notation.names.variable(f"{self.loops[axis.dimension].counter}{suffix}", INDEX)

    def _extent(self, depth: int, parent: Poly) -> tuple[Poly, Poly]:
        """The coordinates of a dense level, or those of a range that meet the diagonal."""
        level = self.tensor.levels[depth]
        stop = self.tensor.size(level if level.axis.dimension is None else Level(level.kind, level.axis))
        if level.kind is Kind.DENSE:
            return index(0), stop
        other = self.tensor.levels[depth + 1]
        offset = coordinate(other, parent)
        return maximum(-offset, 0), minimum(stop, self.tensor.size(other) - offset)

    def _counters(self, known: Coordinates) -> dict[Var, Poly]:
        values = {loop.counter: index(0) for loop in self.loops}
        for level, value in known.items():
            if level.axis.dimension is not None:
                values[self.loops[level.axis.dimension].counter] += value * level.axis.weight
        return values

    def _in_bounds(self) -> Expr:
        """No coordinate is negative, and only a block, or an open dimension, reaches past the shape."""
        tests = []
        for dimension, loop in enumerate(self.loops):
            level = next(each for each in self.tensor.levels if each.axis.dimension == dimension)
            extent, block = self.tensor.shape[dimension], level.axis.block
            is_stored = dimension in self.tensor.open and level.kind not in (Kind.DENSE, Kind.RANGE, Kind.OFFSET)
            may_exceed = is_stored or (block > 1 and (extent % block).value != 0)
            if at_most(loop.start, index(0), self.around) != TRUE:
                tests.append(compare(Op.GREATER_EQUAL, loop.counter, loop.start))
            if may_exceed or loop.stop != extent:
                tests.append(compare(Op.LESS, loop.counter, minimum(loop.stop, extent)))
        return all_of(*tests)

    def _holds_block(self, levels: Sequence[Level], known: Coordinates) -> Expr:
        """Where one loop's bounds depend on another, its corners do not speak for a block."""
        counters = {loop.counter for loop in self.loops}
        if any(counters & (loop.start.variables | loop.stop.variables) for loop in self.loops):
            return compare(Op.LESS, 1, 0)
        corners = ({level: index((level.axis.block - 1) * is_last) for level in levels} for is_last in (False, True))
        return all_of(*(substitute(self._in_bounds(), self._counters({**known, **each})) for each in corners))
