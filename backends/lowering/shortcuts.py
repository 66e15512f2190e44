"""Shortcuts for the usual case: unit strides, and the interior, where tests on counters always go the same way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.lockstep import Shortcut
from mdhcc.polyhedral.model.dataflow import assigned, operands
from mdhcc.polyhedral.model.expressions import COMPARISONS, Binary, Const, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, folded, index, substitute
from mdhcc.polyhedral.model.intervals import Range, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Block, For, If, guarded

_LARGE = 1000


def with_interior(block: Block, around: Sequence[Range]) -> Block:
    """The block, with a shortcut that has no tests on the counters `around` it."""
    counters, changing = {span.variable for span in around}, assigned(block)
    outcomes: dict[Expr, Expr] = {}
    conditions = []
    for choice, loops in _choices(block):
        gap = index(choice.left) - choice.right
        used = gap.variables & counters
        inner = [Range.of(loop) for loop in loops]
        if not used or find(gap, Element) or any(gap.slope(counter) is None for counter in used):
            continue
        typical = _at_the_middle(gap, [*around, *inner], block)
        if typical is None:
            continue
        sign = 1 if typical >= 0 else -1
        margin = least(gap * sign, inner)
        if margin is None or margin.variables & changing or any(margin.slope(counter) is None for counter in used):
            continue
        outcomes[choice] = _outcome(choice, sign)
        ties_agree = choice.op in (Op.MIN, Op.MAX) or _outcome(choice, 0) == outcomes[choice]
        conditions.append(compare(Op.GREATER_EQUAL, margin, 0 if ties_agree else 1))
    if not outcomes:
        return block
    return (Shortcut(all_of(*conditions), rewrite(block, lambda node: _decided(outcomes.get(node, node))), block),)


def with_unit_strides(block: Block, vector: Var, changing: Set[Var]) -> Block:
    """The block, with a shortcut for when the run-time strides along the lanes are one."""
    strides = {stride for element in find(block, Element) if (stride := element.stride(vector))} - changing
    if not strides:
        return block
    ones = {stride: index(1) for stride in sorted(strides, key=lambda variable: variable.name)}
    return (Shortcut(all_of(*(compare(Op.EQUAL, stride, 1) for stride in ones)), substitute(block, ones), block),)


def _choices(block: Block) -> Iterator[tuple[Binary, list[For]]]:
    for statement, around in surrounded(block):
        if not isinstance(statement, For):
            for node in find(tuple(operands(statement)), Binary):
                if node.left.type == INDEX and (node.op in COMPARISONS or node.op in (Op.MIN, Op.MAX)):
                    yield node, [loop for loop in around if isinstance(loop, For)]


def _at_the_middle(value: Poly, ranges: Sequence[Range], block: Block) -> int | None:
    """A parameter that shifts a subscript or bounds a loop of the block is taken to be small, and any other large."""
    for span in reversed(ranges):
        value = substitute(value, {span.variable: (span.first + span.last) // 2})
    indices = [subscript for element in find(block, Element) for subscript in element.subscripts]
    indices += [loop.extent for loop in find(block, For)]
    small = {atom for each in indices for atom in each.children}
    return substitute(value, {v: index(1 if v in small else _LARGE) for v in value.variables if v.type == INDEX}).value


def _outcome(choice: Binary, sign: int) -> Expr:
    """Where its left side minus its right has that sign."""
    if choice.op in COMPARISONS:
        return compare(choice.op, sign, 0)
    return choice.left if (sign > 0) == (choice.op is Op.MAX) else choice.right


def _decided(node: object) -> object:
    if isinstance(node, If) and isinstance(node.condition, Const):
        return guarded(node.condition, node.then, node.otherwise)
    return folded(node)
