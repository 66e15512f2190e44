"""A reduction that work-groups share: each leaves its partial results in a table, which a second kernel joins."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends.gpu.coordinates import Definitions
from mdhcc.backends.gpu.ir import GROUP, Allocate, digit, element_at
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Mapping, pieces
from mdhcc.polyhedral.gpu.shapes import position
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, For
from mdhcc.polyhedral.nests import volume


class Parts:
    def __init__(self, nest: GridNest, mapping: Mapping, wanted: Poly, groups: Poly, host: Definitions) -> None:
        """`groups` are those of one part."""
        assert mapping.split is not None
        loop, names = mapping.split.loop, host.names
        tiles = [cut.tile for cut in mapping.cuts if loop in cut.loops]
        granule = mapping.staging.depth if mapping.staging else max(tiles, default=1)
        wanted = host.named("wanted", wanted)
        share = host.named("share", maximum(pieces(pieces(loop.extent, wanted), granule), 1) * granule)
        self.parts = host.named("parts", maximum(pieces(loop.extent, share), 1))
        self.is_shared = compare(Op.GREATER, self.parts, 1)

        part, definitions = names.variable("part", INDEX), Definitions(names)
        start = definitions.named("start", loop.start + share * part)
        own = replace(loop, start=start, stop=definitions.named("stop", minimum(loop.stop, start + share)))
        self.bounds: Block = (Assign(part, digit(GROUP, groups, None)), *definitions.block)
        self.first = replace(nest, reduced=tuple(own if each == loop else each for each in nest.reduced))

        place, points = position(nest.free), host.named("points", volume(nest.free))
        tables = {
            field: element_at(
                Array(names.name("partials"), Storage.LOCAL), field.type, (points * part + place) * field.type.size
            )
            for field in nest.registers
        }
        sizes = (Allocate(table.array, points * self.parts * table.type.size) for table in tables.values())
        self.allocations = tuple(sizes)
        self.offers: Block = tuple(Assign(table, field) for field, table in tables.items())
        joins = tuple(partial.joined([tables[field] for field in partial.registers]) for partial in nest.partials)
        self.second = replace(nest, setup=(), reduced=(For(part, index(0), self.parts, ()),), body=joins)
