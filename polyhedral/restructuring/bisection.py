"""Code that walks a box in halves, and those in halves, the lower first, until each is fit for some loops.

All cuts are at multiples of a power of two, so that those across different dimensions meet on a diagonal.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import Call, Const, Expr, Op, Var, all_of, binary, select
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, substitute
from mdhcc.polyhedral.model.scalars import INDEX, INT32, INT64, UINT64
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Repeat, guarded
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.restructuring.setting import Setting

_STACK_BYTES = 2048
"""Enough for sides of 100,000. Deeper than that, a box stays whole."""
_BITS = 64


@dataclass(frozen=True)
class Side:
    start: Var
    stop: Var

    @staticmethod
    def fresh(setting: Setting) -> Side:
        return Side(setting.counter("from"), setting.counter("to"))

    @property
    def extent(self) -> Poly:
        return index(self.stop) - self.start

    def set_to(self, start: Expr, stop: Expr) -> Block:
        return Assign(self.start, index(start)), Assign(self.stop, index(stop))


@dataclass(frozen=True)
class Cutting:
    """When a box is cut across one side."""

    urgently: Expr
    at_last: Expr
    """This counts only if no side is urgent."""


def bisecting(
    sides: Sequence[Side], cuttings: Sequence[Cutting], *, holds: Expr, cuts: Expr, whole: Block, setting: Setting
) -> Block:
    """The sides are set, and are not empty. A box that `holds` work is cut if it `cuts`, or else runs `whole`."""
    depth, chosen, best = map(setting.counter, ("depth", "side", "rank"))
    ends = [end for side in sides for end in (side.start, side.stop)]
    most, column = _STACK_BYTES // (INT64.size * len(ends)), setting.counter("column")
    stack = Table.over(
        "waiting", INT64, [(index(depth), index(most)), (index(column), index(len(ends)))], setting.names
    )
    push = tuple(substitute(stack.store(index(end)), {column: index(n)}) for n, end in enumerate(ends))
    pop = tuple(Assign(end, substitute(stack.load(INDEX), {column: index(n)})) for n, end in enumerate(ends))

    choice: Block = ()
    halving: Block = ()
    for number, (side, cutting) in enumerate(zip(sides, cuttings, strict=True)):
        rank, middle, start = map(setting.counter, ("rank", "middle", "from"))
        ranked = select(cutting.urgently, _bits(side) + _BITS, select(cutting.at_last, _bits(side), index(0)))
        better = If(compare(Op.GREATER, rank, best), (Assign(best, index(rank)), Assign(chosen, index(number))))
        choice += (Assign(rank, index(ranked)), better)
        upper = (Assign(middle, _middle(side)), Assign(start, index(side.start)), Assign(side.start, index(middle)))
        halving += (If(compare(Op.EQUAL, chosen, number), (*upper, *push, *side.set_to(start, middle))),)

    is_cut = compare(Op.GREATER, best, 0)
    deciding = (*guarded(all_of(compare(Op.LESS, depth, most), cuts), choice), If(compare(Op.EQUAL, best, 0), whole))
    body = (
        Assign(best, index(0)),
        *guarded(holds, deciding),
        If(
            is_cut,
            (*halving, Assign(depth, index(depth) + 1)),
            (If(compare(Op.EQUAL, depth, 0), (Break(),)), Assign(depth, index(depth) - 1), *pop),
        ),
    )
    return stack.around((Assign(depth, index(0)), Assign(chosen, index(0)), Repeat(body)))


def _bits(side: Side) -> Poly:
    """Up to the highest in which its first and its last coordinate differ. It has at least two."""
    difference = binary(Op.BIT_XOR, convert(index(side.start), UINT64), convert(index(side.stop) - 1, UINT64))
    return _BITS - index(Call(INT32, "clzll", (difference,)))


def _middle(side: Side) -> Poly:
    """The roundest coordinate but its first."""
    mask = binary(Op.SHIFT_LEFT, Const(UINT64, (1 << _BITS) - 1), convert(_bits(side) - 1, UINT64))
    return index(convert(binary(Op.BIT_AND, convert(index(side.stop) - 1, UINT64), mask), INT64))
