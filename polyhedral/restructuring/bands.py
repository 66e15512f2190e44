"""Hyperplanes that no dependence crosses backwards. The boxes between any such planes can run one after the other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import islpy as isl

from mdhcc.polyhedral.analysis.dependences import IN, OUT
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import IndexLike, Poly, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.setting import InapplicableError
from mdhcc.polyhedral.restructuring.units import Unit

Hyperplane = Mapping[Unit, Poly]
"""The coordinate of each unit's instances along one dimension: affine in its counters."""

_STEEPEST = 16
"""A bound on the coefficients, which also bounds isl's search."""


def permutable_band(instances: Instances) -> list[Hyperplane]:
    """As many independent hyperplanes as isl's scheduler finds, outermost first. Each is checked again."""
    names = {unit: f"S{number}" for number, unit in enumerate(instances.units)}
    domain = [isl.UnionSet.from_set(instances.domain(unit).points.set_tuple_name(name)) for unit, name in names.items()]
    constraints = isl.ScheduleConstraints.on_domain(reduce(isl.UnionSet.union, domain))
    for (first, second), pairs in instances.dependences.items():
        named = pairs.set_tuple_name(IN, names[first]).set_tuple_name(OUT, names[second])
        constraints = constraints.set_validity(constraints.get_validity().union(isl.UnionMap.from_map(named)))
    context = isl.DEFAULT_CONTEXT
    context.set_schedule_whole_component(1)
    context.set_schedule_treat_coalescing(0)
    context.set_schedule_max_coefficient(_STEEPEST)
    try:
        node = constraints.compute_schedule().get_root().child(0)
    except isl.Error as error:
        if "unable to carry dependences" in str(error):  # within the bound on coefficients
            return []
        raise
    if isl.schedule_node_type(node.get_type()) is not isl.schedule_node_type.band:
        return []
    rows = node.band_get_partial_schedule()
    found = (_hyperplane(rows.get_union_pw_aff(row), names, instances) for row in range(node.band_n_member()))
    return [plane for plane in found if plane and is_forward(plane, instances)]


def _hyperplane(row: isl.UnionPwAff, names: Mapping[Unit, str], instances: Instances) -> Hyperplane | None:
    pieces: dict[str | None, isl.Aff] = {}
    row.foreach_pw_aff(lambda each: pieces.update({each.get_tuple_id(IN).get_name(): each.get_pieces()[0][1]}))
    plane = dict.fromkeys(names, index(0))  # for those that never run
    for unit, name in names.items():
        if (value := pieces.get(name)) is not None:
            if value.dim(isl.dim_type.div) or value.get_denominator_val().to_python() != 1:
                return None
            terms = instances.parameters.terms(isl.Set.universe(value.get_domain_space()))
            plane[unit] = index(value.get_constant_val().to_python())
            for kind, meanings in ((isl.dim_type.param, terms), (IN, unit.counters)):
                for position, meaning in enumerate(meanings):
                    plane[unit] += index(meaning) * value.get_coefficient_val(kind, position).to_python()
    return plane


def along_targets(planes: list[Hyperplane], instances: Instances) -> list[Hyperplane]:
    """The band with the subscripts that are stored to among its planes, if they can be.

    Units that update different parts of a matrix then lie in different boxes.
    """
    targets = {unit: set(stores(unit.body)) for unit in instances.units}
    ranks = {len(element.subscripts) for each in targets.values() for element in each}
    if len(ranks) != 1 or any(len(each) != 1 for each in targets.values()):
        return planes
    (rank,) = ranks
    axes: list[Hyperplane] = [{unit: to.subscripts[axis] for unit, (to,) in targets.items()} for axis in range(rank)]
    is_plain = all(
        axis[unit].variables <= {*unit.counters} and counter_along(axis, unit, 0) for axis in axes for unit in axis
    )
    if not is_plain or all(axis in planes for axis in axes):
        return planes
    main = max(instances.units, key=lambda unit: len(unit.loops))
    others = [plane for plane in planes if all(plane[main].variables.isdisjoint(axis[main].variables) for axis in axes)]
    is_band = len(axes) + len(others) == len(planes) and all(is_forward(axis, instances) for axis in axes)
    return axes + others if is_band else planes


def counter_along(plane: Hyperplane, unit: Unit, coordinate: IndexLike) -> tuple[Var, Poly] | None:
    """The unit's counter that the plane is, shifted or reversed, if there is one, and its value at the coordinate."""
    used = [counter for counter in unit.counters if counter in plane[unit].variables]
    if len(used) != 1 or (sign := plane[unit].slope(used[0])) not in (index(1), index(-1)):
        return None
    return used[0], (index(coordinate) - plane[unit]) * (sign or 0) + used[0]


def crossings(plane: Hyperplane, instances: Instances) -> Iterator[tuple[Unit, Unit, isl.Set]]:
    """For each two units, how far their dependences reach along the dimension."""
    for (first, second), pairs in instances.dependences.items():
        source, sink = (instances.mapping(unit, [plane[unit]]) for unit in (first, second))
        yield first, second, pairs.apply_domain(source).apply_range(sink).deltas()


def is_forward(plane: Hyperplane, instances: Instances) -> bool:
    return all(_least(distances) >= 0 for _, _, distances in crossings(plane, instances))


def shifted(plane: Hyperplane, instances: Instances) -> Hyperplane | None:
    """With the least constant added for each unit that makes it forward, if there are such."""
    needs = [(first, second, -_least(distances)) for first, second, distances in crossings(plane, instances)]
    shifts = dict.fromkeys(plane, 0.0)
    for _ in range(len(plane) + 1):
        unmet = [(first, second, gap) for first, second, gap in needs if shifts[second] < shifts[first] + gap]
        if not unmet:
            return None if float("inf") in shifts.values() else {u: plane[u] + int(shifts[u]) for u in plane}
        for first, second, gap in unmet:
            shifts[second] = max(shifts[second], shifts[first] + gap)
    return None


def _least(values: isl.Set) -> float:
    """For any sizes."""
    bound = values.min_val(isl.Aff.var_on_domain(isl.LocalSpace.from_space(values.get_space()), isl.dim_type.set, 0))
    return bound.to_python() if bound.is_int() else float("inf" if bound.is_nan() else "-inf")


def span(plane: Hyperplane, narrowed: Sequence[Range] = ()) -> tuple[Poly, Poly]:
    """The first coordinate that an instance may have and the one after the last, with some counters in other ranges."""
    given: dict[Var, Range] = {each.variable: each for each in narrowed}
    firsts, stops = [], []
    for unit, value in plane.items():
        ranges = [given.get(loop.counter, Range.of(loop)) for loop in unit.loops]
        first, last = least(value, ranges), greatest(value, ranges)
        if first is None or last is None:
            raise InapplicableError("the bounds of its loops are not affine")
        firsts.append(first)
        stops.append(last + 1)
    return minimum(*firsts), maximum(*stops)
