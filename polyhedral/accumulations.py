"""What each loop of a nest is to each of its reductions, which decides how the loop may be cut and moved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from mdhcc.polyhedral.model.dataflow import (
    assigned,
    breaks_out,
    inner_statements,
    live_before,
    loads,
    statements,
    stores,
)
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element, Twins, may_meet, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Block, Combine, For, Invoke, Local, Operator, Place, Reduce, Statement
from mdhcc.polyhedral.nests import Nest, nest_at


@dataclass(frozen=True)
class Accumulation:
    """The `Reduce` statements of a nest that share their targets. Any loop not named here gives each its own."""

    targets: tuple[Place, ...]
    operator: Operator
    folded: frozenset[Var]
    """The counters of the loops whose iterations all meet in the same targets."""
    scattered: frozenset[Var]
    """The counters of those whose iterations meet in some other pattern."""
    once: bool
    """An iteration of the nest brings at most one operand, so lock-step keeps the operands' order."""
    certain: bool
    """Every iteration brings one, so the targets exist."""
    in_body: bool
    """Some stand in the body, and not only in the prologue or the epilogue."""


def surrounded(block: Block, around: Block = ()) -> Iterator[tuple[Statement, Block]]:
    """Every statement, with the statements around it, outermost first."""
    for statement in block:
        yield statement, around
        yield from surrounded(inner_statements(statement), (*around, statement))


def accumulations(nest: Nest, twins: Twins) -> list[Accumulation]:
    """Those that some loop of the nest carries."""
    places: dict[tuple[Place, ...], list[tuple[Reduce, Block]]] = {}
    for statement, around in surrounded(nest.loops[:1]):
        if isinstance(statement, Reduce):
            places.setdefault(statement.targets, []).append((statement, around))
    found = (_accumulation(nest, updates, twins) for updates in places.values())
    return [accumulation for accumulation in found if accumulation.folded or accumulation.scattered]


def cuttable_nest(first: Statement, twins: Twins) -> Nest | None:
    """The nest that starts here, and ends before the first loop whose iterations may not be cut apart."""
    if not isinstance(first, For) or first.combine is Combine.SERIAL or breaks_out(first.body):
        return None
    nest = nest_at(first, lambda loop: loop.combine is not Combine.SERIAL)
    while scattered := {counter for each in accumulations(nest, twins) for counter in each.scattered}:
        kept = list(takewhile(lambda loop: loop.counter not in scattered, nest.loops))
        if not kept:
            return None
        nest = nest_at(first, kept.__contains__)
    return nest


def _accumulation(nest: Nest, updates: list[tuple[Reduce, Block]], twins: Twins) -> Accumulation:
    update, around = updates[0]
    enclosing = [loop for loop in nest.loops if any(loop in outer for _, outer in updates)]
    while enclosing and enclosing[0].combine is Combine.CONCATENATE:
        enclosing.pop(0)
    direct = all(statement in nest.loops for statement in around)
    uniform = all(other.operator == update.operator for other, _ in updates)
    folded, scattered = set(), set()
    for loop in enclosing:
        if all(_is_private(target, loop) for target in update.targets):
            continue
        if uniform and all(_folds(target, loop, direct, twins) for target in update.targets):
            folded.add(loop.counter)
        elif not all(_separates(target, loop, enclosing[0], twins) for target in update.targets):
            scattered.add(loop.counter)
    repeated = any(isinstance(statement, For) and statement not in nest.loops for statement in around)
    once = len(updates) == 1 and not repeated
    in_body = any(nest.loops[-1] in outer for _, outer in updates)
    return Accumulation(update.targets, update.operator, frozenset(folded), frozenset(scattered), once, direct, in_body)


def kept_apart(nest: Nest, accumulation: Accumulation) -> tuple[For, ...]:
    """The loops around the reduction whose iterations each have their own targets."""
    return tuple(
        loop for loop in (nest.loops if accumulation.in_body else nest.outer) if loop.counter not in accumulation.folded
    )


def splits(nest: Nest, loop: For, found: Sequence[Accumulation], twins: Twins) -> bool:
    """Whether blocks of this reduction loop can gather partial results apart, in tables of a size known beforehand."""
    counters = {each.counter for each in nest.loops}
    changing = assigned(nest.prologue + nest.body + nest.epilogue)
    if not nest.permutes:
        return False
    if loop in nest.inner and (stores(nest.prologue) or _reads_results(nest, twins) or _has_effects(nest.prologue)):
        return False
    for accumulation in found:
        if accumulation.scattered:
            return False
        if loop.counter in accumulation.folded:
            bounds = [bound for each in nest.loops for bound in (each.start, each.stop)]
            elements = [target for target in accumulation.targets if isinstance(target, Element)]
            fields = (start.type for start in accumulation.operator.start)
            if any(e.variables & changing or not (accumulation.certain or e.array.readable) for e in elements):
                return False
            if any(field.kind in (Kind.TRUTH, Kind.INDEX) for field in fields):
                return False
            if kept_apart(nest, accumulation) and any(bound.variables & counters for bound in bounds):
                return False
    return True


def _reads_results(nest: Nest, twins: Twins) -> bool:
    """Whether the prologue, run again after the body, could load something else."""
    return any(may_overlap(a.array, b.array, twins) for a in loads(nest.prologue) for b in stores(nest.body))


def _has_effects(block: Block) -> bool:
    return any(isinstance(statement, Invoke | Reduce) for statement in statements(block))


def _is_private(target: Place, loop: For) -> bool:
    if isinstance(target, Var):
        return target not in live_before(loop.body)
    return any(isinstance(local, Local) and local.array == target.array for local in statements(loop.body))


def _folds(target: Place, loop: For, unconditional: bool, twins: Twins) -> bool:
    updates = sum(s.targets.count(target) for s in statements(loop.body) if isinstance(s, Reduce))
    if isinstance(target, Var):
        is_unseen = loop.combine is not Combine.SERIAL or find(loop.body, Var).count(target) == updates
        return is_unseen and target in live_before(loop.body)
    if target.variables & assigned((loop,)) & {loop.counter, *_data(loop)} or _rivals(target, stores(loop.body), twins):
        return False
    if unconditional and loop.combine is Combine.REDUCE:
        return True
    touches = [e for e in loads(loop.body) + stores(loop.body) if may_overlap(e.array, target.array, twins)]
    return len(touches) == 2 * updates


def _data(loop: For) -> set[Var]:
    return assigned(loop.body) - {inner.counter for inner in statements(loop.body) if isinstance(inner, For)}


def _separates(target: Place, loop: For, outermost: For, twins: Twins) -> bool:
    if isinstance(target, Var) or _rivals(target, stores(outermost.body), twins):
        return False
    others = assigned((outermost,)) - {loop.counter}
    slopes = (subscript.slope(loop.counter) for subscript in target.subscripts if not subscript.variables & others)
    return any(slope is not None and slope.value for slope in slopes)


def _rivals(target: Element, stored: list[Element], twins: Twins) -> bool:
    """Whether another store may hit the target in some iteration."""
    return any(e != target and may_meet(target, e, twins) for e in stored)
