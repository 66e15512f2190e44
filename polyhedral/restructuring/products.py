"""The heavy statement of a triangular nest or a factorisation, as a plain product over the boxes that it fills."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mdhcc.polyhedral.accumulations import cuttable_nest, surrounded
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import FALSE, Binary, Expr, all_of
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Array, Twins
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, Reduce
from mdhcc.polyhedral.restructuring.boxes import Box
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.kinds import kinds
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
        unit, block = self.units[0], with_operands_apart(self.body, site.twins, setting)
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
    for kind in kinds({at: slab.plane for at, slab in zip(box.coordinates, box.slabs, strict=True)}, instances):
        if kind.free == box.coordinates and _accumulates(kind.first):
            others = (unit for unit in instances.units if unit not in kind.members)
            are_apart = box.never(box.within(*crossing).wrap() for crossing in kind.crossings(instances))
            if (condition := all_of(box.is_filled_by(kind.members), box.lacks(others), are_apart)) != FALSE:
                yield Product(condition, kind.body, tuple(kind.members))


def _accumulates(unit: Unit) -> bool:
    return bool(find(unit.body, Reduce)) or not set(stores(unit.body)).isdisjoint(loads(unit.body))


def with_operands_apart(block: Block, twins: Twins, setting: Setting) -> Block:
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
