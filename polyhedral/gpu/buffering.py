"""Frees a nest that works in place but reads only old values, as `B = L * B` does: its stores wait in tables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product, takewhile

from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.gpu.tables import allocated, table
from mdhcc.polyhedral.model.dataflow import assigned, live_before, stores
from mdhcc.polyhedral.model.indices import convert, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local, Reduce
from mdhcc.polyhedral.nests import is_box, nest_at
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting


def buffer_stores(loop: For, site: Site, setting: Setting) -> Restructured:
    changing = assigned((loop,))

    def is_steady(each: For) -> bool:
        return is_box(each, changing) and not find((each.start, each.stop), Element)

    band = [*takewhile(is_steady, nest_at(loop).outer)]
    places = list(dict.fromkeys(stores(loop.body)))
    if not band or not places or find(loop, Local) or not all(_is_own(place, band[-1].body) for place in places):
        raise InapplicableError("its iterations do not each store to fixed elements")
    if not _reads_only_old_values(band, site):
        raise InapplicableError("it reads or overwrites what it has stored")
    copies = {place: setting.names.variable(str(place.array), place.type) for place in places}
    tables = {place: table(copy, band, setting.names) for place, copy in copies.items()}
    body = substitute(band[-1].body, copies)
    body += tuple(Assign(tables[place], convert(copy, copy.type)) for place, copy in copies.items())
    loads = tuple(Assign(copy, convert(p, p.type)) for p, copy in copies.items() if copy in live_before(body))
    copying = nested(band, tuple(Assign(place, convert(entry, entry.type)) for place, entry in tables.items()))
    block = setting.reclassified(nested(band, loads + body) + setting.copy(copying), site)
    return Restructured(allocated(tables.values(), band, block), "it reads only old values, so its stores can wait")


def _is_own(place: Element, body: Block) -> bool:
    """Whether it is one element throughout the body, and sure to be stored to."""
    is_fixed = place.variables.isdisjoint(assigned(body)) and not find(place.offset, Element)
    return is_fixed and place in stores(tuple(each for each in body if isinstance(each, Assign | Reduce)))


def _reads_only_old_values(band: Sequence[For], site: Site) -> bool:
    """But for a point's own stores, which it must read by the same subscripts."""
    for loop in band:
        dependences, site = Dependences(loop, site), site.inside(loop)
        if any(conflict.first in dependences.stores for conflict in dependences.carried()):
            return False
    pairs = product(dependences.stores, dependences.in_memory)
    return not any(a.place != b.place and dependences.conflict(a, b, later=False) for a, b in pairs)
