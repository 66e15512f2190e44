"""All the mappings of a region on a device: one for each kernel that commands can steer."""

from __future__ import annotations

import random
from collections.abc import Mapping

from mdhcc.polyhedral.commands.sections import ON
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.mapping import UNITS, Version, spell
from mdhcc.polyhedral.gpu.space import spaces
from mdhcc.polyhedral.model.expressions import TRUE, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.search.features import Estimate, summed
from mdhcc.polyhedral.search.trips import Trips

Point = tuple[Version, ...]

_MUTANTS = 6
_GPU_UNITS = 100
"""About as many as a large one has."""


class DeviceSpace:
    def __init__(self, placed: Block, scop: Scop, device: Device, values: Mapping[Var, Poly], threads: int) -> None:
        self._device, self._values = device, {**values, UNITS: index(threads if device.warp == 1 else _GPU_UNITS)}
        trips = Trips(placed, values)
        self._kernels = spaces(placed, device, scop, trips)
        self._launches = [max(trips.starts.get(each.kernel.nest.loops[0].counter, 1), 1) for each in self._kernels]

    def point_of(self, placed: Block, scop: Scop) -> Point:
        """What a placement of the same region runs at these sizes."""
        kernels = (each.kernel for each in spaces(placed, self._device, scop, lambda _: 1))
        return tuple(
            next(v for v in each.versions if v is each.versions[-1] or substitute(v.condition, self._values) == TRUE)
            for each in kernels
        )

    def text(self, point: Point) -> str:
        return "; ".join([f"{ON}({self._device.language})", *map(spell, point)])

    def is_legal(self, _: Point) -> bool:
        return True

    def estimate(self, point: Point) -> Estimate:
        each = zip(self._kernels, point, self._launches, strict=True)
        return summed(Estimate(kernel.estimate(own) * count, kernel.features(own)) for kernel, own, count in each)

    def alternatives(self, point: Point, _: random.Random) -> list[list[Point]]:
        return [[_with(point, n, each) for each in kernel.structures()] for n, kernel in enumerate(self._kernels)]

    def mutants(self, point: Point, rng: random.Random) -> list[Point]:
        if not point:
            return []
        number = rng.randrange(len(point))
        found = (self._kernels[number].mutated(point[number], rng) for _ in range(_MUTANTS))
        return [_with(point, number, each) for each in found if each]

    def crossed(self, first: Point, second: Point, rng: random.Random) -> Point:
        return tuple(rng.choice(pair) for pair in zip(first, second, strict=True))

    def drawn(self, rng: random.Random) -> Point:
        return tuple(kernel.drawn(rng) for kernel in self._kernels)


def _with(point: Point, number: int, version: Version) -> Point:
    return *point[:number], version, *point[number + 1 :]
