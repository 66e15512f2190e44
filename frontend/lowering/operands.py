"""What a C expression stands for: a value, or an object that lies in variables or in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.frontend.lowered import Advance, Member
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Array, CType, Pointer, Record, leaves, size_of
from mdhcc.frontend.semantics.values import Value
from mdhcc.polyhedral.model.expressions import Const, Expr
from mdhcc.polyhedral.model.scalars import INT64, POINTER


@dataclass(frozen=True)
class Split:
    """An object, or a struct's value, as one expression for each of its scalars."""

    type: CType
    parts: tuple[Expr, ...]
    owner: Symbol | None = None
    """The variable that it is, or is part of."""


@dataclass(frozen=True)
class Stored:
    """An object in memory, or a function."""

    type: CType
    address: Expr
    is_last_member: bool = False
    """Programs allocate past the declared end of a struct's last array."""


@dataclass(frozen=True, eq=False)
class Reference(Expr):
    """The address of a split object. Following it cancels it; if one is left over, its owner must lie in memory."""

    target: Split


Object = Split | Stored
Operand = Value | Object
NOTHING = Split(types.VOID, ())


def long_constant(number: int) -> Const:
    return Const(INT64, number)


def parts_of(operand: Value | Split) -> tuple[Expr, ...]:
    return (operand.expr,) if isinstance(operand, Value) else operand.parts


def map_expressions(operand: Operand, change: Callable[[Expr], Expr]) -> Operand:
    """Change what has been evaluated so far: a value, or the address of an object."""
    match operand:
        case Value():
            return replace(operand, expr=change(operand.expr))
        case Stored():
            return replace(operand, address=change(operand.address))
    return operand if operand.owner else replace(operand, parts=tuple(map(change, operand.parts)))


def address_of(target: Object) -> Expr:
    return target.address if isinstance(target, Stored) else Reference(POINTER, target)


def dereference(pointer: Value) -> Object:
    if not isinstance(pointer.type, Pointer):
        raise types.unusable(pointer.type)
    ctype = pointer.type.target
    match pointer.expr:
        case Reference(target=whole) if _is_same(whole.type, ctype):
            return replace(whole, type=ctype)
        case Reference(target=whole) if _has_element(whole, ctype, 0):
            return subobject(whole, 0)
        case Advance(pointer=Reference(target=whole), count=Const(value=int(at)), stride=Const(value=stride)):
            if _has_element(whole, ctype, at) and stride == size_of(ctype):
                return subobject(whole, at)
    return Stored(ctype, pointer.expr)


def _is_same(first: CType, second: CType) -> bool:
    return first.plain == second.plain


def _has_element(whole: Split, element: CType, position: int) -> bool:
    match whole.type:
        case Array(length=int(length)):
            return _is_same(whole.type.element, element) and 0 <= position < length
    return False


def subobject(whole: Object, position: int) -> Object:
    """A struct's member, or an element of an array whose elements have a fixed size."""
    ctype = whole.type
    part = part_type(ctype, position)
    if isinstance(whole, Split):
        count = len(leaves(part))
        earlier = ctype.fields[:position] if isinstance(ctype, Record) else None
        start = position * count if earlier is None else sum(len(leaves(field.type)) for field in earlier)
        return Split(part, whole.parts[start : start + count], whole.owner)
    if isinstance(ctype, Record):
        field = ctype.fields[position]
        is_last = ctype.body.is_union or position == len(ctype.fields) - 1
        return Stored(part, Member(POINTER, whole.address, field.offset, field.name), is_last)
    assert isinstance(ctype, Array)
    extent = long_constant(ctype.length) if isinstance(ctype.length, int) else None
    return Stored(part, Advance(POINTER, whole.address, long_constant(position), long_constant(size_of(part)), extent))


def part_type(whole: CType, position: int) -> CType:
    if isinstance(whole, Record):
        return whole.fields[position].type.qualified(whole.qualifiers)
    if isinstance(whole, Array):
        return whole.element
    raise types.unusable(whole)


def part_count(ctype: CType) -> int | None:
    """How many members or elements there are. None for a scalar, and for an array of unknown length."""
    if isinstance(ctype, Record):
        return len(ctype.fields)
    return ctype.length if isinstance(ctype, Array) and isinstance(ctype.length, int) else None


def scalars_in(whole: Object) -> list[Object]:
    """The scalar objects that `whole` consists of, in the order of `leaves`."""
    leaves(whole.type)
    count = part_count(whole.type)
    return [whole] if count is None else [leaf for at in range(count) for leaf in scalars_in(subobject(whole, at))]
