"""Puts a nest's loops in the order in which its sparse arrays are stored, where the dependences allow it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from mdhcc.polyhedral.analysis.combines import classified
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.operators import is_mixed
from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Const, Var
from mdhcc.polyhedral.model.indices import index, maximum, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER, Kind
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, Reduce, Statement
from mdhcc.polyhedral.nests import Nest, is_box, nest_at
from mdhcc.polyhedral.sparse.linearity import added
from mdhcc.polyhedral.sparse.notation import Notation
from mdhcc.polyhedral.sparse.zeros import is_zero

_MOST_LOOPS = 6
_SWEEP, _COPY, _LIST, _SORT = 8, 4, 2, 1
"""What an order costs: a dense sweep over an array's rows in each iteration, a copy of an operand in another order, a
result that comes as a list of terms, and one that comes in fibres of the wrong dimension."""


def may_reorder(loop: For, exact: bool) -> bool:
    """Whether the iterations of its nest may come in any order, if none of its loops is serial."""
    operators = (update.operator for update in find(loop, Reduce))
    return all(each.reorders(exact) or (is_mixed(each) and not exact) for each in operators)


def free_nest(loop: For, exact: bool) -> Nest | None:
    if loop.combine is Combine.SERIAL or not may_reorder(loop, exact):
        return None
    return nest_at(loop, lambda inner: inner.combine is not Combine.SERIAL)


def in_storage_order(block: Block, end: Site, notation: Notation) -> Block:
    result: Block = ()
    for statement, site in end.along(block):
        changed = _arranged(statement, site, notation) if isinstance(statement, For) else None
        result += changed or (site.rebuilt(statement, lambda inner, at: in_storage_order(inner, at, notation)),)
    return result


def _arranged(loop: For, site: Site, notation: Notation) -> Block | None:
    nest = free_nest(loop, notation.exact)
    if nest is None or len(nest.loops) > _MOST_LOOPS or not notation.entries(loop):
        return None
    if nest.inner and _needs_inner_loops(nest, notation) and (pieces := _distributed(nest, site, notation)):
        return in_storage_order(pieces, site, notation)
    order = _best_order(nest.outer, notation)
    if order == nest.outer:
        return None
    body, counters = nest.outer[-1].body, {each.counter for each in order}
    for each in reversed(order):
        body = (replace(each, body=body),)

    def classify(each: For, at: Site) -> Block:
        return (classified(each, at, None, notation.names) if each.counter in counters else each,)

    return with_loops_rewritten(body, site, classify)


def _needs_inner_loops(nest: Nest, notation: Notation) -> bool:
    """Whether they should mix with the outer ones."""
    outer, inner = ({loop.counter for loop in loops} for loops in (nest.outer, nest.inner))
    scattered = (each for each in notation.operands(nest.body) if notation.tensor(each).order is None)
    if not notation.results(nest.loops[0]) and any(e.variables & outer and e.variables & inner for e in scattered):
        return True
    return set(_best_order(nest.loops, notation)[: len(outer)]) != set(nest.outer)


def _best_order(loops: tuple[For, ...], notation: Notation) -> tuple[For, ...]:
    """Of those that are as good, the nearest to their own."""
    changing, entries = assigned(loops[:1]), notation.entries(loops[0])
    if not all(is_box(loop, changing) for loop in loops):
        return loops
    return min(permutations(loops), key=lambda order: sum(_cost(entry, order, entries, notation) for entry in entries))


def _cost(entry: Element, order: Sequence[For], entries: Sequence[Element], notation: Notation) -> int:
    def depths(of: Element) -> list[int]:
        places = ([n for n, loop in enumerate(order) if loop.counter in each.variables] for each in of.subscripts)
        return [max(own, default=-1) for own in places]

    tensor, own = notation.tensor(entry), depths(entry)
    stored = [own[dimension] for dimension in tensor.order or ()]
    if tensor.is_new:
        rows = sorted(own)[:-1]
        return _LIST * (max(rows, default=-1) >= len(rows)) + _SORT * (stored != sorted(stored))
    others = [depths(other) for other in entries if other != entry and not notation.tensor(other).is_new]
    is_inside = any(0 <= depth < min(own) for other in others for depth in other)
    is_led = any(min(own) in other and min(other) < min(own) for other in others)
    return _SWEEP * (len(own) > 1 and is_inside and not is_led) + _COPY * (stored != sorted(stored))


def _distributed(nest: Nest, site: Site, notation: Notation) -> Block | None:
    """The prologue, the inner loops and the epilogue, each in a perfect nest."""
    nest = _summing_in_place(nest, notation) or nest
    prologue, inner, epilogue = nest.prologue, nest.inner[:1], nest.epilogue
    crossing = assigned(prologue) & live_before(inner + epilogue) | assigned(inner) & live_before(epilogue)
    extents = [loop.extent for loop in nest.outer]
    if crossing and (
        not all(extent.variables <= site.parameters and not find(extent, Element) for extent in extents)
        or not crossing.isdisjoint(site.inside(nest.outer[0]).live)
        or (len(extents) > 1 and notation.entries(epilogue))
        or any(each.type.kind in (Kind.INDEX, Kind.TRUTH, Kind.POINTER) for each in crossing)
    ):
        return None
    copies = {variable: _expanded(variable, nest.outer, notation) for variable in sorted(crossing, key=str)}

    def within_outer(block: Block) -> Block:
        for loop in reversed(nest.outer) if block else ():
            block = (replace(loop, body=block),)
        return substitute(block, copies)

    block = notation.copy(within_outer(prologue)) + within_outer(inner) + notation.copy(within_outer(epilogue))
    for copy in copies.values():
        assert isinstance(copy.base, Var)
        size = math.prod((maximum(extent, 0) for extent in extents), start=index(copy.type.size))
        block = (Local(copy.array, copy.base, size, block),)
    return block


def _expanded(variable: Var, loops: Sequence[For], notation: Notation) -> Element:
    """Its place in an array with an element for each iteration."""
    base, offset = notation.names.variable(str(variable), POINTER), index(0)
    subscripts = tuple(index(loop.counter) - loop.start for loop in loops)
    for loop, subscript in zip(loops, subscripts, strict=True):
        offset = offset * loop.extent + subscript
    array = Array(base.name, Storage.LOCAL, spelling=str(variable))
    return Element(variable.type, array, base, offset * variable.type.size, subscripts)


def _summing_in_place(nest: Nest, notation: Notation) -> Nest | None:
    """`s = 0; for (k) s += e; y[i] = s;` becomes `y[i] = 0; for (k) y[i] += e;`, which needs no array for `s`."""
    match nest.prologue, nest.epilogue:
        case (Assign(target=Var() as total, value=Const() as start) as first,), (Assign() | Reduce() as last,):
            target = last.target if isinstance(last, Assign) else last.targets[0]
        case _:
            return None
    counters = {loop.counter for loop in nest.outer}
    if not isinstance(target, Element) or target.type != total.type or find(target.children, Element):
        return None
    if not counters <= target.variables or any(outer.combine is not Combine.CONCATENATE for outer in nest.outer):
        return None
    if any(may_overlap(target.array, each.array, notation.twins) for each in elements(nest.inner[:1])):
        return None
    prologue: tuple[Statement, ...]
    if isinstance(last, Assign) and last.value == total and not notation.entries(target):
        prologue = (replace(first, target=target),)
    elif added(last) == total and is_zero(start) and _only_adds_to(total, nest.body):
        prologue = ()
    else:
        return None
    return nest.with_blocks(prologue, substitute(nest.body, {total: target}), ())


def _only_adds_to(total: Var, block: Block) -> bool:
    updates = [update for update in find(block, Reduce) if total in update.targets]
    return all(added(update) is not None for update in updates) and len(updates) == find(block, Var).count(total)
