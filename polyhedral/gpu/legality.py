"""Which mappings the lowering computes correctly, and within the device's limits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mdhcc.polyhedral.device import Device, Language, MatrixUnit
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Split, Staging, Vectors
from mdhcc.polyhedral.gpu.operands import operand_names
from mdhcc.polyhedral.gpu.products import Format, factors
from mdhcc.polyhedral.gpu.shapes import GROUP_ITEMS, Shape
from mdhcc.polyhedral.gpu.tiles import SWIZZLED_ROW
from mdhcc.polyhedral.machine import KIB
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, all_of
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import loop_name

MOST_COPIES = 256
"""Of the body, in a work-item's code."""
MOST_UNROLL, MOST_DEPTH, MOST_STAGES, MOST_OCCUPANCY = 64, 256, 8, 16
MOST_GROUPS, MOST_LEAST = 1024, 1 << 30
"""Of a split."""
WIDEST_VECTOR = 64
"""In bytes."""
INSTRUCTION_DEPTH = 32
"""Of a product on tensor cores, in bytes."""
UNIT_ITEMS, UNIT_REGISTERS = 2048, 1 << 16
"""What one compute unit of a GPU holds."""
_MOST_UNROLLED = 2048
_LEAST_LOCAL_BYTES = 32 * KIB
"""Every OpenCL device has as much, if only as ordinary memory."""
_SPARE_REGISTERS = 32
"""For addresses and fragments."""


@dataclass(frozen=True)
class Objection:
    command: str
    """The name of the one to blame."""
    reason: str
    hint: str = ""
    subject: str = ""
    """Its first argument, where there may be several of that name."""


def objection(mapping: Mapping, shape: Shape) -> Objection | None:
    """The first. The mapping cuts each free loop once, and its parts each suit the nest, as their makers see to."""
    return next(_objections(mapping, shape), None)


def requirement(mapping: Mapping, nest: GridNest) -> Expr:
    """On the sizes. A run that reads global memory moves back from an edge, so its loop must hold it."""
    return all_of(*(compare(Op.GREATER_EQUAL, cut.extent, cut.run) for cut in _moving(mapping, nest)))


def most_items(device: Device) -> int:
    return 1024 if device.language is Language.CUDA else GROUP_ITEMS


def body_copies(mapping: Mapping) -> int:
    return math.prod(cut.points for cut in mapping.cuts) // (mapping.vector.lanes if mapping.vector else 1)


def local_bytes(mapping: Mapping, nest: GridNest) -> int:
    """At most."""
    if mapping.staging:
        return mapping.staging.stages * mapping.staging.stage_bytes
    if all(cut.items == 1 for cut in mapping.shared_cuts(nest)):
        return 0
    points = math.prod(cut.points for cut in mapping.free_cuts(nest))
    return points * sum(max(mapping.items * register.type.size, 8) for register in nest.registers)


