"""`privatise(i)`: each iteration gets its own copy of the arrays that it fills before it reads them.

Unless such an array is `temp`, the last iteration copies its own to the user's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences, conditions_on, in_order
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, stores
from mdhcc.polyhedral.model.expressions import Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Array, Element, Storage, may_overlap
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Workspace, guarded
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.nests import is_box
from mdhcc.polyhedral.restructuring.instances import budgeted
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in


def reuses_scratch(loop: For, site: Site, setting: Setting) -> bool:
    """Whether a serial loop stores to the same elements in every iteration, and reads or writes others of its own."""
    body = _chain(loop)[-1].body
    reused = any(loop.counter not in element.variables for element in stores(body))
    moves = any(loop.counter in e.variables and len(e.variables) > 2 for e in find(body, Element))
    return loop.combine is Combine.SERIAL and len(body) > 1 and bool(find(body, For)) and reused and moves


def frees(loop: For, block: Block) -> bool:
    """Whether the loop, or the one in it, is no longer serial, or they may now run in waves."""
    chain = _chain(next(each for each in find(block, For) if each.counter == loop.counter))
    return len(chain) > 1 or chain[0].combine is not Combine.SERIAL


def privatise(loop: For, site: Site, setting: Setting) -> Restructured:
    """The copies belong to the deepest of the loops that are perfectly nested in this one and do not share them."""
    chain: Sequence[For] = _chain(loop)
    found = (_scratch(chain[:depth], site) for depth in range(len(chain), 0, -1))
    scratch = next(filter(None, found), None)
    if not scratch:
        raise InapplicableError("no array is filled by every iteration before that reads it")
    chain = scratch[0].chain
    body = chain[-1].body
    for each in scratch:
        body = each.privatised(body, setting)
    for outer in reversed(chain):
        body = (replace(outer, body=body),)
    body = setting.reclassified(body, site)
    names = " and ".join(f"'{each.array}'" for each in scratch)
    block = (Workspace(body, setting.as_written((loop,))),)
    return Restructured(block, f"each iteration of {chain[-1].counter} has its own {names}", counters_in(body))


def _chain(loop: For) -> list[For]:
    match loop.body:
        case (For() as inner,) if is_box(inner, assigned((loop,))) and not find((inner.start, inner.stop), Element):
            return [loop, *_chain(inner)]
    return [loop]


@dataclass(frozen=True)
class _Scratch:
    chain: Sequence[For]
    array: Array
    fills: Sequence[Access]
    """They store to the same elements in every iteration, and no other store goes elsewhere."""
    box: Sequence[tuple[Poly, Poly]]
    """The first subscript and the extent in each dimension."""

    def privatised(self, body: Block, setting: Setting) -> Block:
        places = [setting.counter("subscript") for _ in self.box]
        axes = [(index(place) - first, extent) for place, (first, extent) in zip(places, self.box, strict=True)]
        table = Table.over(str(self.array), self.fills[0].place.type, axes, setting.names)

        def private(node: object) -> object:
            if isinstance(node, Element) and node.array == self.array:
                return table.at(dict(zip(places, node.subscripts, strict=True)))
            return node

        copies: dict[Block, None] = {}
        for fill in () if setting.is_dead_after(self.array, self.chain[0]) else self.fills:
            copies[_along(fill, (Assign(fill.place, rewrite(fill.place, private)),))] = None
        is_last = all_of(*(compare(Op.EQUAL, loop.counter, loop.stop - 1) for loop in self.chain))
        copying = tuple(statement for copy in copies for statement in setting.as_written(copy))
        return table.around(rewrite(body, private) + guarded(is_last, copying))


def _along(access: Access, block: Block) -> Block:
    for step in reversed(access.path[1:]):
        block = (replace(step, body=block),) if isinstance(step, For) else guarded(step, block)
    return block


def _scratch(chain: Sequence[For], site: Site) -> list[_Scratch]:
    for outer in chain[:-1]:
        site = site.inside(outer)
    dependences, found = Dependences(chain[-1], site), []
    if dependences.effects.calls or any(breaks_out(loop.body) for loop in chain):
        return []
    if dependences.effects.reach(tuple(bound for loop in chain for bound in (loop.start, loop.stop))):
        return []
    arrays = dict.fromkeys(element.array for element in find(chain[-1].body, Element))
    for array in dict.fromkeys(element.array for element in stores(chain[-1].body)):
        own = [a for a in dependences.in_memory if isinstance(a.place, Element) and a.place.array == array]
        is_alone = not any(other != array and may_overlap(array, other, site.twins) for other in arrays)
        if not own or array.storage is Storage.UNKNOWN or not is_alone or not _are_alike(own):
            continue
        fills = [access for access in own if not access.reads and _is_steady(access, chain, dependences)]
        needy = [access for access in own if access not in fills]
        if any(a.reads for a in needy) and all(_follows(fills, access, dependences) for access in needy):
            found += [_Scratch(chain, array, fills, box)] if (box := _box(fills, site)) else []
    return found


def _are_alike(accesses: Sequence[Access]) -> bool:
    shapes = {(a.place.type, len(a.place.subscripts)) for a in accesses if isinstance(a.place, Element)}
    return len(shapes) == 1 and fits_in_lanes(accesses[0].place.type)


def _is_steady(store: Access, chain: Sequence[For], dependences: Dependences) -> bool:
    """Whether it goes to the same elements in every iteration."""
    inner = {loop.counter for loop in store.loops[1:]}
    changing = replace(dependences.effects, variables=assigned((chain[0],)) - inner)
    return store.regular and not changing.reach((*store.place.children, *conditions_on(store.path[1:])))


def _follows(fills: Sequence[Access], access: Access, dependences: Dependences) -> bool:
    """Whether one of the fills has stored to its element before, in the same iteration."""
    conflicts = [(fill, dependences.conflict(fill, access, later=False)) for fill in fills]
    inner, outer = access.loops[1:], dependences.depth + 1
    served = (
        pairs.range()
        for fill, conflict in conflicts
        if conflict and conflict.exact and conflict.pairs
        for pairs in in_order(conflict.pairs, fill.loops[1:], inner, fill.position < access.position, outer)
    )
    with budgeted():  # Each conflict has had a budget of its own, which would end this one.
        return reduce(isl.Set.subtract, served, dependences.domain(access.path).points).is_empty()


def _box(fills: Sequence[Access], site: Site) -> list[tuple[Poly, Poly]]:
    """None unless it is known when the region starts."""
    box = []
    for subscripts in zip(*(a.place.subscripts for a in fills if isinstance(a.place, Element)), strict=True):
        ranges = ([*map(Range.of, fill.loops[1:])] for fill in fills)
        ends = [(least(each, own), greatest(each, own)) for each, own in zip(subscripts, ranges, strict=True)]
        known = [(a, b) for a, b in ends if a and b and (a.variables | b.variables) <= site.parameters]
        if len(known) < len(ends) or find(tuple(known), Element):
            return []
        first, last = minimum(*(a for a, _ in known)), maximum(*(b for _, b in known))
        box.append((first, maximum(last + 1 - first, 0)))
    return box
