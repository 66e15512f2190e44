"""`memset` and `memcpy` as loops, over whole elements where the size shows that they are whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from mdhcc.frontend.lowered import Loop, Memory
from mdhcc.frontend.lowering.accesses import load, places, refuse_volatile, store
from mdhcc.frontend.lowering.operands import Stored, dereference, long_constant
from mdhcc.frontend.lowering.operators import advanced
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.types import CType, Pointer
from mdhcc.frontend.semantics.values import Value, cast, convert, fold, number
from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op
from mdhcc.polyhedral.model.scalars import INT64, Kind

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_BYTE = types.UNSIGNED_CHAR


def clear(cx: Context, target: Stored) -> None:
    size = Value(types.LONG, cx.sizes.of(target.type))
    memset(cx, Value(Pointer(target.type), target.address), number(types.INT, 0), size)


def memset(cx: Context, destination: Value, filling: Value, size: Value) -> Value:
    destination, filling, size = (_evaluated_once(cx, value) for value in (destination, convert(filling, _BYTE), size))
    element = _pointee(destination)
    is_exact = filling.integer == 0 or (filling.integer is not None and types.is_integer(element))
    element, count = _elements(element if is_exact else _BYTE, size)

    def fill(position: Value) -> None:
        for place in places(cx, dereference(_element(cx, destination, element, position))):
            if filling.integer is None:
                cx.out.assign(place, filling.expr)
            else:
                pattern = int.from_bytes(bytes([filling.integer]) * place.type.size)
                cx.out.assign(place, cast(place.type, Const(types.UNSIGNED_LONG.scalar, pattern)))

    _repeat(cx, "memset", count, fill)
    return convert(destination, Pointer(types.VOID))


def memcpy(cx: Context, destination: Value, source: Value, size: Value) -> Value:
    destination, source, size = (_evaluated_once(cx, value) for value in (destination, source, size))
    pointees = {_pointee(destination), _pointee(source)}
    element, count = _elements(pointees.pop() if len(pointees) == 1 else _BYTE, size)

    def copy(position: Value) -> None:
        to, origin = (dereference(_element(cx, pointer, element, position)) for pointer in (destination, source))
        store(cx, to, load(cx, origin))

    _repeat(cx, "memcpy", count, copy)
    return convert(destination, Pointer(types.VOID))


def _evaluated_once(cx: Context, value: Value) -> Value:
    return replace(value, expr=cx.out.kept(value.expr, lambda node: isinstance(node, Memory)))


def _pointee(pointer: Value) -> CType:
    if not isinstance(pointer.type, Pointer):
        raise types.unusable(pointer.type)
    refuse_volatile(pointer.type.target)
    return types.innermost(pointer.type.target).plain


def _elements(element: CType, size: Value) -> tuple[CType, Expr]:
    """The type to go by, and how many of it there are."""
    count = _quotient(size.expr, types.size_of(element)) if _is_dense(element) else None
    return (element, count) if count else (_BYTE, cast(INT64, size.expr))


def _is_dense(ctype: CType) -> bool:
    """Whether copying each scalar copies every byte, which padding and `long double` prevent."""
    scalars = [types.scalar_of(leaf.type) for leaf in types.leaves(ctype)] if types.can_split(ctype) else []
    is_narrow = all(scalar.size <= (16 if scalar.kind is Kind.COMPLEX else 8) for scalar in scalars)
    return bool(scalars) and is_narrow and sum(scalar.size for scalar in scalars) == types.size_of(ctype)


def _quotient(size: Expr, divisor: int) -> Expr | None:
    """`size / divisor` as an `int64`, if the form of `size` shows that nothing remains."""
    match size:
        case _ if divisor == 1:
            return cast(INT64, size)
        case Const(value=int(value)) if value % divisor == 0:
            return long_constant(value // divisor)
        case Cast(operand=operand) if _is_unwrapped(size) and _is_unwrapped(operand):
            return _quotient(operand, divisor)
        case Binary(op=Op.MULTIPLY, left=left, right=right) if _is_unwrapped(size):
            for factor, other in ((right, left), (left, right)):
                if part := _quotient(factor, divisor):
                    whole = cast(INT64, other)
                    return whole if part == long_constant(1) else fold(Op.MULTIPLY, whole, part)
    return None


def _is_unwrapped(size: Expr) -> bool:
    """No valid size wraps at 64 bits, and `int` arithmetic does not overflow."""
    is_signed = size.type.kind is Kind.SIGNED and not isinstance(size, Cast)
    return size.type.is_integer and (size.type.size == 8 or is_signed)


def _element(cx: Context, pointer: Value, element: CType, position: Value) -> Value:
    start = convert(pointer, Pointer(element))
    return start if position.integer == 0 else advanced(cx, start, position)


def _repeat(cx: Context, name: str, count: Expr, body: Callable[[Value], None]) -> None:
    if count == long_constant(1):
        body(number(types.LONG, 0))
        return
    counter = cx.out.names.variable(name, INT64)
    with cx.out.aside() as statements:
        body(Value(types.LONG, counter))
    with cx.out.aside() as step:
        cx.out.assign(counter, fold(Op.ADD, counter, long_constant(1)))
    cx.out.assign(counter, long_constant(0))
    cx.out.emit(Loop((), fold(Op.LESS, counter, count), tuple(statements), tuple(step)))
