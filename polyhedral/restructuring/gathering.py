"""A convolution that scatters, as a transposed one or a backward pass does, becomes one that gathers.

    for (k) for (y) out[y + k] += w[k] * x[y];

becomes

    for (y) for (k) if (0 <= y - k && y - k < n) out[y] += w[k] * x[y - k];
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.analysis.nesting import passing
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import TRUE, Binary, Expr, Op, all_of, operands_of
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element, Twins, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, If, Reduce
from mdhcc.polyhedral.nests import is_box, nest_at

_Pair = tuple[For, For]
"""Loops that move one subscript of the target: a position, and a window."""


def as_gather(first: For, twins: Twins) -> For | None:
    """The same terms, in another order. Each of its targets gets at least one, unless a loop of the nest is empty."""
    nest = nest_at(first)
    match nest.body:
        case (If(then=(Reduce() as update,), otherwise=()) as branch,):
            condition = branch.condition
        case (Reduce() as update,):
            condition = TRUE
        case _:
            return None
    match update:
        case Reduce(targets=(Element() as target,), operands=(Binary(op=Op.MULTIPLY) as product,)):
            pass
        case _:
            return None
    changing, counters = assigned((first,)), {loop.counter for loop in nest.loops}
    if nest.inner or changing != counters or not all(is_box(loop, changing) for loop in nest.loops):
        return None
    if any(may_overlap(element.array, target.array, twins) for element in find(product, Element)):
        return None
    moving = _moving(target, nest.loops)
    if moving is None or not (pairs := _pairs([loops for loops in moving if len(loops) > 1], product)):
        return None
    return _turned(nest.loops, [loops[0] for loops in moving if len(loops) == 1], pairs, update, condition)


def _moving(target: Element, loops: Sequence[For]) -> list[list[For]] | None:
    """For each subscript, the loops that move it. None unless it is a plain sum of one or two that move no other."""
    moving = [[loop for loop in loops if loop.counter in each.variables] for each in target.subscripts]
    used = [loop.counter for each in moving for loop in each]
    if len(find(target, Element)) > 1 or len(set(used)) < len(used) or set(used) != _counters(target, loops):
        return None
    for subscript, own in zip(target.subscripts, moving, strict=True):
        if len(own) > 2 or any(subscript.slope(loop.counter) not in (index(1), index(-1)) for loop in own):
            return None
    return [own for own in moving if own]


def _counters(value: Expr, loops: Sequence[For]) -> set[Expr]:
    return {loop.counter for loop in loops if loop.counter in value.variables}


def _pairs(shared: Sequence[Sequence[For]], product: Binary) -> list[_Pair]:
    """One factor has all the positions, and the other all the windows, which are likely to be shorter and alike."""
    options = []
    for data, weight in ((product.left, product.right), (product.right, product.left)):
        turns = ((a, b) for both in shared for a, b in (both, both[::-1]))
        pairs = [(a, b) for a, b in turns if a.counter in data.variables - weight.variables]
        if len(pairs) == len(shared) and all(b.counter in weight.variables - data.variables for _, b in pairs):
            options.append(pairs)

    def size(pairs: list[_Pair]) -> tuple[float, int, int]:
        extents = [window.extent for _, window in pairs]
        outer = sum(window is both[0] for (_, window), both in zip(pairs, shared, strict=True))
        return math.prod(extent.value or math.inf for extent in extents), len(set(extents)), outer

    return min(options, key=size, default=[])


def _turned(
    loops: Sequence[For], free: Sequence[For], pairs: Sequence[_Pair], update: Reduce, condition: Expr
) -> For | None:
    target, positions, inside = update.targets[0], list[For](), list[Expr]()
    assert isinstance(target, Element)
    for position, window in pairs:
        subscript = next(each for each in target.subscripts if position.counter in each.variables)
        sign = 1 if subscript.slope(position.counter) == subscript.slope(window.counter) else -1
        reach = index(position.counter) + index(window.counter) * sign
        low, high = (end(reach, [Range.of(position), Range.of(window)]) for end in (least, greatest))
        assert low is not None and high is not None
        old = index(position.counter) - index(window.counter) * sign
        update, condition = substitute((update, condition), {position.counter: old})
        inside += compare(Op.GREATER_EQUAL, old, position.start), compare(Op.LESS, old, position.stop)
        positions.append(replace(position, start=low, stop=high + 1, as_written=None, whole=None))
    for test in operands_of(Op.AND, condition) if condition != TRUE else ():
        tested = _counters(test, loops)
        number = next((n for n, each in enumerate(positions) if tested == {each.counter}), None)
        if number is None or find(test, Element) or not (bounded := passing(positions[number], test)):
            return None
        positions[number] = bounded
    outer = [*free, *positions]
    summed = [loop for loop in loops if all(loop.counter != each.counter for each in outer)]
    block: Block = (If(all_of(*inside), (update,)),)
    for group, combine in ((summed, Combine.REDUCE), (outer, Combine.CONCATENATE)):
        for loop in reversed(group):
            block = (replace(loop, body=block, combine=combine),)
    return find(block, For)[0]
