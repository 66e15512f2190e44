"""Sums that need 32 bits, of terms whose factors need 16: one instruction multiplies two pairs and adds them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING

from mdhcc.backends.ir import Narrow
from mdhcc.polyhedral.model.expressions import Binary, Call, Const, Expr, Op, Unary, UnaryOp, binary
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.scalars import INT16, INT32, UINT8, Scalar

if TYPE_CHECKING:
    from mdhcc.backends.lowering.narrow.widths import Widths

Factors = tuple[Expr, Expr]


@dataclass(frozen=True)
class _Term:
    value: Expr
    sign: int


def in_pairs(value: Binary, target: Scalar, widths: Widths) -> Expr | None:
    if target.size != INT32.size or widths.least > INT16.size:
        return None
    products, others = list[Factors](), list[_Term]()
    for term in _terms(value, 1, widths, is_root=True):
        if widths.varies(term.value) and (factors := _factors(term, widths)):
            products.append(factors)
        else:
            others.append(term)
    if not any(not isinstance(factor, Const) or abs(factor.value) != 1 for _, factor in products) and (
        len(products) < 2 or all(widths.ranges(lone).low >= 0 for lone, _ in products)
    ):
        return None  # unsigned terms are as quickly widened
    if len(products) % 2 and (constant := next((t for t in others if _is_short_constant(t)), None)):
        others.remove(constant)
        products.append((Const(INT16, constant.sign), constant.value))
    operands = [widths.to(factor, INT16) for factors in products for factor in factors]
    operands += [Const(INT16, 0)] * (-len(operands) % 4)
    pairs: list[Expr] = [Call(INT32, Narrow.TWO_PRODUCTS, (*operands[n : n + 4],)) for n in range(0, len(operands), 4)]
    total = convert(reduce(partial(binary, Op.ADD), pairs), target)
    for term in others:
        total = binary(Op.ADD if term.sign > 0 else Op.SUBTRACT, total, widths.to(term.value, target))
    return total


def _is_short_constant(term: _Term) -> bool:
    return isinstance(term.value, Const) and abs(term.value.value) <= INT16.limits[1]


def _terms(value: Expr, sign: int, widths: Widths, is_root: bool = False) -> Iterator[_Term]:
    """A sum that is used elsewhere too, or that fits narrower lanes, stays whole."""
    is_wide = widths.varies(value) and not widths.ranges(value).fit(INT16)
    if (
        isinstance(value, Binary)
        and value.op in (Op.ADD, Op.SUBTRACT)
        and (is_root or (is_wide and widths.uses[value] < 2))
    ):
        yield from _terms(value.left, sign, widths)
        yield from _terms(value.right, sign if value.op is Op.ADD else -sign, widths)
    elif value != Const(value.type, 0):
        yield _Term(value, sign)


def _factors(term: _Term, widths: Widths) -> Factors | None:
    """The one that the lanes share comes second."""
    ranges, value = widths.ranges, widths.ranges.stripped(term.value)
    if (
        isinstance(value, Binary)
        and value.op is Op.MULTIPLY
        and (value.type.size >= INT32.size or ranges.is_exact(value))
    ):
        first, second = sorted((value.left, value.right), key=widths.varies, reverse=True)
        if ranges(first).fit(INT16) and ranges(second).fit(INT16):
            if term.sign > 0:
                return first, second
            if ranges(second).low > INT16.limits[0]:
                return first, Unary(INT32, UnaryOp.NEGATE, convert(second, INT32))
    return (value, Const(INT16, term.sign)) if ranges(value).fit(INT16) else None


def spread(value: Expr, widths: Widths) -> Expr:
    """Lanes with the same total as the value's, for a sum over all lanes."""
    term = widths.ranges.stripped(value)
    if value.type.size >= INT32.size and widths.varies(term):
        if widths.least == UINT8.size and widths.ranges(term).fit(UINT8):
            return convert(Call(INT32, Narrow.BYTE_TOTALS, (widths.to(term, UINT8),)), value.type)
        factors = _factors(_Term(term, 1), widths)
        if (factors and 2 * widths.ranges(term).magnitude <= INT32.limits[1]) or (
            factors and value.type.size == INT32.size
        ):
            return convert(Call(INT32, Narrow.PRODUCT_TOTALS, tuple(widths.to(f, INT16) for f in factors)), value.type)
    return widths.narrowed(value)
