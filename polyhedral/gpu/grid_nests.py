"""A nest in the form that a kernel runs: independent points, each of which gathers partial results and finishes."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import islpy as isl

from mdhcc.polyhedral.accumulations import Accumulation, accumulations, cuttable_nest
from mdhcc.polyhedral.analysis.affine import Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.dependences import bounds
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.operators import arithmetic
from mdhcc.polyhedral.model.dataflow import assigned, live_before, loads, rewrite_statements, stores, targets
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Op, Var, all_of, binary
from mdhcc.polyhedral.model.indices import Poly, alternatives, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Operator, Reduce, Statement, guarded
from mdhcc.polyhedral.nests import Nest, is_box, nest_at


@dataclass(frozen=True)
class Partial:
    registers: tuple[Var, ...]
    operator: Operator

    def joined(self, others: Sequence[Expr]) -> Reduce:
        """Extends it by the partial result of the next part."""
        return Reduce(self.registers, tuple(others), replace(self.operator, update=self.operator.join))


@dataclass(frozen=True)
class GridNest:
    """`for free: if (inside) { setup; for reduced: { body } finish }`. The loops' own bodies mean nothing."""

    free: tuple[For, ...]
    """Their bounds are known before the first."""
    finish: Block
    """Merges the partial results into their targets. It needs no variable of `setup` or `body` but those."""
    inside: Expr = TRUE
    """Tests of the form `a < b`, on indices."""
    setup: Block = ()
    """Only assigns variables."""
    reduced: tuple[For, ...] = ()
    body: Block = ()
    partials: tuple[Partial, ...] = ()
    team: int = 0
    """If its points are the tiles of a group of stages: the work-items that run each one's `finish` together."""

    @property
    def loops(self) -> tuple[For, ...]:
        return self.free + self.reduced

    @property
    def registers(self) -> list[Var]:
        return [register for partial in self.partials for register in partial.registers]

    @property
    def commutes(self) -> bool:
        return all(partial.operator.commutative for partial in self.partials)

    @property
    def start(self) -> Block:
        return tuple(s for each in self.partials for s in map(Assign, each.registers, each.operator.start))

    @property
    def as_block(self) -> Block:
        """The same work in plain loops."""
        point = self.start + self.setup + nested(self.reduced, self.body) + self.finish
        return nested(self.free, guarded(self.inside, point))

    def is_box(self, loop: For) -> bool:
        return is_box(replace(loop, body=()), {each.counter for each in self.loops})

    def fills(self, counters: Set[Var]) -> bool:
        """Whether these counters take all their values together, if only the points `inside` count."""
        free = [loop.counter for loop in self.free]
        with limited():
            space = Iterations(free, Parameters(lambda term: term.variables.isdisjoint(free)))
            box = space.where(all_of(*(test for loop in self.free for test in bounds(loop))))
            inside = box & space.where(self.inside)
            reached = inside.points
            for position in (position for position, counter in enumerate(free) if counter not in counters):
                reached = reached.eliminate(isl.dim_type.set, position, 1)
            return inside.exact and box.points.is_subset(reached)
        return False


def nested(loops: Sequence[For], body: Block) -> Block:
    for loop in reversed(loops):
        body = (replace(loop, body=body),)
    return body


def grid_nests(first: Statement, scop: Scop, names: Names) -> list[GridNest]:
    """Kernels that do the statement's work one after the other. There are none unless it is a loop that can be cut."""
    whole = cuttable_nest(first, scop.twins)
    for depth in range(len(whole.loops) if whole else 0, 0, -1):
        assert whole is not None
        nest = nest_at(whole.loops[0], whole.loops[:depth].__contains__)
        found = [_grid_nest(part, sums, scop, names) for part, sums in _by_reduced_loops(nest, scop)]
        if found and all(found):
            return [each for each in found if each]
    return []


def _by_reduced_loops(nest: Nest, scop: Scop) -> list[tuple[Nest, list[Accumulation]]]:
    """Reductions over different loops, such as the sums of rows and of columns, each get a nest of their own."""
    found = accumulations(nest, scop.twins)
    kinds = list(dict.fromkeys(each.folded for each in found))
    if any(each.scattered for each in found):
        return []
    if len(kinds) <= 1:
        return [(nest, found)]
    if nest.inner or stores(_without(nest.body, found)):
        return []

    def only(kind: frozenset[Var]) -> tuple[Nest, list[Accumulation]]:
        body = _without(nest.body, [each for each in found if each.folded != kind])
        return nest.with_blocks((), body, ()), [each for each in found if each.folded == kind]

    return [*map(only, kinds)]


def _without(block: Block, sums: Sequence[Accumulation]) -> Block:
    dropped = {each.targets for each in sums}
    return rewrite_statements(block, lambda s: () if isinstance(s, Reduce) and s.targets in dropped else s)


def _grid_nest(nest: Nest, sums: Sequence[Accumulation], scop: Scop, names: Names) -> GridNest | None:
    folded = sums[0].folded if sums else frozenset()
    free = tuple(loop for loop in nest.loops if loop.counter not in folded)
    reduced = tuple(loop for loop in nest.loops if loop.counter in folded)
    if nest.inner and reduced != nest.inner:
        return None
    if any(not folded.isdisjoint(loop.start.variables | loop.stop.variables) for loop in free):
        return None
    if reduced and (setup := _setup(nest, sums, scop)) is not None:
        return _boxed(_gathering(GridNest(free, (), setup=setup, reduced=reduced), nest, sums, names))
    return _boxed(GridNest(free, nest.prologue + nested(reduced, nest.body) + nest.epilogue)) if free else None


