"""The memory behind one pointer, as a memref of one dimension."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.backends.mlir.writer import type_name
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import UINT8, Scalar


@dataclass(frozen=True)
class Buffer:
    name: str
    unit: Scalar | None
    """None for bytes, in which structs and mixed types lie."""

    @staticmethod
    def of(name: str, elements: Sequence[Element]) -> Buffer:
        unit = elements[0].type
        is_even = all(
            type_name(each.type) == type_name(unit) and not any(factor % unit.size for _, factor in each.offset.terms)
            for each in elements
        )
        return Buffer(name, unit if is_even else None)

    @property
    def type(self) -> str:
        return f"memref<?x{type_name(self.unit or UINT8)}>"

    def position(self, offset: Poly) -> Poly:
        return offset // self.unit.size if self.unit else offset
