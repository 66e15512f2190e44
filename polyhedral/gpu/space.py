"""The mappings that the tuner may try for a kernel."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import cache, cached_property

from mdhcc.polyhedral.device import Device, MatrixUnit
from mdhcc.polyhedral.gpu import defaults
from mdhcc.polyhedral.gpu.chains import draw_factors
from mdhcc.polyhedral.gpu.estimates import Demands
from mdhcc.polyhedral.gpu.legality import most_items, objection, requirement
from mdhcc.polyhedral.gpu.mapping import Mapping, Version
from mdhcc.polyhedral.gpu.offloaded import Offloaded, kernels_of
from mdhcc.polyhedral.gpu.scripts import why_fixed
from mdhcc.polyhedral.gpu.shapes import Shape
from mdhcc.polyhedral.gpu.sizes import FACTORS, Ranges, Size, Sizer, Sizes
from mdhcc.polyhedral.gpu.structures import Trips, skeletons
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block

_ATTEMPTS = 40
"""To draw or to mutate, before the result is known to be rare."""
_SAMPLES = 12
"""Of a structure's sizes, of which the estimate picks one."""
_MOST_WARPS = 16
_STAGED_WORDS, _DIRECT_WORDS = 128, 32
"""Of partial results, in a work-item. Without local memory, operands need the other registers."""


def spaces(block: Block, device: Device, scop: Scop, trips: Trips) -> list[MappingSpace]:
    """One for each kernel of a placement that commands can steer."""
    return [MappingSpace(kernel, device, scop, trips) for kernel in kernels_of(block) if not why_fixed(kernel)]


class MappingSpace:
    """Every version that it gives is legal, and `spell` gives its commands."""

    def __init__(self, kernel: Offloaded, device: Device, scop: Scop, trips: Trips) -> None:
        self.kernel = kernel
        self._shape = Shape(kernel.nest, device, scop)
        self._sizer = Sizer(self._shape, cache(lambda loop: max(trips(loop), 1)))

    def structures(self) -> list[Version]:
        """The defaults, whatever their conditions, and then each structural choice at promising sizes."""
        return [*map(self._version, self._structures)]

    def drawn(self, rng: random.Random) -> Version:
        """Each structure is as likely as any other."""
        mapping = self._sized(rng.choice([*self._skeletons]), rng) if self._skeletons else None
        return self._version(mapping or rng.choice(self._structures))

    def mutated(self, version: Version, rng: random.Random) -> Version | None:
        """It differs by one step in one size, or a factor moves from one size to another."""
        mapping = version.mapping
        sizes, ranges = self._sizer.sizes(mapping), self._sizer.ranges(mapping)
        for _ in range(_ATTEMPTS if ranges else 0):
            changed = self._sizer.resized(mapping, dict(_moves(sizes, ranges, rng)))
            if changed != mapping and self._is_legal(changed) and self._excess(changed) <= self._excess(mapping):
                return self._version(changed)
        return None

    def estimate(self, version: Version) -> float:
        """A rough time, in no particular unit."""
        return Demands(version.mapping, self._sizer).time

    def features(self, version: Version) -> dict[str, float]:
        """Logarithms of counts. All kernels have the same keys."""
        return Demands(version.mapping, self._sizer).features

    @cached_property
    def _structures(self) -> list[Mapping]:
        given = [version.mapping for version in (*self.kernel.versions, *defaults.candidates(self._shape))]
        return list(dict.fromkeys([*filter(self._is_legal, given), *self._skeletons.values()]))

    @cached_property
    def _skeletons(self) -> dict[Mapping, Mapping]:
        """Those that have legal sizes, each with the best that a few draws find."""
        rng, found = random.Random(0), {}
        for skeleton in skeletons(self._shape, self._sizer.trips):
            if first := self._sized(skeleton, rng):
                samples = [first, *filter(None, (self._sized(skeleton, rng) for _ in range(_SAMPLES)))]
                found[skeleton] = min(samples, key=lambda mapping: Demands(mapping, self._sizer).time)
        return found

    def _sized(self, skeleton: Mapping, rng: random.Random) -> Mapping | None:
        """The bounds that tie the chains together are too slow to enumerate, so they reject draws instead."""
        ranges = self._sizer.ranges(skeleton)
        for attempt in range(_ATTEMPTS):
            sizes = {size: rng.choice(values) for size, values in ranges.items()}
            for names, least, most in self._chains(skeleton, attempt * 4 // _ATTEMPTS):
                chain = [size for size in ranges if size.name in names]
                sizes |= zip(chain, draw_factors(tuple(ranges[size] for size in chain), least, most, rng), strict=True)
            mapping = self._sizer.resized(skeleton, sizes)
            if not self._excess(mapping) and self._is_legal(mapping):
                return mapping
        return None

    def _chains(self, skeleton: Mapping, setbacks: int) -> Iterator[tuple[tuple[str, ...], int, int]]:
        """The sizes that share a resource, and the bounds on their product. These shrink where draws keep failing."""
        device, staging = self._shape.device, skeleton.staging
        words = (_STAGED_WORDS if staging else _DIRECT_WORDS) // max(self._shape.words, 1)
        if staging and staging.unit is not MatrixUnit.NONE:
            words //= 2  # the run is fixed
        yield ("run", "copies"), 1, words >> 2 * setbacks
        yield ("warps",), 1, min(most_items(device) // device.warp, _MOST_WARPS) >> setbacks
        if device.warp == 1:
            yield ("lanes",), 1, most_items(device) >> 2 * setbacks
        else:
            yield ("lanes",), device.warp if setbacks < 3 else 1, device.warp

    def _excess(self, mapping: Mapping) -> int:
        """The cuts that are too wide for their loops: half a tile is empty, or a default would run instead."""
        if mapping.staging and mapping.staging.unit is not MatrixUnit.NONE:
            return sum(cut.tile >= max(2 * self._sizer.extent(cut), 128) for cut in mapping.cuts)
        return sum(cut.tile >= 2 * (n := self._sizer.extent(cut)) or cut.run > n for cut in mapping.cuts)

    def _is_legal(self, mapping: Mapping) -> bool:
        return objection(mapping, self._shape) is None

    def _version(self, mapping: Mapping) -> Version:
        return Version(
            requirement(mapping, self.kernel.nest), mapping, "it is being tuned", self.kernel.versions[0].kernel
        )


def _moves(sizes: Sizes, ranges: Ranges, rng: random.Random) -> Iterator[tuple[Size, int]]:
    size, is_up = rng.choice([*ranges]), rng.random() < 0.5
    yield size, _next(sizes[size], ranges[size], is_up)
    partners = [
        other
        for other in ranges
        if other != size and other.name in FACTORS and (other.name == size.name or other.place == size.place)
    ]
    if size.name in FACTORS and partners and rng.random() < 0.5:
        other = rng.choice(partners)
        yield other, _next(sizes[other], ranges[other], not is_up)


def _next(value: int, values: tuple[int, ...], is_up: bool) -> int:
    if is_up:
        return min((each for each in values if each > value), default=value)
    return max((each for each in values if each < value), default=value)
