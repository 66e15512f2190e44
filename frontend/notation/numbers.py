"""Values with NumPy's types, as scalars of the model, and the conversions between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdhcc.frontend.semantics.values import cast, constant
from mdhcc.polyhedral.model.expressions import Call, Cast, Const, Expr, Op, any_of, binary
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, TRUTH, UINT8, UINT16, Kind, Scalar
from mdhcc.polyhedral.model.signatures import DType

BOOL, HALF = np.dtype(bool), np.dtype(np.float16)
MOST_PARTS = 64
_KINDS = {"b": Kind.UNSIGNED, "u": Kind.UNSIGNED, "i": Kind.SIGNED, "f": Kind.FLOAT, "c": Kind.COMPLEX}


@dataclass(frozen=True)
class Value:
    dtype: DType
    parts: tuple[Expr, ...]
    """One for each of the dtype's `leaves`. A `float16` is held as a `float`."""

    @property
    def only(self) -> Expr:
        (part,) = self.parts
        return part


def leaves(dtype: DType, start: int = 0) -> Iterator[tuple[int, DType]]:
    """The real numbers in an element, with their offsets. Raises `TypeError`."""
    if dtype.subdtype:
        for offset in range(start, start + dtype.itemsize, dtype.base.itemsize):
            yield from leaves(dtype.base, offset)
    elif dtype.fields:
        for name in dtype.names or ():
            yield from leaves(dtype.fields[name][0], start + dtype.fields[name][1])
    elif dtype.kind == "c":
        yield from leaves(np.dtype((real_of(dtype), 2)), start)
    elif dtype.kind in _KINDS and dtype.isnative:
        yield start, dtype
    else:
        raise TypeError(f"{dtype} is not a number in this machine's byte order")


def real_of(dtype: DType) -> DType:
    return np.empty(0, dtype).real.dtype


def scalar_of(dtype: DType) -> Scalar:
    """As it lies in memory."""
    return UINT16 if dtype == HALF else Scalar(_KINDS[dtype.kind], dtype.itemsize)


def held_as(dtype: DType) -> Scalar:
    return FLOAT32 if dtype == HALF else scalar_of(dtype)


def loaded(dtype: DType, element: Expr) -> Expr:
    return Call(FLOAT32, "half_to_float", (element,)) if dtype == HALF else element


def stored(dtype: DType, part: Expr) -> Expr:
    if dtype != HALF:
        return part
    if part.type == FLOAT32:
        return Call(UINT16, "float_to_half", (part,))
    return Call(UINT16, "double_to_half", (cast(FLOAT64, part),))


def number(scalar: Scalar, value: float) -> Const:
    found = constant(scalar, value)
    if found is None:
        raise TypeError(f"the constant {value} cannot be held as {scalar}")
    return found


def literal(value: object, dtype: DType) -> Value:
    """Raises `OverflowError` where NumPy does."""
    held = np.array(value, dtype)
    parts = (held.real, held.imag) if dtype.kind == "c" else (held,)
    numbers = (float(part) if part.dtype.kind == "f" else int(part) for part in parts)
    return Value(dtype, tuple(number(held_as(real_of(dtype)), each) for each in numbers))


def truth(value: Value) -> Expr:
    return any_of(*map(_is_set, value.parts))


def _is_set(part: Expr) -> Expr:
    is_truth = isinstance(part, Cast) and part.operand.type == TRUTH
    return part.operand if isinstance(part, Cast) and is_truth else binary(Op.NOT_EQUAL, part, number(part.type, 0))


def from_truth(condition: Expr) -> Value:
    return Value(BOOL, (cast(UINT8, condition),))


def converted(value: Value, dtype: DType) -> Value:
    """Structs convert field by field."""
    if value.dtype == dtype:
        return value
    if value.dtype.kind == "V" or dtype.kind == "V":
        pairs = [[leaf for _, leaf in leaves(each)] for each in (value.dtype, dtype)]
        if value.dtype.names != dtype.names or len(pairs[0]) != len(pairs[1]):
            raise TypeError(f"{value.dtype} cannot become {dtype}")
        fields = zip(value.parts, *pairs, strict=True)
        return Value(dtype, tuple(converted(Value(old, (part,)), new).only for part, old, new in fields))
    if dtype == BOOL:
        return from_truth(truth(value))
    ((_, real), *imaginary) = leaves(dtype)
    parts = (*value.parts, number(held_as(real), 0))[: 1 + len(imaginary)]
    return Value(dtype, tuple(rounded(real, part) for part in parts))


def rounded(dtype: DType, part: Expr) -> Expr:
    return loaded(dtype, stored(dtype, part)) if dtype == HALF else cast(scalar_of(dtype), part)
