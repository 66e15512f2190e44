"""What the host works out before a region goes to a device: where each array's footprint starts and ends."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

from mdhcc.polyhedral.gpu.footprints import Footprint, footprints
from mdhcc.polyhedral.gpu.hulls import hull_by_values
from mdhcc.polyhedral.gpu.pipelines import Fused
from mdhcc.polyhedral.gpu.separation import ApartPairs
from mdhcc.polyhedral.inspection import Ends, inspection
from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE, Cast, Expr, Op, any_of
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.memory import Array, may_overlap
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INT64
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Require, guarded


@dataclass(frozen=True)
class Survey:
    footprints: list[Footprint]
    ends: Mapping[Array, Ends]
    block: Block
    """Sets the ends. If a `Require` in it fails, the region stays on the host."""
    temps: Mapping[Array, Expr]
    """These arrays need not come back, and need to go up only if their condition holds."""


def survey(scop: Scop, apart: ApartPairs, fused: Fused) -> Survey:
    """Exact boxes where there are any; else the bounds of the subscripts; else a look at the index arrays.

    The pairs of arrays that the region takes to lie `apart` are tested too, and so is what fusion assumes.
    """
    found, names = [each for each in footprints(scop) if each.array not in fused.gone], Names("s")
    ends = {each.array: Ends.fresh(names) for each in found}
    block: Block = () if fused.condition == TRUE else (Require(fused.condition, "fusion"),)
    for each in found:
        own = ends[each.array]
        block += own.covering_nothing()
        for box in each.boxes:
            block += guarded(box.reach, own.covering(box.first, box.stop))
        if each.is_doubtful and (hull := each.hull):
            test = () if hull.fits == TRUE else (Require(hull.fits, "footprint"),)
            block += guarded(hull.reach, test + own.covering(hull.first, hull.stop))
    if unbounded := {each.array: ends[each.array] for each in found if not each.boxes and not each.hull}:
        try:
            inspected = inspection(scop, unbounded, names)
        except UnmodelledError:
            if hulls := tuple(filter(None, (hull_by_values(array, scop) for array in unbounded))):
                return survey(replace(scop, hulls=scop.hulls + hulls), apart, fused)
            raise
        trusted = {element.array for element in loads(inspected)}
        for written, read in product(found, repeat=2):
            if written.writes and read.array in trusted and may_overlap(written.array, read.array, scop.twins | apart):
                test = (Require(_apart(written, read, ends), "overlap"),)
                known = unbounded.keys().isdisjoint([written.array, read.array])
                inspected = test + inspected if known else inspected + test
        block += inspected
    doubts = (pair for pair in combinations(found, 2) if frozenset(each.array for each in pair) in apart)
    block += tuple(Require(_apart(*pair, ends), "overlap") for pair in doubts)
    return Survey(found, ends, block, fused.temps)


def _apart(first: Footprint, second: Footprint, ends: Mapping[Array, Ends]) -> Expr:
    def precedes(one: Footprint, other: Footprint) -> Expr:
        stop, start = (
            index(Cast(INT64, one.base)) + ends[one.array].stop,
            index(Cast(INT64, other.base)) + ends[other.array].first,
        )
        return compare(Op.LESS_EQUAL, stop, start)

    return any_of(precedes(first, second), precedes(second, first))
