"""Sums that need 32 bits, of terms whose factors need 16: one instruction multiplies two pairs and adds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
    if not _pays(products, widths):
        return None
    neighbours, products = _by_neighbours(products, widths)
    if len(products) % 2 and (constant := next(filter(_is_short_constant, others), None)):
        others.remove(constant)
        products.append((Const(INT16, constant.sign), constant.value))
    products += [(Const(INT16, 0), Const(INT16, 0))] * (len(products) % 2)
    calls = [_call(Narrow.NEIGHBOUR_PRODUCTS, neighbours, widths)] if neighbours else []
    calls += (_call(Narrow.TWO_PRODUCTS, products[n : n + 2], widths) for n in range(0, len(products), 2))
    total = convert(reduce(partial(binary, Op.ADD), calls), target)
    for term in others:
        total = binary(Op.ADD if term.sign > 0 else Op.SUBTRACT, total, widths.to(term.value, target))
    return total


def _call(function: Narrow, products: Sequence[Factors], widths: Widths) -> Expr:
    return Call(INT32, function, tuple(widths.to(factor, INT16) for factors in products for factor in factors))


def _pays(products: Sequence[Factors], widths: Widths) -> bool:
    """Terms with no factor are as quickly widened, unless several have a sign."""
    if any(not isinstance(factor, Const) or abs(factor.value) != 1 for _, factor in products):
        return True
    return len(products) > 1 and any(widths.ranges(term).low < 0 for term, _ in products)


def _by_neighbours(products: Sequence[Factors], widths: Widths) -> tuple[list[Factors], list[Factors]]:
    """Pairs of products of adjacent elements with weights that the lanes share, and the other products."""
    paired, left = list[Factors](), list(products)
    weighted = {widths.ranges.stripped(each[0]): each for each in products if not widths.varies(each[1])}
    for first, second in widths.neighbours:
        if first in weighted and second in weighted:
            for each in (weighted.pop(first), weighted.pop(second)):
                paired.append(each)
                left.remove(each)
    return paired, left


def _is_short_constant(term: _Term) -> bool:
    return isinstance(term.value, Const) and abs(term.value.value) <= INT16.limits[1]


def _terms(value: Expr, sign: int, widths: Widths, is_root: bool = False) -> Iterator[_Term]:
    """A sum that is used elsewhere too, or that fits narrower lanes, stays whole."""
    is_wide = widths.varies(value) and not widths.ranges(value).fit(INT16)
    is_open = is_root or (is_wide and widths.uses[value] < 2)
    if is_open and isinstance(value, Binary) and value.op in (Op.ADD, Op.SUBTRACT):
        yield from _terms(value.left, sign, widths)
        yield from _terms(value.right, sign if value.op is Op.ADD else -sign, widths)
    elif value != Const(value.type, 0):
        yield _Term(value, sign)


def _factors(term: _Term, widths: Widths) -> Factors | None:
    """The one that the lanes share comes second."""
    ranges, value = widths.ranges, widths.ranges.stripped(term.value)
    has_all_bits = value.type.size >= INT32.size or ranges.is_exact(value)
    if has_all_bits and isinstance(value, Binary) and value.op is Op.MULTIPLY:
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
            return convert(Call(INT32, Narrow.BYTE_DISTANCES, _ends(widths.to(term, UINT8))), value.type)
        pairs_fit = value.type.size == INT32.size or 2 * widths.ranges(term).magnitude <= INT32.limits[1]
        if pairs_fit and (factors := _factors(_Term(term, 1), widths)):
            return convert(_call(Narrow.PRODUCT_TOTALS, [factors], widths), value.type)
    return widths.narrowed(value)


def _ends(distance: Expr) -> tuple[Expr, Expr]:
    """Two bytes that are so far apart."""
    match distance:
        case Binary(op=Op.SUBTRACT, left=Binary(op=Op.MAX) as most, right=Binary(op=Op.MIN) as least):
            if (most.left, most.right) == (least.left, least.right):
                return most.left, most.right
    return distance, Const(UINT8, 0)
