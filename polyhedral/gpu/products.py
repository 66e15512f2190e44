"""Recognises the sums of products that tensor cores compute."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Expr, Op
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import FLOAT32, INT8, INT32, UINT8, UINT32
from mdhcc.polyhedral.model.statements import Reduce


class Format(StrEnum):
    """As PTX spells it."""

    HALF = "f16"
    BFLOAT = "bf16"
    TF32 = "tf32"
    SIGNED_BYTE = "s8"
    UNSIGNED_BYTE = "u8"


@dataclass(frozen=True)
class Factor:
    source: Element
    format: Format


_WIDENINGS = {"half_to_float": Format.HALF, "bfloat_to_float": Format.BFLOAT}
_BYTES = {INT8: Format.SIGNED_BYTE, UINT8: Format.UNSIGNED_BYTE}


def factors(nest: GridNest) -> tuple[Factor, ...]:
    """The two, if all that the body does is to add their product. Only `tf32` lets tensor cores round a `float`."""
    match nest.body:
        case (Reduce(targets=(total,), operands=(Binary(op=Op.MULTIPLY) as product,), operator=operator),):
            left, right = _factor(product.left), _factor(product.right)
            if left and right and operator.name == "+" and operator.commutative and total.type == product.type:
                return (left, right) if left.format == right.format or total.type.is_integer else ()
    return ()


def _factor(value: Expr) -> Factor | None:
    match value:
        case Call(function=function, arguments=(Element() as source,)) if function in _WIDENINGS:
            return Factor(source, _WIDENINGS[function])
        case Cast(operand=Element() as source) if value.type in (INT32, UINT32) and source.type in _BYTES:
            return Factor(source, _BYTES[source.type])
        case Element() if value.type == FLOAT32:
            return Factor(value, Format.TF32)
    return None
