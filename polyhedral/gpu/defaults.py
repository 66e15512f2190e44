"""The mappings that a nest gets by default, and the sizes at which each serves."""

from __future__ import annotations

from collections.abc import Iterator

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Version
from mdhcc.polyhedral.gpu.processors import processor_versions
from mdhcc.polyhedral.gpu.shapes import GROUP_ITEMS, Shape
from mdhcc.polyhedral.gpu.staged import staged_versions
from mdhcc.polyhedral.gpu.streaming import flat, pointwise_versions, sharing_versions
from mdhcc.polyhedral.model.expressions import FALSE, TRUE
from mdhcc.polyhedral.model.scop import Scop


def versions(nest: GridNest, device: Device, scop: Scop) -> tuple[Version, ...]:
    kept: list[Version] = []
    for version in candidates(Shape(nest, device, scop)):
        if version.condition != FALSE and not (kept and kept[-1].condition == TRUE):
            kept.append(version)
    return tuple(kept)


def second_mapping(nest: GridNest, device: Device) -> Mapping:
    """For the nest that joins the partial results of work-groups."""
    if device.warp == 1:
        return Mapping(flat(nest, GROUP_ITEMS))
    lanes = device.warp if nest.free else 1
    return Mapping(
        (*flat(nest, lanes), Cut(nest.reduced, lanes=device.warp // lanes, warps=GROUP_ITEMS // device.warp)), unroll=4
    )


def candidates(shape: Shape) -> Iterator[Version]:
    nest = shape.nest
    if not nest.loops:
        yield Version(TRUE, Mapping(), "it has no parallel loop")
    elif nest.team:
        cuts = tuple(Cut((loop,)) for loop in reversed(nest.free))
        yield Version(TRUE, Mapping(cuts, team=nest.team), "a work-group computes one tile, stage by stage")
    elif nest.reduced and shape.device.warp == 1:
        yield from processor_versions(shape)
    elif nest.free and shape.window == nest.reduced:
        yield from pointwise_versions(shape)
    else:
        yield from staged_versions(shape)
        yield from sharing_versions(shape)
    yield Version(TRUE, Mapping(flat(nest, GROUP_ITEMS // 2), unroll=shape.unroll), "each work-item takes one point")
