"""A copy of an array with a border of zeros, which a nest reads in place of `inside ? element : 0`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Const, Expr, Var, select
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local
from mdhcc.polyhedral.nests import Nest


@dataclass(frozen=True)
class Bordered:
    element: Element
    """What the nest reads instead."""
    size: Poly
    fill: Block

    def around(self, block: Block) -> Local:
        assert isinstance(self.element.base, Var)
        return Local(self.element.array, self.element.base, self.size, self.fill + block, optional=True)


@dataclass(frozen=True)
class _Axis:
    """A subscript that takes every value from its first to its last."""

    lead: For
    """A loop that moves it by one."""
    position: Poly
    """Counted from its first value."""
    extent: Poly


def bordered(source: Element, inside: Expr, nest: Nest, names: Names) -> Bordered | None:
    """None unless some independent loop reuses the copy, and the nest reads all of it. The nest's loops are boxes."""
    used = source.variables | inside.variables
    if not any(loop.combine is Combine.CONCATENATE and loop.counter not in used for loop in nest.loops):
        return None
    moving = [[loop for loop in nest.loops if loop.counter in each.variables] for each in source.subscripts]
    found = [_axis(subscript, loops) for subscript, loops in zip(source.subscripts, moving, strict=True) if loops]
    axes = [axis for axis in found if axis]
    if not axes or len(axes) < len(found) or sum(map(len, moving)) > len({loop for loops in moving for loop in loops}):
        return None

    offset, size = index(0), index(source.type.size)
    for axis in reversed(axes):
        offset, size = offset + axis.position * size, size * axis.extent
    name = names.name(f"bordered {source.array}")
    array = Array(name, readable=True, spelling=str(source.array))
    element = Element(source.type, array, Var(POINTER, name), offset, tuple(axis.position for axis in axes))

    counters = [names.variable(f"{axis.lead.counter}.copy", INDEX) for axis in axes]
    leads = {a.lead.counter: index(a.lead.counter) + c - a.position for a, c in zip(axes, counters, strict=True)}
    copy = substitute(Assign(element, select(inside, source, Const(source.type, 0))), leads)
    if not (copy.target.variables | copy.value.variables).isdisjoint(assigned(nest.loops[:1])):
        return None
    fill: Block = (copy,)
    for axis, counter in reversed(list(zip(axes, counters, strict=True))):
        loop = replace(axis.lead, counter=counter, start=index(0), stop=axis.extent, as_written=None)
        fill = (replace(loop, body=fill, combine=Combine.CONCATENATE),)
    return Bordered(element, size, fill)


def _axis(subscript: Poly, loops: list[For]) -> _Axis | None:
    steps = {loop: slope.value or 0 for loop in loops if (slope := subscript.slope(loop.counter))}
    if len(steps) < len(loops) or len(loops) > 2:
        return None
    lead, *others = sorted(loops, key=steps.__getitem__)
    if steps[lead] != 1 or any(steps[other] > (lead.extent.value or 1) for other in others):
        return None
    position = sum(((index(loop.counter) - loop.start) * steps[loop] for loop in loops), index(0))
    return _Axis(lead, position, sum(((loop.extent - 1) * steps[loop] for loop in loops), index(1)))
