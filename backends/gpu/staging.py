"""The reduction loops of a work-group whose operands pass through local memory, several steps ahead of their use."""

from __future__ import annotations

from collections.abc import Mapping as Map
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from mdhcc.backends.gpu.coordinates import Coordinates, Definitions
from mdhcc.backends.gpu.copying import Filling, Staged
from mdhcc.backends.gpu.gathering import unrolled
from mdhcc.backends.gpu.ir import AwaitCopies, AwaitProducts, Barrier, CommitCopies, Unrolled, digit
from mdhcc.backends.gpu.tensor_cores import TensorStep
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.polyhedral.device import Device, MatrixUnit
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Staging, pieces
from mdhcc.polyhedral.gpu.products import factors
from mdhcc.polyhedral.model.dataflow import mentioned
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, For, guarded


@dataclass(frozen=True)
class Pipeline:
    nest: GridNest
    staging: Staging
    coordinates: Coordinates
    registers: Sequence[Map[Var, Var]]
    """Each point's partial results."""
    items: int
    device: Device
    names: Names

    def block(self) -> Block:
        """Every work-item of the group must run it."""
        block = self._steps()
        for loop in reversed(self.nest.reduced[: self._level]):
            block = (unrolled(loop, (*block, Barrier()), 1),)
        return block

    @cached_property
    def _level(self) -> int:
        return [loop.counter for loop in self.nest.reduced].index(self.staging.loop.counter)

    @property
    def _loop(self) -> For:
        return self.nest.reduced[self._level]

    @property
    def _window(self) -> tuple[For, ...]:
        return self.nest.reduced[self._level + 1 :]

    def _steps(self) -> Block:
        """Tensor cores that work by groups are still reading the step before, so one stage fewer can be filled."""
        staging, definitions = self.staging, Definitions(self.names)
        in_groups = staging.unit is MatrixUnit.WARP_GROUP
        ahead = staging.stages - 1 - in_groups
        count = definitions.named("steps", pieces(self._loop.extent, staging.depth))
        full = definitions.named("full", maximum(self._loop.extent, 0) // staging.depth)
        plain, aligned = (
            self.names.variable("plain", TRUTH),
            [self.names.variable("aligned", TRUTH) for _ in staging.tiles],
        )
        tests = [*map(Assign, aligned, map(self._is_aligned, self._fillings(index(0))))]
        interior = (side.exists(side.tile_start + side.cut.tile - 1) for side in self.coordinates.free)
        tests.append(Assign(plain, all_of(*aligned, *interior)))

        def fill(step: Poly) -> Block:
            fillings = self._fillings(step)
            whole = tuple(statement for filling in fillings for statement in filling.whole())
            ragged = tuple(s for filling, flag in zip(fillings, aligned, strict=True) for s in filling.ragged(flag))
            edge = guarded(compare(Op.LESS, step, count), ragged)
            return guarded(all_of(plain, compare(Op.LESS, step, full)), whole, edge) + self._if_asynchronous(
                CommitCopies()
            )

        early, step = self.names.variable("early", INDEX), self.names.variable("step", INDEX)
        arrival = (*self._if_asynchronous(AwaitCopies(ahead - 1, in_groups)), Barrier())
        start = (*definitions.block, *tests, Unrolled(early, index(0), index(ahead), fill(index(early)), times=1))
        if staging.unit is MatrixUnit.NONE:
            body = arrival + fill(index(step) + ahead) + self._in_registers(index(step), index(staging.depth))
            rest = arrival + self._in_registers(full, self._loop.extent - full * staging.depth)
            return (
                *start,
                Unrolled(step, index(0), full, body, times=1),
                *guarded(compare(Op.LESS, full, count), rest),
            )
        cores = self._tensor_step(index(step))  # Zeros past the end add nothing to a sum of products.
        if not in_groups:
            return (
                *start,
                Unrolled(step, index(0), count, arrival + fill(index(step) + ahead) + cores.by_warps(), times=1),
            )
        body = (*arrival, *cores.by_groups(), *fill(index(step) + ahead), AwaitProducts(1))
        totals = tuple(register for own in self.registers for register in own.values())
        return (*start, Unrolled(step, index(0), count, body, times=1), AwaitProducts(0, totals))

    def _if_asynchronous(self, statement: CommitCopies | AwaitCopies) -> Block:
        return (statement,) if self.device.asynchronous_copies else ()

    def _staged(self, step: Poly) -> list[Staged]:
        staging = self.staging
        starts = accumulate((tile.bytes for tile in staging.tiles), initial=0)
        stage = digit(step, 1, staging.stages) * staging.stage_bytes
        return [Staged(tile, stage + start) for tile, start in zip(staging.tiles, starts, strict=False)]

    def _fillings(self, step: Poly) -> list[Filling]:
        loop, depth = self._loop, self.staging.depth
        origin = {each.counter: each.start for each in self._window} | {loop.counter: loop.start + step * depth}
        counts = {each.counter: each.extent for each in self._window}
        counts[loop.counter] = minimum(loop.extent - step * depth, depth)
        for side in self.coordinates.free:
            (each,), tile = side.cut.loops, side.cut.tile
            origin[each.counter] = each.start + side.tile_start
            counts[each.counter] = minimum(side.extent - side.tile_start, tile)
        asynchronous = self.device.asynchronous_copies
        return [Filling(each, origin, counts, self.items, asynchronous, self.names) for each in self._staged(step)]

    def _is_aligned(self, filling: Filling) -> Expr:
        slope = filling.target.tile.source.offset.slope(self._loop.counter)
        assert slope is not None
        return filling.is_aligned([slope * self.staging.depth])

    def _in_registers(self, step: Poly, count: Poly) -> Block:
        """What is not staged is read at the nearest point that exists."""
        deep, sides = self.names.variable("deep", INDEX), self.coordinates.free
        places = [self.names.variable("place", INDEX) for _ in sides]
        iterations = {side.cut.loops[0].counter: index(place) for side, place in zip(sides, places, strict=True)}
        iterations |= {loop.counter: index(loop.counter) - loop.start for loop in self._window}
        iterations[self._loop.counter] = index(deep)
        reads = {each.tile.source: each.at(each.positions(iterations)) for each in self._staged(step)}
        counter = self._loop.start + step * self.staging.depth + deep
        block = substitute(substitute(self.nest.body, reads), {self._loop.counter: counter})
        for loop in reversed(self._window):
            block = (unrolled(loop, block),)
        steps = unrolled(replace(self._loop, counter=deep, start=index(0), stop=count), block, int(count.value is None))
        block = (*self.nest.setup, steps)
        used = mentioned(block)
        copies = [
            {place: side.in_tile(*at) for place, side, at in zip(places, sides, point, strict=True)}
            | {counter: value for counter, value in self.coordinates.clamped_counters(point).items() if counter in used}
            | dict(own)
            for point, own in zip(self.coordinates.points, self.registers, strict=True)
        ]
        return jam_copies(block, copies, self.names, independent=True)

    def _tensor_step(self, step: Poly) -> TensorStep:
        columns, rows, *_ = self.coordinates.free
        (left, right), formats = self._staged(step), {factor.source: factor.format for factor in factors(self.nest)}
        pairs = zip(self.coordinates.points, self.registers, strict=True)
        totals = {(point[1][0], *point[0]): register for point, own in pairs for register in own.values()}
        both = formats[left.tile.source], formats[right.tile.source]
        return TensorStep(self.staging, columns, rows, left, right, both, lambda *at: totals[at], self.names)
