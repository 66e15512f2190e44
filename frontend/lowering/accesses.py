"""Reading and writing objects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdhcc.frontend.lowered import Memory
from mdhcc.frontend.lowering.operands import Object, Operand, Split, Stored, address_of, parts_of, scalars_in
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.types import Array, CType, Function, Pointer, Record, UnsupportedError, Void
from mdhcc.frontend.semantics.values import Value, convert
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.nodes import Node

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def load(cx: Context, operand: Operand) -> Value | Split:
    """The value of an operand. An array or a function decays to a pointer."""
    if isinstance(operand, Value):
        return operand
    match ctype := operand.type:
        case Array():
            is_open = isinstance(operand, Stored) and operand.is_last_member
            return Value(Pointer(ctype.element), address_of(operand), None if is_open else cx.sizes.extent(ctype))
        case Function():
            return Value(Pointer(ctype), address_of(operand))
        case Void():
            return Split(ctype, ())
        case Record():
            return Split(ctype.plain, places(cx, operand))
    return Value(ctype.plain, places(cx, operand)[0])


def places(cx: Context, whole: Object) -> tuple[Expr, ...]:
    """The variable or the `Memory` of each scalar in an object."""
    for leaf in types.leaves(whole.type):
        refuse_volatile(leaf.type)
    if isinstance(whole, Split):
        return whole.parts
    cx.sizes.rely_on(whole.type)
    origin = cx.out.origin
    return tuple(Memory(types.scalar_of(leaf.type), address_of(leaf), origin) for leaf in scalars_in(whole))


def refuse_volatile(ctype: CType) -> None:
    for qualifier in sorted(ctype.qualifiers & {"volatile", "_Atomic"}):
        message = f"accesses to an object that is '{qualifier}' must keep their order"
        raise UnsupportedError(message, "work on a plain copy in the region")


def converted(value: Value | Split, ctype: CType) -> Value | Split:
    """As an assignment converts it."""
    if isinstance(value, Value):
        return convert(value, ctype)
    if value.type.plain != ctype.plain:
        raise types.unusable(value.type)
    return value


def store(cx: Context, target: Object, value: Value | Split) -> None:
    targets, values = places(cx, target), parts_of(converted(value, target.type))
    if not all(isinstance(place, Var | Memory) for place in targets):
        raise UnsupportedError("this assigns to a constant")
    if len(targets) > 1:
        targets, values = _untangled(cx, targets, values)
    for place, part in zip(targets, values, strict=True):
        cx.out.assign(place, part)


def _untangled(cx: Context, targets: tuple[Expr, ...], values: tuple[Expr, ...]) -> tuple[tuple[Expr, ...], ...]:
    """A struct is copied a field at a time, so no address may rest on a field, as it does in `node = *node.next`."""
    stored_types = {place.type for place in targets if isinstance(place, Memory)}

    def is_overwritten(node: Node) -> bool:
        return node.type in stored_types if isinstance(node, Memory) else node in targets

    copies: dict[Expr, Expr] = {}

    def steady(part: Expr) -> Expr:
        return part.map_children(steady_address) if isinstance(part, Memory) else part

    def steady_address(address: Expr) -> Expr:
        return cx.out.kept(address, is_overwritten, copies)

    return tuple(map(steady, targets)), tuple(map(steady, values))
