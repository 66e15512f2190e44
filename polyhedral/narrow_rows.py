"""Loops along rows of 8- or 16-bit data. Their lanes fill a register with that, and what is wider takes several."""

from __future__ import annotations

import math
from collections.abc import Set
from dataclasses import replace

from mdhcc.polyhedral.channels import all_channels, channel_count
from mdhcc.polyhedral.lockstep import lane_count, varying_variables
from mdhcc.polyhedral.machine import Instructions, Machine
from mdhcc.polyhedral.model.dataflow import loads, statements, stores
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, polynomial
from mdhcc.polyhedral.model.memory import Element, gathers
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, INT16, INT32
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement
from mdhcc.polyhedral.nests import Nest

_MOST_REGISTERS = 4
"""For one value."""
_WIDEST = 16


def narrow_lanes(nest: Nest, loop: For, machine: Machine) -> int:
    """How many a vector has. One for any other kind of loop."""
    if (size := _lane_size(nest, loop, machine)) is None:
        return 1
    lanes, extent = machine.vector_bytes // size, loop.extent.value
    return min(lanes, 1 << extent.bit_length() - 1) if extent else lanes


def fitted(machine: Machine, nest: Nest, loop: For) -> Machine:
    """With shorter registers, if the loop's rows fill no more, as those of a codec's blocks do."""
    size = _lane_size(nest, loop, machine) if loop.extent.value else None
    filled = size and size * narrow_lanes(nest, loop, machine)
    return replace(machine, vector_bytes=filled) if filled and filled >= _WIDEST else machine


def _lane_size(nest: Nest, loop: For, machine: Machine) -> int | None:
    block = nest.inside(loop)
    if machine.instructions is Instructions.GENERIC or not has_narrow_rows(block, loop.counter):
        return None
    varying = varying_variables(block, [loop.counter])
    read = [e for e in set(loads(block)) if e.variables & varying and not table_index(e, varying)]
    loaded, stored = [e.type.size for e in read], [e.type.size for e in stores(block)]
    widest = _WIDEST // lane_count(block, loop.counter, _WIDEST)
    # Bytes that are only loaded become 16 bits wide on the way, at no cost. And each wider load costs a shuffle.
    of_bytes = (not stored or 1 in stored) and 2 * (loaded + stored).count(1) >= sum(size > 1 for size in loaded)
    return max(min(loaded + stored, default=1), 1 if of_bytes else INT16.size, widest // _MOST_REGISTERS)


def has_narrow_rows(block: Block, counter: Var) -> bool:
    """Whether lanes run straight through the block, and load and store whole vectors, some of them narrow."""
    if not all(isinstance(s, Assign | If) or _sums_lanes(s, counter) for s in statements(block)):
        return False
    if not may_take_several_registers(block):
        return False
    varying = varying_variables(block, [counter])
    read, written = ([e for e in found(block) if e.variables & varying] for found in (loads, stores))
    if not any(e.type.is_integer and e.type.size < INT32.size for e in read + written):
        return False
    return (
        all(_runs_along(e, counter, varying) or _is_shuffled(e, read, counter) or table_index(e, varying) for e in read)
        and all(_runs_along(e, counter, varying) or all_channels(e, written, counter) for e in written)
        and lane_count(block, counter, _WIDEST) > 1
    )


def may_take_several_registers(block: Block) -> bool:
    """Not with a call that changes the width, as for 16-bit floats, which the model holds as integers."""
    return all(argument.type.size == call.type.size for call in find(block, Call) for argument in call.arguments)


def _sums_lanes(statement: Statement, counter: Var) -> bool:
    """Whether it is a reduction of integers in which all lanes meet, in any order."""
    if not isinstance(statement, Reduce) or not statement.operator.commutative:
        return False
    return all(target.type.is_integer and counter not in target.variables for target in statement.targets)


def _is_shuffled(load: Element, loads: list[Element], counter: Var) -> bool:
    return bool(channel_count(load, counter) or all_channels(load, loads, counter))


def _runs_along(element: Element, counter: Var, varying: Set[Var]) -> bool:
    """Whether it is contiguous, but for clamps at the row's ends."""
    if (
        element.variables & varying != {counter}
        or counter in element.base.variables
        or gathers(element.offset, counter)
    ):
        return False
    slope = element.offset.slope(counter)
    if slope is None:
        return not any(
            node.op is Op.FLOOR_DIVIDE and counter in node.variables for node in find(element.offset, Binary)
        )
    return abs(slope.value or 0) == element.type.size


def table_index(element: Element, varying: Set[Var]) -> tuple[Poly, int] | None:
    """The part of its offset that differs between lanes, in steps of some bytes, if it is made only of data."""
    terms = [(atoms, factor) for atoms, factor in element.offset.terms if any(a.variables & varying for a in atoms)]
    if not terms or element.base.variables & varying:
        return None
    if not all(_is_data(atom, varying) for atoms, _ in terms for atom in atoms):
        return None
    step = math.gcd(*(factor for _, factor in terms))
    return polynomial((atoms, factor // step) for atoms, factor in terms), step


def _is_data(value: Expr, varying: Set[Var]) -> bool:
    if isinstance(value, Cast) and value.type == INDEX:
        return value.operand.type.is_integer
    if isinstance(value, Var):
        return value.type != INDEX
    if isinstance(value, Binary) and value.op is Op.FLOOR_DIVIDE and (index(value.right).value or 0).bit_count() != 1:
        return False
    return isinstance(value, Element) or all(_is_data(c, varying) for c in value.children if isinstance(c, Expr))
