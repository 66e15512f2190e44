"""Bounds on subscripts that depend on data, but that can take only some values, as a pivot's row does."""

from __future__ import annotations

from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.expressions import TRUE
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.scop import Hull, Scop
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.restructuring.reach import Reach, Span
from mdhcc.polyhedral.restructuring.setting import Setting


def hull_by_values(array: Array, scop: Scop) -> Hull | None:
    end, setting = Site.of(scop), Setting(scop, GENERIC)
    found: list[Span | None] = []
    for statement, site in end.along(scop.body):
        if isinstance(statement, For):
            dependences = Dependences(statement, site)
            reach, places = Reach(dependences, setting), ((access.place, access) for access in dependences.accesses)
            found += (
                reach.known(p.offset, access) for p, access in places if isinstance(p, Element) and p.array == array
            )
        else:
            found += (Span(each.offset, each.offset) for each in elements((statement,)) if each.array == array)
    spans = [span for span in found if span and end.is_static(span.first) and end.is_static(span.last)]
    if len(spans) < len(found):
        return None
    whole, size = Span.around(spans), max(each.type.size for each in elements(scop.body) if each.array == array)
    return Hull(array, TRUE, whole.first, whole.last + size, TRUE)
