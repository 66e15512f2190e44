"""A box along a diagonal, run one slice at a time, so that the order in which its loops were written does not matter.

The hyperplanes are permutable, so any of them may be outermost. In the right one's slices, each statement is a nest
with no serial loop: a step of elimination for LU, a column of dot products for Cholesky.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import islpy as isl

from mdhcc.polyhedral.analysis.affine import constraint_value
from mdhcc.polyhedral.analysis.dependences import IN, OUT
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.restructuring.bands import Hyperplane
from mdhcc.polyhedral.restructuring.clipping import Slab, narrowed
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.kinds import Kind, kinds
from mdhcc.polyhedral.restructuring.products import with_operands_apart
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.units import Unit


@dataclass(frozen=True)
class _Step:
    kind: Kind
    margins: Sequence[Poly]
    """It runs where all are at least zero."""
    is_apart: bool
    """Within a slice, its accesses with different subscripts never conflict."""


@dataclass(frozen=True)
class Slicing:
    slabs: Mapping[Var, Slab]
    """By their coordinates. The slices lie across the first."""
    steps: Sequence[_Step]
    """What a slice runs, in order."""

    def loops(self, site: Site, setting: Setting) -> Block:
        position, across = next(iter(self.slabs.items()))
        body = tuple(statement for step in self.steps for statement in self._nest(step, position, site, setting))
        return setting.reclassified((For(position, across.start, across.stop, body),), site)

    def _nest(self, step: _Step, position: Var, site: Site, setting: Setting) -> Block:
        kind, margins, heads, names = step.kind, [*step.margins], [], {}
        for loop in kind.first.loops:
            (coordinate,) = kind.members[kind.first][loop.counter].variables & self.slabs.keys()
            if coordinate != position:
                slab, names[coordinate] = self.slabs[coordinate], setting.namesake(loop.counter)
                heads.append(For(coordinate, slab.start, slab.stop, (), origin=loop.origin, typical=slab.typical))
        heads.sort(key=lambda head: _is_contiguous(kind, head.counter))  # no schedule permutes a triangle
        for coordinate, slab in self.slabs.items():
            if coordinate not in kind.free:
                margins += kind.place[coordinate] - slab.start, slab.stop - 1 - kind.place[coordinate]
        body = with_operands_apart(kind.body, site.twins, setting) if step.is_apart else kind.body
        return substitute(narrowed(heads, margins, body, setting), names)


def best_slicing(slabs: Sequence[Slab], main: Unit, instances: Instances, setting: Setting) -> Slicing | None:
    """To be used where isl is `budgeted`. The main unit should keep a loop for lanes, a rectangle and its sum."""
    merits: list[tuple[tuple[bool, ...], Slicing]] = []
    for across in slabs:
        named = {setting.counter("box.slice"): slab for slab in sorted(slabs, key=lambda slab: slab is not across)}
        position, *others = named
        found = kinds({coordinate: slab.plane for coordinate, slab in named.items()}, instances)
        is_complete = sum(len(kind.members) for kind in found) == len(instances.units)
        if not is_complete or not all(position in kind.free and _is_convex(kind.points) for kind in found):
            continue
        steps = _steps(across.plane, found, instances)
        for step in (step for step in steps if main in step.kind.members and step.is_apart):
            suits_lanes = any(_is_contiguous(step.kind, coordinate) for coordinate in others)
            is_rectangle = all(len(margin.variables.intersection(others)) < 2 for margin in step.margins)
            keeps_reduction = any(position in element.variables for element in stores(step.kind.body))
            merits.append(((suits_lanes, is_rectangle, keeps_reduction), Slicing(named, steps)))
    return max(merits, key=lambda each: each[0])[1] if merits else None


def _is_contiguous(kind: Kind, coordinate: Var) -> bool:
    """Or invariant, in every access."""
    slopes = ((element.offset.slope(coordinate), element.type.size) for element in elements(kind.body))
    return all(slope in (index(0), index(size), index(-size)) for slope, size in slopes)


def _is_convex(points: isl.Set) -> bool:
    return points.n_basic_set() == 1 and not points.get_basic_sets()[0].dim(isl.dim_type.div)


def _margins(kind: Kind, instances: Instances) -> list[Poly]:
    """None of them follows from the others, so a nest is rectangular wherever it can be."""
    piece = kind.points.get_basic_sets()[0].remove_redundancies()
    margins = []
    for constraint in piece.get_constraints():
        value = constraint_value(constraint, instances.parameters.terms(piece), kind.free)
        margins += [value, -value] if constraint.is_equality() else [value]
    return margins


def _steps(plane: Hyperplane, found: Sequence[Kind], instances: Instances) -> list[_Step]:
    """None if, within a slice, kinds need each other in turn."""

    def in_one_slice(pairs: isl.Map, first: Unit, second: Unit) -> bool:
        source, sink = (instances.mapping(unit, [plane[unit]]) for unit in (first, second))
        return not pairs.apply_domain(source).apply_range(sink).equate(IN, 0, OUT, 0).is_empty()

    numbers = {unit: number for number, kind in enumerate(found) for unit in kind.members}
    sorter = TopologicalSorter[int](dict.fromkeys(numbers.values(), ()))
    for (first, second), pairs in instances.dependences.items():
        if numbers[first] != numbers[second] and in_one_slice(pairs, first, second):
            sorter.add(numbers[second], numbers[first])
    try:
        order = [found[number] for number in sorter.static_order()]
    except CycleError:
        return []
    return [
        _Step(kind, _margins(kind, instances), not any(in_one_slice(*each) for each in kind.crossings(instances)))
        for kind in order
    ]