def register_budget(mapping: Mapping, device: Device) -> int:
    """For each work-item."""
    return min(device.registers, UNIT_REGISTERS // (mapping.items * max(mapping.occupancy, 1)))


def _moving(mapping: Mapping, nest: GridNest) -> list[Cut]:
    return [cut for cut in mapping.free_cuts(nest) if cut.run > 1 and nest.reduced and not mapping.staging]


def _objections(mapping: Mapping, shape: Shape) -> Iterator[Objection]:
    for cut in mapping.cuts:
        own = _of_free_cut if cut.loops[0] in shape.nest.free else _of_shared_cut
        for reason in (*_of_any_cut(cut, shape.nest), *own(cut, mapping, shape)):
            yield Objection("cut", reason, subject="*".join(map(loop_name, cut.loops)))
    if mapping.split:
        yield from (Objection("split", reason) for reason in _of_split(mapping.split, mapping, shape))
    if mapping.vector:
        yield from (Objection("vectorize", reason) for reason in _of_vectors(mapping.vector, mapping))
    if mapping.staging:
        yield from _of_staging(mapping.staging, shape)
    if mapping.staging and mapping.staging.unit is not MatrixUnit.NONE:
        yield from _of_tensor_cores(mapping.staging, mapping, shape)
    yield from _of_unrolling(mapping, shape)
    yield from _of_limits(mapping, shape)


def _of_any_cut(cut: Cut, nest: GridNest) -> Iterator[str]:
    if cut.items.bit_count() > 1:
        yield "lanes and warps must be powers of two"
    if len(cut.loops) > 1 and not set(cut.loops) <= set(nest.free):
        yield "a reduction cannot count as one with other loops"
    if len(cut.loops) > 1 and (cut.points > 1 or cut.lead):
        yield "loops that count as one have no run, copies or lead"
    if cut.lead and cut.points > 1:
        yield "a cut with a lead has no run and no copies"
    if cut.lead >= cut.tile:
        yield f"the lead must be less than the tile, which is {cut.tile}"


def _of_free_cut(cut: Cut, mapping: Mapping, shape: Shape) -> Iterator[str]:
    if mapping.staging and (len(cut.loops) > 1 or cut.lead):
        yield "with local memory, a cut has one loop and no lead"
    if cut.points > 1 and not mapping.staging and not shape.may_copy:
        yield f"a work-item cannot take several points, as {why_single(shape)}"
    if cut in _moving(mapping, shape.nest) and cut.extent.value is not None and cut.extent.value < cut.run:
        yield f"the run is longer than the loop, which has {cut.extent.value} iterations"


def _of_shared_cut(cut: Cut, mapping: Mapping, shape: Shape) -> Iterator[str]:
    nest = shape.nest
    if cut != mapping.shared_cuts(nest)[0]:
        yield "only one reduction of a kernel can be cut"
    if mapping.staging or mapping.vector:
        yield f"a reduction cannot be cut along with '{'local' if mapping.staging else 'vectorize'}'"
    if cut.copies > 1 or cut.lead:
        yield "a reduction has no copies and no lead"
    yield from _of_order(cut.loops[0], nest)
    if cut.run > 1 and not nest.commutes:
        yield f"a run would reorder the operands of '{_ordered_operator(nest)}', which does not commute"
    if cut.run > 1 and not shape.may_copy:
        yield f"a work-item cannot take iterations together, as {why_single(shape)}"


def why_single(shape: Shape) -> str:
    """For a nest that may not copy."""
    if shape.nest.inside != TRUE:
        return "the loops' bounds depend on each other"
    if shape.disturbed:
        return f"the kernel stores to '{shape.disturbed[0].array}', which its reduction reads"
    return "the points differ in their loops, have arrays of their own, or store during a reduction"


def _ordered_operator(nest: GridNest) -> str:
    return next(partial.operator.name for partial in nest.partials if not partial.operator.commutative)


def _of_order(loop: For, nest: GridNest) -> Iterator[str]:
    if not nest.commutes and loop != nest.reduced[0]:
        outermost = loop_name(nest.reduced[0])
        yield f"'{_ordered_operator(nest)}' does not commute, so only its outermost loop, '{outermost}', can be shared"


def _of_split(split: Split, mapping: Mapping, shape: Shape) -> Iterator[str]:
    nest, loop = shape.nest, split.loop
    if loop not in nest.reduced:
        yield f"'{loop_name(loop)}' is no reduction: its tiles go to work-groups anyway"
        return
    if not nest.is_box(loop) or find((loop.start, loop.stop), Element):
        yield f"the host cannot share out '{loop_name(loop)}', whose bounds depend on other loops or on memory"
    yield from _of_order(loop, nest)
    if mapping.staging and shape.enclosing is not shape:
        yield "with local memory, a reduction whose range differs from point to point cannot be split"
    elif mapping.staging and nest.reduced.index(loop) > nest.reduced.index(mapping.staging.loop):
        yield f"a step through local memory holds all of '{loop_name(loop)}'"


def _of_vectors(vector: Vectors, mapping: Mapping) -> Iterator[str]:
    run = next(cut.run for cut in mapping.cuts if vector.loop in cut.loops)
    if vector.lanes.bit_count() > 1 or vector.bytes > WIDEST_VECTOR:
        yield f"a vector has 2, 4, 8 or 16 lanes, and at most {WIDEST_VECTOR} bytes"
    if any(cut.tile > cut.run for cut in mapping.cuts):
        yield "with vectors, the cuts have runs but no lanes, warps or copies"
    if run % vector.lanes:
        yield f"the run along '{loop_name(vector.loop)}' is {run}, which is no multiple of {vector.lanes} lanes"


def _of_staging(staging: Staging, shape: Shape) -> Iterator[Objection]:
    staged = [tile.source for tile in staging.tiles]
    for tile in (tile for tile in staging.tiles if not tile.axes):
        yield Objection("local", f"a step would hold only one element of '{tile.name}'")
    for element in (element for element in shape.disturbed if element not in staged):
        name = operand_names(shape)[element]
        yield Objection("local", f"it must list '{name}' too, since the kernel stores to that array")


def why_not_on_tensor_cores(shape: Shape, unit: MatrixUnit) -> str | None:
    formats, device = {factor.format for factor in factors(shape.nest)}, shape.device
    if device.matrix_unit.value < unit.value:
        return f"{device.language} {device.name} lacks these instructions"
    if not formats or shape.enclosing is not shape:
        return "tensor cores compute only sums of the products of two array elements, over a fixed range"
    if Format.TF32 in formats and not shape.scop.clauses.tf32:
        return "tensor cores round a float's factors, which needs the 'tf32' clause"
    return "only 'tensor(warp)' multiplies floats" if Format.TF32 in formats and unit is MatrixUnit.WARP_GROUP else None


def _of_tensor_cores(staging: Staging, mapping: Mapping, shape: Shape) -> Iterator[Objection]:
    """The cuts must give each lane the elements that the hardware gives it."""
    in_groups = staging.unit is MatrixUnit.WARP_GROUP
    if reason := why_not_on_tensor_cores(shape, staging.unit) or _why_no_product(staging, mapping, shape):
        yield Objection("tensor", reason)
        return
    columns, rows, *_ = mapping.cuts
    across, down, step = loop_name(columns.loops[0]), loop_name(rows.loops[0]), loop_name(staging.loop)
    if (columns.run, columns.lanes, rows.run, rows.lanes) != (2, 4, 1, 8) or columns.copies % 2 or rows.copies % 2:
        needed = f"cut({across}, lanes:4, run:2); cut({down}, lanes:8)"
        yield Objection("tensor", f"it needs '{needed}', each with an even number of copies")
    if in_groups and (columns.warps > 1 or columns.copies not in (8, 16, 24, 32) or rows.copies > 2 or rows.warps < 4):
        wide = f"8, 16, 24 or 32 copies and one warp along '{across}'"
        yield Objection("tensor", f"it needs {wide}, and 2 copies and at least 4 warps along '{down}'")
    size = staging.tiles[0].source.type.size
    if in_groups and (staging.depth * size != SWIZZLED_ROW or staging.stages < 3):
        yield Objection("local", f"these tensor cores need '{step}:{SWIZZLED_ROW // size}', and at least 3 stages")
    if staging.depth * size % INSTRUCTION_DEPTH:
        yield Objection("local", f"on tensor cores, a step is a multiple of {INSTRUCTION_DEPTH // size} iterations")
    for tile in (tile for tile in staging.tiles if size != 2 and tile.contiguous != staging.loop):
        reason = f"tensor cores transpose only 16-bit elements, so '{tile.name}' must lie along '{step}'"
        yield Objection("layout", reason, subject=tile.name)
    if body_copies(mapping) + _SPARE_REGISTERS > (budget := register_budget(mapping, shape.device)):
        yield Objection("tensor", f"a work-item has {budget} registers, too few for {body_copies(mapping)} sums")


def _why_no_product(staging: Staging, mapping: Mapping, shape: Shape) -> str | None:
    if len(mapping.cuts) < 2 or any(cut.tile > 1 for cut in mapping.cuts[2:]):
        return "the first two cuts must be the product's columns and rows, and any others one point wide"
    if staging.loop != shape.nest.reduced[-1]:
        return f"the steps must go through the innermost reduction, '{loop_name(shape.nest.reduced[-1])}'"
    sides = [{cut.loops[0], staging.loop} for cut in (mapping.cuts[1], mapping.cuts[0])]
    spans = [{axis.loops[0] for axis in tile.axes if len(axis.loops) == 1} for tile in staging.tiles]
    if spans != sides or any(len(tile.axes) != 2 for tile in staging.tiles):
        return "both factors must be in local memory, each a matrix over the reduction and one of the first two cuts"
    return None


def _of_unrolling(mapping: Mapping, shape: Shape) -> Iterator[Objection]:
    if mapping.unroll > 1 and (mapping.staging or shape.window == shape.nest.reduced):
        yield Objection("unroll", "the kernel has no reduction, or its innermost steps are unrolled whole")


def _of_limits(mapping: Mapping, shape: Shape) -> Iterator[Objection]:
    device, copies = shape.device, body_copies(mapping)
    if mapping.items > most_items(device):
        yield Objection("cut", f"a work-group would have {mapping.items} work-items, and {most_items(device)} fit")
    if copies > MOST_COPIES:
        yield Objection("cut", f"a work-item would have {copies} copies of the body, and the limit is {MOST_COPIES}")
    if copies * mapping.unroll > _MOST_UNROLLED:
        yield Objection("unroll", f"with the cuts, that is more than {_MOST_UNROLLED} copies of the body")
    if mapping.items * mapping.occupancy > UNIT_ITEMS:
        yield Objection("occupancy", f"a compute unit holds at most {UNIT_ITEMS} work-items")
    needed, available = local_bytes(mapping, shape.nest), device.local_bytes or _LEAST_LOCAL_BYTES
    if needed > available:
        reason = f"a work-group would need {needed} bytes of local memory, and has {available}"
        yield Objection("local" if mapping.staging else "cut", reason, "take smaller tiles, or fewer stages")
