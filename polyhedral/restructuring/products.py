"""The heavy statement of a triangular nest or a factorisation, as a plain product over the boxes that it fills."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from mdhcc.polyhedral.accumulations import cuttable_nest, surrounded
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import FALSE, Binary, Expr, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Array, Twins
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, Reduce
from mdhcc.polyhedral.restructuring.boxes import Box
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.units import Unit

_SHORT = 48
"""A loop that is known to be shorter leaves a product too little room."""
_SPREAD = 64
"""From the smallest box to the large ones."""


def has_triangular_product(loop: For) -> bool:
    """Whether a statement in three long loops, this one included, reuses its operands as a matrix product does."""
    for statement, around in surrounded((loop,)):
        loops = [each for each in around if isinstance(each, For) and (each.extent.value or _SHORT) >= _SHORT]
        if isinstance(statement, Assign | Reduce) and len(loops) >= 3 and loops[0] is loop:
            counters = {each.counter for each in loops}
            slanted = [each.extent for each in loops if each.extent.variables & counters]
            straight = not any(atom.variables & counters for atom in find(tuple(slanted), Binary))
            operands = {used for element in loads((statement,)) if len(used := element.variables & counters) > 1}
            if slanted and straight and len(operands) > 1 and any(loop.counter not in used for used in operands):
                return True
    return False


@dataclass(frozen=True)
class Product:
    condition: Expr
    """That it fills the box, which holds nothing else, and that it reads nothing there which it writes."""
    body: Block
    """In terms of the box's coordinates."""
    units: tuple[Unit, ...]

    def loops(self, box: Box, site: Site, setting: Setting) -> Block:
        """None unless they can be cut in any way, once the operands are known to be apart."""
        unit, block = self.units[0], _with_operands_apart(self.body, site.twins, setting)
        sizing: Block = ()
        for loop in reversed(unit.loops):
            number, slab = next(each for each in enumerate(box.slabs) if loop.counter in each[1].plane[unit].variables)
            counter = setting.counter(str(loop.counter))
            count = setting.counter(f"#{counter}")
            sizing += (Assign(count, slab.stop - slab.start),)
            block = substitute(block, {box.coordinates[number]: slab.start + counter})
            combine = loop.combine if len(self.units) == 1 else Combine.SERIAL
            head = For(counter, index(0), index(count), block, combine, origin=loop.origin)
            block = (replace(head, typical=slab.typical, spread=_SPREAD),)
        (first,) = setting.reclassified(setting.copy(block), site)
        nest = cuttable_nest(first, site.twins)
        return (*sizing, first) if nest and len(nest.loops) >= max(len(box.slabs), 3) else ()


def products(box: Box, instances: Instances) -> Iterator[Product]:
    """Statements that do the same at different points count as one."""
    groups: list[tuple[Block, dict[Unit, dict[Var, Poly]]]] = []
    for unit in instances.units:
        if (values := _counters_at(unit, box)) is None or not instances.domain(unit).exact or not _accumulates(unit):
            continue
        body = substitute(unit.named + unit.body, values)
        for alike, members in groups:
            if alike == body and all(box.image(member).is_disjoint(box.image(unit)) for member in members):
                members[unit] = values
                break
        else:
            groups.append((body, {unit: values}))
    for body, members in groups:
        others = (unit for unit in instances.units if unit not in members)
        condition = all_of(box.is_filled_by(members), box.lacks(others), _are_apart(members, box, instances))
        if condition != FALSE:
            yield Product(condition, body, tuple(members))


def _accumulates(unit: Unit) -> bool:
    return bool(find(unit.body, Reduce)) or not set(stores(unit.body)).isdisjoint(loads(unit.body))


def _counters_at(unit: Unit, box: Box) -> dict[Var, Poly] | None:
    """None unless each coordinate is one of the counters, shifted or reversed."""
    values = {}
    for coordinate, slab in zip(box.coordinates, box.slabs, strict=True):
        plane = slab.plane[unit]
        used = [counter for counter in unit.counters if counter in plane.variables]
        if len(used) != 1 or (sign := plane.slope(used[0])) not in (index(1), index(-1)):
            return None
        values[used[0]] = (index(coordinate) - plane) * (sign or 0) + used[0]
    return values if len(values) == len(unit.counters) == len(box.slabs) else None


def _are_apart(members: dict[Unit, dict[Var, Poly]], box: Box, instances: Instances) -> Expr:
    """That accesses with different subscripts never meet in the box."""
    touches = [
        (unit, touch, substitute(touch.element.subscripts, values))
        for unit, values in members.items()
        for touch in instances.touches(unit)
    ]
    return box.never(
        box.within(pairs, first, second).wrap()
        for (first, one, here), (second, other, there) in product(touches, repeat=2)
        if one.writes and here != there and (pairs := instances.meetings(one, other))
    )


def _with_operands_apart(block: Block, twins: Twins, setting: Setting) -> Block:
    """Each access to an array, after the first, gets an array of its own: `A.2`, `A.3`. Twins have to stay twins.

    The block's own arrays stay as they are: nothing has tested their accesses.
    """
    private = {local.array for local in find(block, Local)}
    found = [element for element in dict.fromkeys(stores(block) + elements(block)) if element.array not in private]
    aliases: dict[tuple[Array, tuple[Poly, ...]], Array] = {}
    for element in found:
        array = element.array
        paired = any(frozenset([array, e.array]) in twins and e.subscripts == element.subscripts for e in found)
        if (array, element.subscripts) not in aliases:
            number = sum(array == other for other, _ in aliases) + 1
            keeps = paired or (number == 1 and (element in stores(block) or not any(array in pair for pair in twins)))
            alias = replace(array, name=setting.names.name(array.name), spelling=f"{array}.{number}")
            aliases[array, element.subscripts] = array if keeps else alias
    return rewrite(block, lambda e: replace(e, array=aliases[e.array, e.subscripts]) if e in found else e)
