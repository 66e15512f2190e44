"""What NumPy's ufuncs compute, on operands that have been converted to the types of their loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from mdhcc.frontend.notation.numbers import BOOL, Value, from_truth, number, truth
from mdhcc.frontend.semantics.values import cast
from mdhcc.polyhedral.analysis.operators import FLOAT_SUFFIXES
from mdhcc.polyhedral.model.expressions import (
    Call,
    Const,
    Expr,
    Op,
    Unary,
    UnaryOp,
    all_of,
    any_of,
    binary,
    negation,
    select,
)
from mdhcc.polyhedral.model.scalars import UINT32, UINT64, Kind, Scalar

COMPARISONS = {op.name.lower(): op for op in (Op.LESS, Op.LESS_EQUAL, Op.GREATER, Op.GREATER_EQUAL, Op.EQUAL)}
COMPARISONS["not_equal"] = Op.NOT_EQUAL
_RING = {"add": Op.ADD, "subtract": Op.SUBTRACT, "multiply": Op.MULTIPLY}
_BITWISE = {"bitwise_and": Op.BIT_AND, "bitwise_or": Op.BIT_OR, "bitwise_xor": Op.BIT_XOR}
_ON_TRUTHS = {"add": "bitwise_or", "multiply": "bitwise_and", "maximum": "bitwise_or", "minimum": "bitwise_and"}
_HIGHEST_POWER = 64
_SAME_NAME = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh floor ceil trunc rint fabs "
    "hypot copysign fmin fmax fmod"
)
_LIBM = {name: name for name in _SAME_NAME.split()} | {"power": "pow", "absolute": "fabs"}
_LIBM |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")}


def applied(name: str, operands: Sequence[Value]) -> tuple[Expr, ...] | None:
    """The result's parts, before any rounding to `float16`. None if mdhcc lacks the ufunc for these types."""
    first = operands[0]
    if name.startswith("logical_"):
        return from_truth(_logical(name, [*map(truth, operands)])).parts
    if any(operand.dtype != first.dtype for operand in operands):
        return None
    if name == "positive" or (name == "conjugate" and first.dtype.kind != "c"):
        return first.parts
    if name == "square":
        return applied("multiply", [first, first])
    if name == "isnan":
        return from_truth(any_of(*(binary(Op.NOT_EQUAL, part, part) for part in first.parts))).parts
    if first.dtype.kind == "c":
        return _complex(name, *(part for operand in operands for part in operand.parts))
    parts = [operand.only for operand in operands]
    if name in COMPARISONS:
        return from_truth(binary(COMPARISONS[name], *parts)).parts
    if first.dtype == BOOL and name == "invert":
        return from_truth(negation(truth(first))).parts
    name = _ON_TRUTHS.get(name, name) if first.dtype == BOOL else name
    found = _floating(name, *parts) if first.dtype.kind == "f" else _integer(name, *parts)
    return None if found is None else (found,)


def arithmetic(op: Op, left: Expr, right: Expr) -> Expr:
    """Integers wrap."""
    if not left.type.is_integer:
        return binary(op, left, right)
    unsigned = UINT64 if left.type.size == UINT64.size else UINT32
    return cast(left.type, binary(op, cast(unsigned, left), cast(unsigned, right)))


def _logical(name: str, truths: list[Expr]) -> Expr:
    match name.removeprefix("logical_"):
        case "and":
            return all_of(*truths)
        case "or":
            return any_of(*truths)
        case "xor":
            return all_of(any_of(*truths), negation(all_of(*truths)))
    return negation(truths[0])


def _extreme(name: str, left: Expr, right: Expr) -> Expr:
    wins = binary(Op.LESS_EQUAL if "min" in name else Op.GREATER_EQUAL, left, right)
    is_nan = [binary(Op.NOT_EQUAL, left, left)] * (left.type.kind is Kind.FLOAT)
    return select(any_of(wins, *is_nan), left, right)


def _libm(name: str, *operands: Expr) -> Expr:
    return Call(operands[0].type, name + FLOAT_SUFFIXES[operands[0].type.size], operands)


def _negated(part: Expr) -> Expr:
    return Unary(part.type, UnaryOp.NEGATE, part)


def _floating(name: str, *operands: Expr) -> Expr | None:
    if name in _RING or name == "divide":
        return binary(_RING.get(name, Op.DIVIDE), *operands)
    if name in ("minimum", "maximum"):
        return _extreme(name, *operands)
    if name == "negative":
        return _negated(*operands)
    return _libm(_LIBM[name], *operands) if name in _LIBM else None


