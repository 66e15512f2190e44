"""C's integer arithmetic as polynomials.

Sums and products keep their low bits whatever wraps, so they need no test. The exact value is needed only where it is
widened, compared or divided. What does not fit a polynomial becomes an atom, which is always right.
"""

from __future__ import annotations

from dataclasses import replace

from mdhcc.frontend.extraction.algebra import ONE, as_data, atoms, degree, exact_quotient, factored, modulo
from mdhcc.frontend.extraction.clamps import Condition, either
from mdhcc.frontend.extraction.scope import Scope, integer_of
from mdhcc.frontend.extraction.signs import Signs
from mdhcc.frontend.extraction.values import MEMORY, Address, Assumption, Integer, Reference
from mdhcc.frontend.extraction.wrapping import wrapped
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    Var,
    all_of,
    any_of,
    binary,
    negation,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, polynomial, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT32, INT64, POINTER, TRUTH, Kind, Scalar

MAX_TERMS, MAX_DEGREE = 200, 12
HASH_FACTOR = 1 << 16
"""Arithmetic with such a coefficient that is then divided or compared is probably meant to wrap."""
MAX_INDEX = 1 << 60
"""What the guard asks of a 64-bit value, leaving room for its own sums."""


def lift(value: Expr, scope: Scope, size: int | None = None) -> Integer:
    """With a size, only so many low bytes of the result matter."""
    found = _by_form(value, scope, min(size or value.type.size, value.type.size))
    if found is None or len(found.value.terms) > MAX_TERMS or degree(found.value) > MAX_DEGREE:
        return opaque(value, scope)
    if any(abs(coefficient) > MAX_INDEX for _, coefficient in found.value.terms):
        low_bits = polynomial((monomial, INT64.wrap(coefficient)) for monomial, coefficient in found.value.terms)
        return replace(found, value=low_bits, exact=found.exact and low_bits == found.value)
    return found


def opaque(value: Expr, scope: Scope) -> Integer:
    return integer_of(scope.hoisted(scope.data(value)))


def within(value: Poly, scalar: Scalar, scope: Scope, least: int | None = None) -> list[Assumption]:
    """What is still to be shown if a type is to hold a value."""
    low, high = scalar.limits[0] if least is None else least, min(scalar.limits[1], INT64.limits[1])
    ends = [(value - low, value - max(low, -MAX_INDEX)), (high - value, min(high, MAX_INDEX) - value)]
    claim = f"{value} fits {scalar}" if scope.is_invariant(value) else f"no counter or index of type {scalar} wraps"
    return [Assumption(tested, "wrap", claim) for margin, tested in ends if not scope.domain.proves(margin)]


def exactly(value: Expr, scope: Scope) -> Integer | None:
    """None only for 64 unsigned bits of data."""
    found = lift(value, scope)
    result = _made_exact(found, value.type, scope)
    return result or _made_exact(opaque(value, scope), value.type, scope)


def _made_exact(found: Integer, scalar: Scalar, scope: Scope, least: int | None = None) -> Integer | None:
    if found.exact:
        return found
    needed = within(found.value, scalar, scope, least)
    unlikely = scalar.size < INT32.size or not scope.is_static(found.value)
    if needed and not scope.hopeful and (unlikely or any(scope.domain.proves(-a.margin - 1) for a in needed)):
        return None
    return Integer(found.value, True, (*found.assumptions, *needed))


def is_hash(value: Poly) -> bool:
    return any(abs(coefficient) >= HASH_FACTOR for monomial, coefficient in value.terms if monomial)


def _operand(value: Expr, scope: Scope, least: int | None = None) -> Integer | None:
    """The exact value of something that is divided or compared."""
    found = lift(value, scope)
    result = None if is_hash(found.value) else _made_exact(found, value.type, scope, least)
    return result or _made_exact(opaque(value, scope), value.type, scope, least)


def _by_form(value: Expr, scope: Scope, size: int) -> Integer | None:
    match value:
        case Const(value=int(number)):
            return Integer(index(number))
        case Var() if isinstance(known := scope.known.get(value), Integer):
            return known
        case Cast(operand=operand):
            return _converted(operand, value.type, scope, size)
        case Binary(op=Op.ADD | Op.SUBTRACT | Op.MULTIPLY):
            left, right = (_ring_operand(side, scope, size) for side in (value.left, value.right))
            if value.op is Op.MULTIPLY:
                return _result(left.value * right.value, value.type, left, right)
            return _result(left.value + right.value * (1 if value.op is Op.ADD else -1), value.type, left, right)
        case Unary(op=op, operand=operand):
            inner = lift(operand, scope, size)
            return _result(-inner.value - int(op is UnaryOp.COMPLEMENT), value.type, inner)
        case Binary(op=Op.DIVIDE | Op.REMAINDER):
            return _divided(value, scope)
        case Binary(left=left, right=Const(value=int(number))):
            return _bits(value.op, left, number, scope)
        case Binary(op=Op.BIT_AND):
            return _masked(value.left, value.right, scope)
        case Select():
            chosen = _loading_once(value) if MEMORY in value.condition.variables else value
            return _selected(chosen, scope) if isinstance(chosen, Select) else lift(chosen, scope, size)
        case Call(function="abs" | "labs" | "llabs", arguments=(argument,)) if found := exactly(argument, scope):
            return replace(found, value=maximum(found.value, -found.value))
    return None