def _boxed(nest: GridNest) -> GridNest | None:
    """A free loop whose bounds vary runs between their extremes, under a condition.

    A band counts from zero, to be no wider than it must. A triangle of sums stays in place, where tiles share operands.
    """
    shifted: dict[Var, Poly] = {}
    loops: list[For] = []
    tests = []
    for loop in _trimmed(nest.free):
        start, stop = substitute((loop.start, loop.stop), shifted)
        ranges, counters = [*map(Range.of, loops)], {outer.counter for outer in loops}
        if counters & start.variables:
            if nest.reduced and not counters & stop.variables and (first := least(start, ranges)) is not None:
                tests.append(compare(Op.LESS, start - 1, loop.counter))
                start = first
            else:
                shifted[loop.counter], start, stop = start + loop.counter, index(0), stop - start
        stops = [bound for each in alternatives(Op.MIN, stop) if (bound := greatest(each, ranges)) is not None]
        if not stops:
            return None
        if counters & stop.variables:
            tests.append(compare(Op.LESS, loop.counter, stop))
        loops.append(replace(loop, start=start, stop=minimum(*stops), body=()))
    setup, reduced, body, finish = substitute((nest.setup, nest.reduced, nest.body, nest.finish), shifted)
    return GridNest(tuple(loops), finish, all_of(*tests), setup, reduced, body, nest.partials)


def _trimmed(loops: Sequence[For]) -> list[For]:
    """Without the rows in which an inner loop is empty, such as the first of a strict triangle."""
    counters, result = {loop.counter for loop in loops}, []
    extents = [extent for loop in loops for extent in alternatives(Op.MIN, loop.extent)]
    for loop in loops:
        for extent in (extent for extent in extents if extent.variables & counters == {loop.counter}):
            if extent.slope(loop.counter) == index(1):
                loop = replace(loop, start=maximum(loop.start, index(loop.counter) - extent + 1))
            elif extent.slope(loop.counter) == index(-1):
                loop = replace(loop, stop=minimum(loop.stop, extent + loop.counter))
        result.append(loop)
    return result


def _setup(nest: Nest, sums: Sequence[Accumulation], scop: Scop) -> Block | None:
    """What the body needs of the prologue. None unless the prologue as a whole can wait until after the body."""
    rest = _without(nest.body, sums)
    if any(target.variables & assigned(rest) for each in sums for target in each.targets):
        return None
    if scop.clauses.exact and not all(each.operator.exact for each in sums):
        return None
    needed = live_before(nest.body).difference(target for each in sums for target in each.targets)
    unstored = rewrite_statements(nest.prologue, lambda s: () if any(isinstance(t, Element) for t in targets(s)) else s)
    setup, _ = prune(unstored, needed)
    read = loads(setup + rest) + [e for update in find(nest.body, Reduce) for e in find(update.operands, Element)]
    early, late = Effects.of(nest.prologue, scop.twins), Effects.of(rest, scop.twins)
    if any(early.write(element.array) for element in read):
        return None
    return None if any(late.write(e.array) for e in loads(nest.prologue) + stores(nest.prologue)) else setup


def _gathering(shape: GridNest, nest: Nest, sums: Sequence[Accumulation], names: Names) -> GridNest:
    """A target in memory need not exist unless an operand comes for it. Where that is in doubt, a flag tells."""
    counters = {loop.counter for loop in shape.reduced}
    boxes = all(is_box(replace(loop, body=()), counters) for loop in shape.reduced)
    boxes &= all(shape.is_box(loop) or not find(loop.extent, Element) for loop in shape.reduced)
    filled = all_of(*(compare(Op.LESS, loop.start, loop.stop) for loop in shape.reduced))
    own: dict[object, list[Partial]] = {}
    merges: Block = ()
    for each in sums:
        registers = tuple(names.variable("partial", field.type) for field in each.operator.start)
        own[each.targets] = [Partial(registers, each.operator)]
        exists = filled if any(isinstance(target, Element) for target in each.targets) else TRUE
        if any(isinstance(target, Element) for target in each.targets) and not (each.certain and boxes):
            flag = names.variable("touched", INT32)
            own[each.targets].append(Partial((flag,), arithmetic(Op.BIT_OR, INT32, INT32)))
            exists = binary(Op.NOT_EQUAL, flag, Const(INT32, 0))
        merges += guarded(
            exists, (Reduce(each.targets, registers, replace(each.operator, update=each.operator.merge)),)
        )

    def redirected(statement: Statement) -> Statement | Block:
        if not isinstance(statement, Reduce) or statement.targets not in own:
            return statement
        partial, *flags = own[statement.targets]
        gather = Reduce(
            partial.registers, statement.operands, replace(partial.operator, update=partial.operator.gather)
        )
        return (gather, *(flag.joined([Const(INT32, 1)]) for flag in flags))

    return replace(
        shape,
        reduced=tuple(replace(loop, body=()) for loop in shape.reduced),
        body=rewrite_statements(nest.body, redirected),
        partials=tuple(partial for group in own.values() for partial in group),
        finish=nest.prologue + merges + nest.epilogue,
    )
