"""A band's units in terms of its coordinates, where those that do the same at different points are of one kind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import islpy as isl

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.bands import Hyperplane, counter_along
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.units import Unit


@dataclass
class Kind:
    body: Block
    place: dict[Var, Poly]
    """Each coordinate in terms of the free ones. On a diagonal, some follow from others."""
    members: dict[Unit, dict[Var, Poly]]
    """With the value of each of their counters."""
    points: isl.Set
    """In the free coordinates."""

    @property
    def free(self) -> list[Var]:
        return [coordinate for coordinate, value in self.place.items() if coordinate in value.variables]

    @property
    def first(self) -> Unit:
        return next(iter(self.members))

    def crossings(self, instances: Instances) -> Iterator[tuple[isl.Map, Unit, Unit]]:
        """The pairs of instances in which accesses with different subscripts conflict."""
        touches = [
            (unit, touch, substitute(touch.element.subscripts, values))
            for unit, values in self.members.items()
            for touch in instances.touches(unit)
        ]
        for (first, one, here), (second, other, there) in product(touches, repeat=2):
            if one.writes and here != there and (pairs := instances.meetings(one, other)):
                yield pairs, first, second


def kinds(planes: Mapping[Var, Hyperplane], instances: Instances) -> list[Kind]:
    """A unit is left out unless its domain is exact, and each of its counters is a coordinate, shifted or reversed."""
    found: list[Kind] = []
    for unit in instances.units:
        if not (own := _kind_of(unit, planes, instances)):
            continue
        for kind in found:
            if (kind.body, kind.place) == (own.body, own.place) and kind.points.is_disjoint(own.points):
                kind.members |= own.members
                kind.points = kind.points.union(own.points).coalesce()
                break
        else:
            found.append(own)
    return found


def _kind_of(unit: Unit, planes: Mapping[Var, Hyperplane], instances: Instances) -> Kind | None:
    values: dict[Var, Poly] = {}
    free = []
    for coordinate, plane in planes.items():
        if (along := counter_along(plane, unit, coordinate)) and along[0] not in values:
            values[along[0]] = along[1]
            free.append(plane[unit])
    if len(values) < len(unit.counters) or not instances.domain(unit).exact:
        return None
    place = {coordinate: substitute(plane[unit], values) for coordinate, plane in planes.items()}
    return Kind(
        substitute(unit.named + unit.body, values), place, {unit: values}, instances.mapping(unit, free).range()
    )
