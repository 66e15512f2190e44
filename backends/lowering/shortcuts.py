"""Shortcuts for the usual case: unit strides, and the interior, where tests on counters always go the same way."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set

from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.interiors import Core, interior, usual_offset
from mdhcc.polyhedral.lockstep import Shortcut
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import COMPARISONS, FALSE, TRUE, Binary, Expr, Op, Var, all_of, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Block, For

_MOST_CHOICES = 2


def peeled(loop: For, core: Core, middle: Callable[[Poly, Poly], Block], context: Context) -> Block:
    """The iterations before the core and after it run one at a time. `middle` writes the loop between two bounds."""
    naming_start, start = context.named("core", minimum(maximum(loop.start, core.start), loop.stop))
    naming_stop, stop = context.named("core stop", maximum(minimum(loop.stop, core.stop), start))

    def edge(first: Poly, end: Poly) -> For:
        counter = context.counter(str(loop.counter))
        return For(counter, first, end, substitute(loop.body, {loop.counter: index(counter)}))

    return *naming_start, *naming_stop, edge(loop.start, start), *middle(start, stop), edge(stop, loop.stop)


def with_interior(block: Block, around: Sequence[Range]) -> Block:
    """The block, with a shortcut that has no tests on the counters `around` it."""
    condition, inside = interior(block, around)
    return block if inside is block else (Shortcut(condition, inside, _with_plain_loads(block, around)),)


def _with_plain_loads(block: Block, around: Sequence[Range]) -> Block:
    """A load that clamps or wraps along its row becomes a choice of loads, which lanes take under masks.

    A piece may lie outside its array, so this is not for a readable one, which lanes load with no mask.
    """
    pieces: dict[Expr, Expr] = {}
    for element in set(loads(block)) - set(stores(block)):
        if element.array.readable or element.type == POINTER:
            continue
        offset = usual_offset(element, [*around, *map(Range.of, find(block, For))])
        along = [span.variable for span in around if offset.slope(span.variable) == index(element.type.size)]
        if along and (choice := _by_pieces(element, along[-1], _MOST_CHOICES)):
            pieces[element] = choice
    return substitute(block, pieces)


def _by_pieces(element: Element, counter: Var, depth: int) -> Expr | None:
    """None unless so many choices, one inside the other, make it linear in the counter."""
    if element.offset.slope(counter) is not None:
        return element
    innermost = (
        node for node in reversed(find(element.offset, Binary)) if counter in node.variables and node.left.type == INDEX
    )
    node = next((node for node in innermost if node.op in COMPARISONS | {Op.MIN, Op.MAX}), None)
    if node is None or depth == 0 or find(element.offset, Element):
        return None
    test, outcomes = (node, (TRUE, FALSE)) if node.op in COMPARISONS else _as_choice(node)
    then, otherwise = (_by_pieces(substitute(element, {node: outcome}), counter, depth - 1) for outcome in outcomes)
    return then and otherwise and select(test, then, otherwise)


def _as_choice(extreme: Binary) -> tuple[Expr, tuple[Expr, Expr]]:
    test = compare(Op.LESS_EQUAL if extreme.op is Op.MIN else Op.GREATER_EQUAL, extreme.left, extreme.right)
    return test, (extreme.left, extreme.right)


def with_unit_strides(block: Block, vector: Var, changing: Set[Var]) -> Block:
    """The block, with a shortcut for when the run-time strides along the lanes are one."""
    strides = {stride for element in find(block, Element) if (stride := element.stride(vector))} - changing
    if not strides:
        return block
    ones = {stride: index(1) for stride in sorted(strides, key=lambda variable: variable.name)}
    return (Shortcut(all_of(*(compare(Op.EQUAL, stride, 1) for stride in ones)), substitute(block, ones), block),)
