"""`distribute(i)`: a loop becomes one for each group of its statements that depend on each other in a cycle."""

from __future__ import annotations

from graphlib import TopologicalSorter
from itertools import product

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For
from mdhcc.polyhedral.nests import nest_at
from mdhcc.polyhedral.restructuring.clipping import only
from mdhcc.polyhedral.restructuring.instances import Instances, budgeted
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in
from mdhcc.polyhedral.restructuring.units import Unit


def distribute(loop: For, site: Site, setting: Setting) -> Restructured:
    block = pieces(loop, site, setting, finest=True)
    if len(block) < 2:
        raise InapplicableError("all of its statements depend on each other")
    return Restructured(block, f"its statements fall into {len(block)} loops", counters_in(block))


def has_serial_nests(loop: For, site: Site, setting: Setting) -> bool:
    """Whether it holds more than one statement, and loops."""
    return loop.combine is Combine.SERIAL and bool(find(loop.body, For)) and len(stores(loop.body)) > 1


def gains(loop: For, block: Block) -> bool:
    """More passes over memory are worth it if a nest becomes independent, or sheds the statements around it."""
    deep = [piece for piece in block if isinstance(piece, For) and find(piece.body, For)]
    frees = any(piece.combine is not Combine.SERIAL for piece in deep)
    return frees or (len(deep) == 1 and len(nest_at(deep[0]).outer) > len(nest_at(loop).outer))


def pieces(loop: For, site: Site, setting: Setting, *, finest: bool) -> Block:
    """The deepest keeps the loop's name."""
    with budgeted():
        instances = Instances((loop,), site, finest=finest)
        groups = _cycles(instances)
    if len(groups) < 2:
        return (loop,)
    main = max(groups, key=lambda group: max(len(unit.loops) + len(find(unit.body, For)) for unit in group))
    blocks = ((only(group, instances.parts, setting), group is main) for group in groups)
    block = tuple(statement for each, is_main in blocks for statement in (each if is_main else setting.copy(each)))
    return setting.reclassified(block, site)


def _cycles(instances: Instances) -> list[tuple[Unit, ...]]:
    """The strongly connected components, each after those that it needs and otherwise in the source's order."""
    units = instances.units
    reaches = {*instances.dependences, *((unit, unit) for unit in units)}
    for middle, first, last in product(units, repeat=3):
        if (first, middle) in reaches and (middle, last) in reaches:
            reaches.add((first, last))
    homes = {unit: tuple(other for other in units if {(unit, other), (other, unit)} <= reaches) for unit in units}
    sorter = TopologicalSorter[tuple[Unit, ...]](dict.fromkeys(homes.values(), ()))
    for first, second in instances.dependences:
        if homes[first] != homes[second]:
            sorter.add(homes[second], homes[first])
    return list(sorter.static_order())
