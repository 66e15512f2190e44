"""A rough count of the vector operations in a stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdhcc.polyhedral.model.dataflow import operands, statements
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INDEX, Kind
from mdhcc.polyhedral.model.statements import Block, For

_DIVISION, _LIBRARY_CALL, _SCATTERED_LOAD = 6, 20, 3
_SINGLE_INSTRUCTIONS = ("abs", "fabs", "fmin", "fmax", "rint", "floor", "ceil", "trunc", "copysign")


def operations(block: Block, *, fusing: bool = False) -> int:
    """With `fusing`, a product that is a statement's result is free, since a sum will take it in."""
    roots = [root for statement in statements(block) for root in operands(statement)]
    free = {r for r in roots if fusing and isinstance(r, Binary) and r.op is Op.MULTIPLY and r.type.kind is Kind.FLOAT}
    return sum(map(_cost, {value for root in roots for value in _values(root)} - free))


def load_cost(subscripts: Sequence[Poly], loops: Sequence[For]) -> int:
    """More unless the innermost loop moves no subscript but the last, and that by one."""
    *others, last = (subscript.slope(loops[-1].counter) for subscript in (index(0), *subscripts))
    return 1 if last in (index(0), index(1)) and all(slope == index(0) for slope in others) else _SCATTERED_LOAD


def _values(value: Expr) -> Iterator[Expr]:
    if value.type != INDEX and value.children and not isinstance(value, Element):
        yield value
        for child in value.children:
            if isinstance(child, Expr):
                yield from _values(child)


def _cost(value: Expr) -> int:
    match value:
        case Call(function=function) if function.removesuffix("f") not in _SINGLE_INSTRUCTIONS:
            return _LIBRARY_CALL
        case Binary(op=Op.DIVIDE | Op.REMAINDER):
            return 2 if isinstance(value.right, Const) else _DIVISION
        case Cast() if value.type.is_integer and value.operand.type.is_integer:
            return 0
    return 1