def _ring_operand(value: Expr, scope: Scope, size: int) -> Integer:
    """To add the greatest unsigned value is to subtract one."""
    if isinstance(value, Const) and isinstance(value.value, int) and value.value > value.type.limits[1] - HASH_FACTOR:
        return Integer(index(Scalar(Kind.SIGNED, value.type.size).wrap(value.value)))
    return lift(value, scope, size)


def _result(value: Poly, scalar: Scalar, *operands: Integer) -> Integer:
    """Signed overflow is undefined, so a signed result is as exact as its operands."""
    exact = scalar.kind is Kind.SIGNED and all(operand.exact for operand in operands)
    return Integer(value, exact, tuple(a for operand in operands for a in operand.assumptions))


def _converted(operand: Expr, target: Scalar, scope: Scope, size: int) -> Integer | None:
    if operand.type == TRUTH:
        found = condition(operand, scope)
        return found and Integer(index(select(found[0], ONE, index(0))), True, found[1])
    if operand.type == POINTER:
        address = scope.known.get(operand) if isinstance(operand, Var) else None
        if not isinstance(address, Address):
            return None
        return Integer(index(Cast(INT64, address.base)) + address.offset, target == INT64)
    if not operand.type.is_integer:
        return None
    inner = exactly(operand, scope) if operand.type.size < size else lift(operand, scope, size)
    if inner is None:
        return None
    (least, greatest), (low, high) = target.limits, Signs(()).interval(inner.value)
    fits = least <= max(low, operand.type.limits[0]) and min(high, operand.type.limits[1]) <= greatest
    return replace(inner, exact=inner.exact and fits)


