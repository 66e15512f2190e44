"""Compatible types, by which `_Generic` chooses."""

from __future__ import annotations

from mdhcc.frontend.semantics.types import Arithmetic, Array, CType, Function, Opaque, Pointer, UnsupportedError


def are_compatible(first: CType, second: CType) -> bool:
    """Raises `UnsupportedError` where that is not known."""
    if first.qualifiers - {"aligned"} != second.qualifiers - {"aligned"}:
        return False
    match first.plain, second.plain:
        case Pointer(target=one), Pointer(target=other):
            return are_compatible(one, other)
        case Arithmetic() as one, Arithmetic() as other:
            # Two enumerations are not compatible, but whether an operator's result still is one depends on the host.
            is_known = one != other or len({one.enumeration, other.enumeration} - {None}) < 2
        case (Opaque() as unknown, Arithmetic()) | (Arithmetic(), Opaque() as unknown):
            is_known = not unknown.may_be_arithmetic
        case Array() | Function() | Opaque() as one, other:
            is_known = one == other or type(one) is not type(other)
        case _:
            is_known = True
    if not is_known:
        raise UnsupportedError("mdhcc cannot tell whether these types are compatible")
    return first.plain == second.plain
