"""Joins the partial results of a work-group's items, in their order, into those of the first."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.gpu.coordinates import Side
from mdhcc.backends.gpu.ir import ITEM, LOCAL_MEMORY, SLOT, Barrier, FromLane, Unrolled, digit, element_at
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.grid_nests import Partial
from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, If

_RADIX = 8
"""Partial results that one work-item joins between two barriers."""


def joining(partials: Sequence[Partial], side: Side, items: int, device: Device, names: Names) -> tuple[Block, int]:
    """Also gives the local memory that it needs. Every work-item of the group must run it."""
    rounds = [(side.lane_weight, side.cut.lanes), (side.warp_weight, side.cut.warps)]
    block: Block = ()
    if device.shuffles and items % device.warp == 0 and side.lane_weight * side.cut.lanes <= device.warp:
        block = _by_shuffles(partials, *rounds.pop(0), names)
    memory, used = _Exchange(partials, items, names), False
    for weight, count in rounds:
        while count > 1:
            block += (Barrier(),) * used + memory.round(weight, min(count, _RADIX))
            weight, count, used = weight * _RADIX, count // _RADIX, True
    return block, memory.size * used


def _by_shuffles(partials: Sequence[Partial], weight: int, count: int, names: Names) -> Block:
    block: Block = ()
    for level in range(count.bit_length() - 1):
        for partial in partials:
            others = [names.variable("other", register.type) for register in partial.registers]
            asked = (FromLane(register.type, register, weight << level) for register in partial.registers)
            block += (*map(Assign, others, asked), partial.joined(others))
    return block


class _Exchange:
    """Local memory with a place for each register of each work-item."""

    def __init__(self, partials: Sequence[Partial], items: int, names: Names) -> None:
        self._partials, self._names = partials, names
        self._starts: dict[Var, int] = {}
        self.size = 0
        for register in (register for partial in partials for register in partial.registers):
            self._starts[register] = self.size
            self.size += -(-items * register.type.size // SLOT) * SLOT

    def round(self, weight: int, count: int) -> Block:
        other = self._names.variable("other", INDEX)
        joins = tuple(
            partial.joined(
                [self._place(register, index(ITEM) + index(other) * weight) for register in partial.registers]
            )
            for partial in self._partials
        )
        leads = compare(Op.EQUAL, digit(ITEM, weight, count), 0)
        offers = (Assign(self._place(register, index(ITEM)), register) for register in self._starts)
        return (*offers, Barrier(), If(leads, (Unrolled(other, index(1), index(count), joins),)))

    def _place(self, register: Var, item: Poly) -> Element:
        return element_at(LOCAL_MEMORY, register.type, item * register.type.size + self._starts[register])
