"""Look-ups in tables: a subscript that depends on data is computed in lanes, like any other value."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial, reduce

from mdhcc.backends.lowering.narrow.spellings import extreme
from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Select, Var, binary
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INDEX, INT64, TRUTH
from mdhcc.polyhedral.narrow_rows import table_index


def with_index_as_data(element: Element, varying: Set[Var], named: Callable[[Expr], Expr]) -> Element:
    """`named` gives a variable for the part of the subscript that differs between lanes."""
    found = table_index(element, varying)
    if found is None:
        return element
    position, step = found
    return replace(element, offset=element.offset + (index(named(_as_data(position))) - position) * step, subscripts=())


def _as_data(value: Expr) -> Expr:
    match value:
        case Poly(terms=terms):
            products = [_product([*map(_as_data, atoms)], coefficient) for atoms, coefficient in terms]
            return reduce(partial(binary, Op.ADD), products) if products else Const(INT64, 0)
        case Cast(operand=operand) if value.type == INDEX:
            return convert(operand, INT64)
        case Binary(op=Op.MIN | Op.MAX):
            return extreme(value.op, _as_data(value.left), _as_data(value.right))
        case Binary(op=Op.FLOOR_DIVIDE, right=Poly(value=int(divisor))) if divisor.bit_count() == 1:
            return binary(Op.SHIFT_RIGHT, _as_data(value.left), Const(INT64, divisor.bit_length() - 1))
        case Select():
            return Select(INT64, _as_data(value.condition), _as_data(value.then), _as_data(value.otherwise))
        case Binary() if value.type == TRUTH and value.left.type in (INDEX, TRUTH):
            return value.map_children(_as_data)
    return convert(index(value), INT64) if value.type == INDEX else value


def _product(factors: list[Expr], coefficient: int) -> Expr:
    if coefficient != 1 or not factors:
        factors.append(Const(INT64, coefficient))
    return reduce(partial(binary, Op.MULTIPLY), factors)
