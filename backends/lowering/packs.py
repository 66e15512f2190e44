"""Packing: an operand is computed once into scratch memory, laid out in the order in which the loops read it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdhcc.backends.ir import Routine
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.prefetches import marked_like
from mdhcc.backends.lowering.space import Space, Window
from mdhcc.backends.lowering.strips import Strip, strip_loop
from mdhcc.backends.lowering.transposition import transposing_fill
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local
from mdhcc.polyhedral.operands import Operand


@dataclass(frozen=True)
class _Axis:
    counter: Var
    window: Window
    strip: Strip | None


@dataclass(frozen=True)
class Packed:
    element: Element
    """What the body reads instead of the operand."""
    size: Poly
    fill: Block

    def around(self, loops: Block) -> Block:
        assert isinstance(self.element.base, Var)
        return (Local(self.element.array, self.element.base, self.size, self.fill + loops),)


def pack(operand: Operand, first: Sequence[str], space: Space, strips: Mapping[str, Strip], context: Context) -> Packed:
    """The layout is `[strips and plain loops][slots in the strips]`, the vector's slot last.

    The loops come in their own order, but for those that are named `first`.
    """
    used = [name for name in space.ranges if space.counter(name) in operand.value.variables]
    axes = [_Axis(space.counter(n), space.window(n), strips.get(n)) for n in used if n not in space.fixed]
    for loop in operand.loops:
        if loop.counter in operand.value.variables:
            axes.append(_Axis(loop.counter, Window(loop.start, loop.stop, maximum(loop.extent, 0)), None))
    slots = sorted((strips[name] for name in used if name in strips), key=lambda strip: strip.lanes)
    ranks = {space.counter(name): rank for rank, name in enumerate(first)}
    laid_out = sorted(axes, key=lambda axis: ranks.get(axis.counter, len(ranks)))
    offset, size = _layout(laid_out, slots, operand.value.type.size)
    name = context.names.name(f"packed {operand.source.array}")
    element = Element(operand.value.type, Array(name, Storage.PADDED, True), Var(POINTER, name), offset)
    fill: Block = (Assign(element, operand.value),)
    axes.sort(key=lambda axis: -_dimension(operand.source, axis.counter))
    rows = next((axis for axis in axes if axis.strip and axis.strip.lanes > 1), None)
    is_routine = False
    if rows and rows.strip and _transposes(operand, rows.strip, axes[0]):
        is_routine = space.fixed.isdisjoint(strips)
        columns = axes[0]
        store = Assign(element, operand.value)
        fill = transposing_fill(
            store, operand.source, rows.strip, rows.window, columns.counter, columns.window, context
        )
        axes = [axis for axis in axes[1:] if axis is not rows]
    for axis in axes:
        fill = _loop(axis, fill, context)
    if is_routine:  # or gcc keeps the shuffles' constants in registers that the tile needs
        fill = (Routine(fill),)
    positions = {axis.counter: axis.strip.base if axis.strip else axis.counter for axis in laid_out}
    return Packed(marked_like(element, operand.value, positions, context), size, fill)


def _transposes(operand: Operand, rows: Strip, columns: _Axis) -> bool:
    return columns.strip is None and operand.transposes(rows.counter, columns.counter)


def _layout(axes: Sequence[_Axis], slots: Sequence[Strip], element_size: int) -> tuple[Poly, Poly]:
    offset, block = index(0), element_size
    for strip in reversed(slots):
        offset += (index(strip.counter) - strip.origin) * block
        block *= strip.step
    count = index(1)
    for axis in reversed(axes):
        step = axis.strip.step if axis.strip else 1
        offset += (index(axis.strip.base if axis.strip else axis.counter) - axis.window.start) * count * (block // step)
        count *= (axis.window.capacity + step - 1) // step
    return offset, count * block


def _dimension(source: Element, counter: Var) -> int:
    """The last one that the counter subscripts: the fill reads its source in the order of memory."""
    return max((n for n, subscript in enumerate(source.subscripts) if counter in subscript.variables), default=-1)


def _loop(axis: _Axis, body: Block, context: Context) -> Block:
    if axis.strip:
        return strip_loop(axis.strip, axis.window.start, axis.window.stop, body, context, None)
    counter = context.counter(str(axis.counter))
    return (For(counter, axis.window.start, axis.window.stop, substitute(body, {axis.counter: index(counter)})),)