def _integer(name: str, *operands: Expr) -> Expr | None:
    left, right = operands[0], operands[-1]
    zero = number(left.type, 0)
    match name:
        case _ if name in _RING or name in _BITWISE:
            return arithmetic((_RING | _BITWISE)[name], left, right)
        case "minimum" | "maximum" | "fmin" | "fmax":
            return _extreme(name, left, right)
        case "negative":
            return arithmetic(Op.SUBTRACT, zero, left)
        case "absolute":
            return select(binary(Op.LESS, left, zero), arithmetic(Op.SUBTRACT, zero, left), left)
        case "invert":
            return arithmetic(Op.BIT_XOR, left, number(left.type, -1))
        case "power":
            return _power(left, right)
        case "floor" | "ceil" | "trunc":
            return left
        case "left_shift" | "right_shift":
            return _shifted(name, left, right)
        case "floor_divide" | "remainder":
            quotient = _floor_quotient(left, right)
            rest = arithmetic(Op.SUBTRACT, left, arithmetic(Op.MULTIPLY, quotient, right))
            return select(binary(Op.EQUAL, right, zero), zero, quotient if name == "floor_divide" else rest)
    return None


def _power(base: Expr, exponent: Expr) -> Expr | None:
    if not (isinstance(exponent, Const) and isinstance(exponent.value, int) and 0 <= exponent.value <= _HIGHEST_POWER):
        return None
    one: Expr = number(base.type, 1)
    return reduce(partial(arithmetic, Op.MULTIPLY), [base] * exponent.value, one)


def _promoted(part: Expr) -> Expr:
    return cast(Scalar(part.type.kind, max(part.type.size, UINT32.size)), part)


def _shifted(name: str, value: Expr, count: Expr) -> Expr:
    """By a count that is out of range, all bits go."""
    bits, wide = 8 * value.type.size, _promoted(value)
    is_within = binary(Op.LESS, cast(UINT64, count), number(UINT64, bits))
    safe = select(is_within, count, number(count.type, bits - 1))
    if name == "left_shift":
        return select(is_within, arithmetic(Op.SHIFT_LEFT, value, safe), number(value.type, 0))
    moved = cast(value.type, binary(Op.SHIFT_RIGHT, wide, cast(wide.type, safe)))
    return moved if value.type.kind is Kind.SIGNED else select(is_within, moved, number(value.type, 0))


def _floor_quotient(dividend: Expr, divisor: Expr) -> Expr:
    """The divisor is not zero. C's division would trap on the least integer and -1."""
    left, right = _promoted(dividend), _promoted(divisor)
    zero, quotient = number(left.type, 0), binary(Op.DIVIDE, left, right)
    if left.type.kind is Kind.SIGNED:
        is_inexact = binary(Op.NOT_EQUAL, binary(Op.REMAINDER, left, right), zero)
        is_high = all_of(is_inexact, binary(Op.LESS, binary(Op.BIT_XOR, left, right), zero))
        floored = binary(Op.SUBTRACT, quotient, cast(left.type, is_high))
        is_negation = binary(Op.EQUAL, right, number(left.type, -1))
        return cast(dividend.type, select(is_negation, arithmetic(Op.SUBTRACT, zero, left), floored))
    return cast(dividend.type, quotient)


def _complex(name: str, a: Expr, b: Expr, *other: Expr) -> tuple[Expr, ...] | None:
    """On `a + bi`, and `c + di`."""
    c, d = other or (a, b)
    match name:
        case "add" | "subtract":
            return binary(_RING[name], a, c), binary(_RING[name], b, d)
        case "multiply":
            ac, bd, ad, bc = (binary(Op.MULTIPLY, *pair) for pair in ((a, c), (b, d), (a, d), (b, c)))
            return binary(Op.SUBTRACT, ac, bd), binary(Op.ADD, ad, bc)
        case "negative":
            return _negated(a), _negated(b)
        case "conjugate":
            return a, _negated(b)
        case "absolute":
            return (_libm("hypot", a, b),)
        case "equal" | "not_equal":
            is_equal = all_of(binary(Op.EQUAL, a, c), binary(Op.EQUAL, b, d))
            return from_truth(is_equal if name == "equal" else negation(is_equal)).parts
    return None
