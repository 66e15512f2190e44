"""On a processor, a work-item's run lies in vector registers. Its points finish in loops, which keeps kernels small."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from mdhcc.backends.gpu.coordinates import Coordinates, Point
from mdhcc.backends.gpu.gathering import gathering
from mdhcc.backends.gpu.ir import element_at
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.backends.lowering.vectorise import lane_writer, vectorise
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Mapping
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.expressions import Const, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local, guarded


def in_vectors(
    nest: GridNest, mapping: Mapping, coordinates: Coordinates, ending: Block, scop: Scop, names: Names
) -> Block:
    """The cuts have runs, but no copies."""
    assert mapping.vector is not None
    loop, lanes = mapping.vector.loop, mapping.vector.lanes
    context = Context(replace(GENERIC, vector_bytes=mapping.vector.bytes), scop.twins, scop.clauses.exact, names)
    writer = lane_writer(loop.counter, lanes, set(), context)
    starts = {field: start for p in nest.partials for field, start in zip(p.registers, p.operator.start, strict=True)}
    tables = {field: Array(names.name("totals"), Storage.LOCAL) for field in starts}
    sides = sorted(coordinates.free, key=lambda side: loop not in side.cut.loops)

    def place(point: Point) -> Poly:
        steps = dict(zip(coordinates.free, point, strict=True))
        return reduce(lambda rest, side: rest * side.cut.run + steps[side][1], reversed(sides), index(0))

    before: Block = ()
    after: Block = ()
    copies = []
    for point in (point for point in coordinates.points if place(point).constant % lanes == 0):
        own = {field: names.variable("total", writer.type_of(field.type)) for field in starts}
        copies.append({**coordinates.counters(point), **{writer.variable(field): own[field] for field in own}})
        for field, total in own.items():
            before += (Assign(total, Const(total.type, starts[field].value)),)
            after += (Assign(element_at(tables[field], total.type, place(point) * field.type.size), total),)
    loops = vectorise(gathering(nest, None, mapping.unroll, names), loop.counter, lanes, context, partial=starts)

    steps = {side: names.variable("step", INDEX) for side in coordinates.free}
    point = tuple((0, index(step)) for step in steps.values())
    totals = {field: element_at(table, field.type, place(point) * field.type.size) for field, table in tables.items()}
    ending = guarded(coordinates.owns(point), substitute(ending, {**coordinates.counters(point), **totals}))
    for side in sides:
        ending = (For(steps[side], index(0), index(side.cut.run), ending),)
    block = before + jam_copies(loops, copies, names, independent=True) + after + ending
    for field, table in tables.items():
        block = (Local(table, Var(POINTER, table.name), index(len(coordinates.points) * field.type.size), block),)
    return block
