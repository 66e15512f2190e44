"""How many lanes a nest's vectorised loop gets, where that is not what fills a register with its widest type."""

from __future__ import annotations

from mdhcc.polyhedral.lockstep import lane_count
from mdhcc.polyhedral.machine import Instructions, Machine
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, For, If
from mdhcc.polyhedral.narrow_rows import may_take_several_registers, narrow_lanes
from mdhcc.polyhedral.nests import Nest


def lanes_along(nest: Nest, loop: For, usual: int, machine: Machine) -> int:
    """The `usual` number is `lane_count`'s."""
    words = machine.vector_bytes // INT32.size
    if 1 < usual < words and _is_wide_only_outside(nest, loop, machine):
        return words
    # Straight code that fills just half a vector gets a shorter one, which needs no mask.
    is_half = loop.extent.value == usual // 2 >= 4 and usual == words
    is_halved = is_half and all(isinstance(s, Assign | If) for s in statements(loop.body))
    return max(usual // 2 if is_halved else usual, narrow_lanes(nest, loop, machine))


def _is_wide_only_outside(nest: Nest, loop: For, machine: Machine) -> bool:
    """Whether its 64-bit values all stand beside the inner loops, as a total in `double` or a count does."""
    block = nest.inside(loop)
    if loop in nest.inner or not nest.inner or machine.instructions is Instructions.GENERIC:
        return False
    beside = set(statements(nest.prologue + nest.epilogue)) - set(statements(nest.body))
    lanes = lane_count(block, loop.counter, machine.vector_bytes, beside)
    return lanes * INT32.size >= machine.vector_bytes and may_take_several_registers(block)