def _bits(op: Op, left: Expr, number: int, scope: Scope) -> Integer | None:
    shifts = 0 <= number < min(8 * left.type.size, MAX_INDEX.bit_length())
    if op is Op.SHIFT_LEFT and shifts:
        inner = lift(left, scope)
        return Integer(inner.value * (1 << number), False, inner.assumptions)
    if op is Op.SHIFT_RIGHT and shifts:
        found = _operand(left, scope)
        return replace(found, value=found.value // (1 << number)) if found and scope.is_static(found.value) else None
    if op is Op.BIT_XOR and number == 1:
        inner = lift(left, scope)
        if scope.is_static(inner.value) and scope.domain.proves(inner.value) and scope.domain.proves(1 - inner.value):
            return Integer(1 - inner.value, True, inner.assumptions)
    if op is Op.BIT_AND and 0 < number < MAX_INDEX and (number + 1).bit_count() == 1:
        inner = lift(left, scope)
        if (low_bits := inner.value % (number + 1)).value is not None:
            return Integer(low_bits, True, inner.assumptions)
        if scope.is_static(inner.value) and not is_hash(inner.value) and (inner.exact or left.type.size < INT64.size):
            return _floor_remainder(inner, index(number + 1), scope)
    return None


def _floor_remainder(dividend: Integer, divisor: Poly, scope: Scope) -> Integer:
    near = wrapped(dividend.value, divisor, scope.domain, keeps_sign=False)
    result = near or Integer(modulo(dividend.value, maximum(divisor, 1)))
    return replace(result, assumptions=dividend.assumptions + result.assumptions)


def _masked(left: Expr, mask: Expr, scope: Scope) -> Integer | None:
    """`i & (n - 1)` is meant for an `n` that is a power of two."""
    inner, bits = lift(left, scope), _operand(mask, scope)
    if bits is None or bits.value.constant != -1 or not scope.is_invariant(bits.value):
        return None
    if scope.is_invariant(inner.value) or not scope.is_static(inner.value) or is_hash(inner.value):
        return None
    size, claim = bits.value + 1, f"{bits.value + 1} is a power of two"
    shared = index(binary(Op.BIT_AND, as_data(size, INT64), as_data(bits.value, INT64)))
    needed = (Assumption(bits.value, "divisor", claim), Assumption(-shared, "divisor", claim))
    return _floor_remainder(replace(inner, assumptions=inner.assumptions + bits.assumptions + needed), size, scope)


def _divided(value: Binary, scope: Scope) -> Integer | None:
    """C rounds towards zero. The divisor is kept positive, so that the index is harmless wherever it is evaluated."""
    left, right = _operand(value.left, scope), _operand(value.right, scope)
    if left is None or right is None or not scope.is_static(right.value) or scope.domain.proves(-right.value):
        return None
    rest = left.value % right.value
    if value.op is Op.REMAINDER and right.value.value and rest.value is not None and scope.domain.proves(left.value):
        return Integer(rest, True, left.assumptions + right.assumptions)
    if not scope.is_static(left.value) and (value.op is Op.DIVIDE or right.value.value is not None):
        return None
    assumptions = left.assumptions + right.assumptions
    if not scope.domain.proves(right.value - 1):
        assumptions += (Assumption(right.value - 1, "divisor", f"{right.value} is positive"),)
    if (quotient := exact_quotient(left.value, right.value)) is not None:
        return Integer(quotient if value.op is Op.DIVIDE else index(0), True, assumptions)
    if value.op is Op.REMAINDER and (near := wrapped(left.value, right.value, scope.domain, keeps_sign=True)):
        return replace(near, assumptions=assumptions + near.assumptions)
    rounded = Poly.__floordiv__ if value.op is Op.DIVIDE else modulo
    divisor = maximum(right.value, 1)
    result = rounded(left.value, divisor)
    if value.type.kind is Kind.SIGNED and not scope.domain.proves(left.value):
        result = index(select(compare(Op.GREATER_EQUAL, left.value, 0), result, -rounded(-left.value, divisor)))
    return Integer(result, True, assumptions)


def _selected(value: Select, scope: Scope) -> Integer | None:
    found = choice(value.condition, scope)
    if found is None:
        return None
    sides = (found[0], value.then), (negation(found[0]), value.otherwise)
    then, otherwise = (lift(side, scope.at(domain=scope.domain.assuming(c).sometimes())) for c, side in sides)
    return either(found, then, otherwise, scope)


def _loading_once(value: Select) -> Expr:
    """The loads that the condition is sure to make stand for their repeats, so that `MAX(a[i], 0)` is a maximum."""
    first = {load.access.source: load for load in reversed(_sure_loads(value.condition))}
    repeats = {load: first[load.access.source] for load in find(value, Reference) if load.access.source in first}
    return substitute(value, repeats)


def _sure_loads(value: Expr) -> list[Reference]:
    match value:
        case Reference():
            return [value]
        case Select(condition=first) | Binary(op=Op.AND | Op.OR, left=first):
            return _sure_loads(first)
    return [load for child in value.children if isinstance(child, Expr) for load in _sure_loads(child)]


def choice(value: Expr, scope: Scope) -> Condition | None:
    """A condition between two indices. At the end of a counter's range, `==` becomes `<=`, which bounds both sides."""
    found = condition(value, scope)
    if found is None or not isinstance(test := found[0], Binary) or test.op not in COMPARISONS:
        return found
    gap, is_equal = index(test.left) - test.right, test.op is Op.EQUAL
    if test.op in (Op.EQUAL, Op.NOT_EQUAL) and not scope.is_invariant(gap) and scope.is_static(gap):
        if scope.domain.proves(gap):
            return compare(Op.LESS_EQUAL if is_equal else Op.GREATER, test.left, test.right), found[1]
        if scope.domain.proves(-gap):
            return compare(Op.GREATER_EQUAL if is_equal else Op.LESS, test.left, test.right), found[1]
    return found


def condition(value: Expr, scope: Scope) -> Condition | None:
    """A condition as comparisons of indices."""
    match value:
        case Const():
            return value, ()
        case Binary(op=Op.AND | Op.OR, left=left, right=right):
            first, second = condition(left, scope), condition(right, scope)
            join = all_of if value.op is Op.AND else any_of
            return first and second and (join(first[0], second[0]), first[1] + second[1])
        case Binary(left=Poly()):
            return value, ()
        case Binary(op=Op.GREATER | Op.GREATER_EQUAL, left=left, right=right) if left.type.kind is Kind.UNSIGNED:
            return condition(Binary(TRUTH, Op.LESS if value.op is Op.GREATER else Op.LESS_EQUAL, right, left), scope)
        case Binary(op=op, left=left, right=right) if op in COMPARISONS and left.type.is_integer:
            return _compared(op, left, right, scope)
    return None


def _compared(op: Op, left: Expr, right: Expr, scope: Scope) -> Condition | None:
    """`(unsigned) y < h` tests both ends: a side that counters make negative is taken to be very large."""
    ordered = left.type.kind is Kind.UNSIGNED and op in (Op.LESS, Op.LESS_EQUAL)
    half = Scalar(Kind.SIGNED, left.type.size)
    may_wrap = [ordered and _may_go_negative(lift(side, scope), scope) for side in (left, right)]
    if may_wrap.count(True) != 1:
        first, second = _operand(left, scope), _operand(right, scope)
        if first is None or second is None:
            return None
        return compare(op, first.value, second.value), first.assumptions + second.assumptions
    sides = [lift(side, scope) for side in (left, right)]
    needed = [
        within(side.value, half, scope, None if wraps else 0) for side, wraps in zip(sides, may_wrap, strict=True)
    ]
    if any(is_hash(side.value) or not scope.is_static(side.value) for side in sides):
        return None
    plain, negative = compare(op, sides[0].value, sides[1].value), compare(Op.LESS, sides[may_wrap[1]].value, 0)
    test = all_of(negation(negative), plain) if may_wrap[0] else any_of(negative, plain)
    return test, (*sides[0].assumptions, *sides[1].assumptions, *needed[0], *needed[1])


def _may_go_negative(side: Integer, scope: Scope) -> bool:
    varies = any(factored(side.value, lambda atom: not scope.is_invariant(atom))) and bool(atoms(side.value))
    return not side.exact and varies and not scope.domain.proves(side.value)
