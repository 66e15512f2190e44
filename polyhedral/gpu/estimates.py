"""What a mapping asks of a device at given sizes: counts for a learnt model, and a rough time made of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu.legality import UNIT_ITEMS, UNIT_REGISTERS, body_copies, local_bytes, register_budget
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping
from mdhcc.polyhedral.gpu.shapes import Shape, is_contiguous
from mdhcc.polyhedral.gpu.sizes import FACTORS, Sizer
from mdhcc.polyhedral.gpu.tiles import CHUNK, Tile
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.memory import Element

_GPU_UNITS, _PROCESSOR_UNITS = 80, 4
"""Typical. The real number is known only at run time."""
_NODES_PER_OPERATION = 40
_SECTOR = 32
_GATHER = 2
"""A load into one lane of a vector."""
_VECTOR_REGISTERS = 16
_LATENCY = 4
"""Of an addition, in the instructions that could start meanwhile."""
_BUSY_WARPS = 8
"""With fewer in a compute unit, it waits."""
_GROUP, _BARRIER, _LAUNCH = 60, 60, 5000
"""The fixed costs, in instructions."""
_TENSOR_GAIN = {MatrixUnit.NONE: 1, MatrixUnit.WARP: 12, MatrixUnit.WARP_GROUP: 20}


@dataclass(frozen=True)
class Demands:
    mapping: Mapping
    sizer: Sizer

    @property
    def time(self) -> float:
        """In instructions of one compute unit. It ranks mappings, and has not been fitted to any device."""
        mapping, warps = self.mapping, math.ceil(self.mapping.items / self._shape.device.warp)
        waves = math.ceil(self.groups / self._units)
        step = (self.operations + self.accesses + 2 / mapping.unroll) * max(self.pressure, 1) ** 2
        if self._is_processor:
            chains = body_copies(mapping) if self._shape.nest.reduced else _LATENCY
            group = warps * self.iterations * max(step, _LATENCY * self.operations / chains)
        else:
            idle = max(_BUSY_WARPS / (warps * min(self.resident, waves)), 1)
            group = warps * (self.iterations * step + self.barriers * _BARRIER) * idle
        return waves * (group + warps * self.points + _GROUP) + _LAUNCH * (1 + (self.parts > 1))

    @property
    def features(self) -> dict[str, float]:
        mapping, nest = self.mapping, self._shape.nest
        staging, free, nothing = mapping.staging, mapping.free_cuts(nest), Cut(())
        first, second, *_ = *free, nothing, nothing
        sides = {"first": first, "second": second, "shared": self._shared or nothing}
        counts = {
            **{f"{side}_{name}": getattr(cut, name) for side, cut in sides.items() for name in FACTORS},
            **{f"{side}_extent": self.sizer.extent(cut) for side, cut in sides.items()},
            **{name: getattr(self, name) for name in ("time", "groups", "parts", "points", "iterations", "waste")},
            **{name: getattr(self, name) for name in ("operations", "accesses", "pressure", "resident", "barriers")},
            "items": mapping.items,
            "unroll": mapping.unroll,
            "occupancy": mapping.occupancy,
            "vector_bytes": mapping.vector.bytes if mapping.vector else 0,
            "local_bytes": local_bytes(mapping, nest),
            "depth": staging.depth if staging else 0,
            "stages": staging.stages if staging else 0,
            "turned_tiles": sum(not tile.is_straight for tile in staging.tiles) if staging else 0,
            "tensor_gain": _TENSOR_GAIN[self._unit],
            "contiguous_first": sum(
                is_contiguous(e, cut.loops[-1]) for e in self._elements for cut in mapping.cuts[:1]
            ),
        }
        return {name: math.log2(1 + count) for name, count in counts.items()}

    @cached_property
    def points(self) -> int:
        """Of a work-item."""
        return math.prod(cut.points for cut in self._free)

    @cached_property
    def parts(self) -> int:
        if not (split := self.mapping.split):
            return 1
        return max(min(self._units * split.groups // self._tiles, self.sizer.trips(split.loop) // split.least), 1)

    @property
    def groups(self) -> int:
        return self._tiles * self.parts

    @property
    def waste(self) -> float:
        """The points of all tiles, for each that exists."""
        return self._tiles * math.prod(cut.tile / self.sizer.extent(cut) for cut in self._free)

    @cached_property
    def iterations(self) -> int:
        """How often a work-item runs the copies of the body."""
        total = math.prod(map(self.sizer.trips, self._shape.nest.reduced))
        return math.ceil(total / self.parts / (self._shared.tile if self._shared else 1))

    @cached_property
    def operations(self) -> float:
        """In one iteration. A vector that is wider than the device's takes several."""
        vector, copies = self.mapping.vector, body_copies(self.mapping)
        width = max(vector.bytes / self._shape.device.vector_bytes, 1) if vector else 1
        return copies * width * max(self._shape.weight / _NODES_PER_OPERATION, 1) / _TENSOR_GAIN[self._unit]

    @cached_property
    def accesses(self) -> float:
        """Their cost in one iteration."""
        tiles = {tile.source: tile for tile in self.mapping.staging.tiles} if self.mapping.staging else {}
        return sum(self._staged(tiles[each]) if each in tiles else self._direct(each) for each in self._elements)

    @property
    def barriers(self) -> float:
        if self.mapping.staging:
            return self.iterations / self.mapping.staging.depth
        return math.log2(self._shared.items) if self._shared else 0

    @cached_property
    def pressure(self) -> float:
        """The registers that a work-item wants, for each that it has."""
        if self._is_processor:
            return (body_copies(self.mapping) * len(self._shape.nest.registers) + 3) / _VECTOR_REGISTERS
        return self._registers / register_budget(self.mapping, self._shape.device)

    @cached_property
    def resident(self) -> int:
        """The work-groups that a compute unit holds at once."""
        items, local = self.mapping.items, local_bytes(self.mapping, self._shape.nest)
        by_memory = 2 * self._shape.device.local_bytes // local if local else UNIT_ITEMS
        return max(min(UNIT_ITEMS // items, UNIT_REGISTERS // (items * self._registers), by_memory), 1)

    def _direct(self, element: Element) -> float:
        """Contiguous elements share an access: those of a vector, or those that a warp finds in a sector."""
        moving = [cut for cut in self.mapping.cuts if any(loop.counter in element.variables for loop in cut.loops)]
        count, vector = math.prod(cut.points for cut in moving), self.mapping.vector
        along = next((cut for cut in moving if is_contiguous(element, cut.loops[-1])), Cut(()))
        if vector and vector.loop.counter in element.variables:
            return count / vector.lanes if vector.loop in along.loops else count * _GATHER
        if self._is_processor:  # its compiler may make vectors of a run
            return count if vector else count / math.sqrt(min(along.run, _SECTOR / element.type.size))
        lanes = min(math.prod(cut.lanes for cut in moving), self._shape.device.warp)
        return count * max(lanes / min(along.lanes * along.run, _SECTOR / element.type.size), 2)

    def _staged(self, tile: Tile) -> float:
        assert self.mapping.staging
        size, moving = tile.source.type.size, [c for c in self._free if c.loops[0].counter in tile.source.variables]
        run = next((cut.run for cut in moving if cut.loops[0] in tile.axes[0].loops), 1)
        together = min(run, CHUNK / size) if self._unit is MatrixUnit.NONE else 4 * CHUNK / size
        copied = math.prod(cut.tile for cut in moving) / self.mapping.items * size / CHUNK
        return math.prod(cut.points for cut in moving) / together + copied * (16 if tile.is_straight else 24)

    @property
    def _shape(self) -> Shape:
        return self.sizer.shape

    @property
    def _is_processor(self) -> bool:
        return self._shape.device.warp == 1

    @property
    def _units(self) -> int:
        return _PROCESSOR_UNITS if self._is_processor else _GPU_UNITS

    @property
    def _unit(self) -> MatrixUnit:
        return self.mapping.staging.unit if self.mapping.staging else MatrixUnit.NONE

    @property
    def _registers(self) -> int:
        return body_copies(self.mapping) * max(self._shape.words, 1) * 5 // 4 + 24

    @cached_property
    def _free(self) -> list[Cut]:
        return self.mapping.free_cuts(self._shape.nest)

    @cached_property
    def _shared(self) -> Cut | None:
        return next(iter(self.mapping.shared_cuts(self._shape.nest)), None)

    @cached_property
    def _tiles(self) -> int:
        return math.prod(math.ceil((self.sizer.extent(cut) + cut.lead) / cut.tile) for cut in self._free)

    @cached_property
    def _elements(self) -> list[Element]:
        return list(dict.fromkeys(loads(self._shape.work) + stores(self._shape.work)))
