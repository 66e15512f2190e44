"""The choice of groups and their tiles: from the last stage backwards, each takes in what pays and fits."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.fusion.flow import Flow, Pairs, Value, values
from mdhcc.polyhedral.fusion.stages import FEW, Stage, is_long
from mdhcc.polyhedral.fusion.work import operations
from mdhcc.polyhedral.gpu.costs import work
from mdhcc.polyhedral.gpu.groups import Group, Passed, row_major
from mdhcc.polyhedral.gpu.shapes import GROUP_ITEMS
from mdhcc.polyhedral.gpu.windows import Window
from mdhcc.polyhedral.machine import KIB
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting

_LONGEST_POINT = 400
"""In statements. A stage that runs more for each point gains little, and has better mappings by itself."""
_MOST_REPEATS = 2.5
"""How often a point may be computed, on average."""
_BYTE = 4
"""What it costs to move one to or from global memory, in operations."""
_PHASE = 20
"""What a work-item spends on a barrier, and on finding its points."""
_ROW = 16
"""What a processor spends on starting and ending a row, in points."""
_SIDES = (16, 32, 64, 128, 256), (2, 4, 8, 16, 32, 64), (1, 4, 8)
"""Of a tile, from its rows outwards."""
_LENGTHS = ((256, 1024, 4096),)
"""Of a tile with one long loop."""
_EXTENTS = 512, 512, 32
"""Of the loops whose extents are not known, likewise. They tell how much of the last tiles is idle."""


def team(device: Device) -> int:
    """A processor takes a tile's loops as they are."""
    return GROUP_ITEMS if device.warp > 1 else 1


def grouped(stages: Sequence[Stage], flow: Flow, device: Device, setting: Setting) -> list[Stage | Group]:
    """A group stands where its anchor stood."""
    waiting, found = list(stages), values(stages)
    result: list[Stage | Group] = []
    while waiting:
        anchor = waiting.pop()
        inputs = [value.array for value in found if anchor in value.readers and value.array in flow.intermediates]
        if obstacle := _obstacle(anchor, flow):
            flow.why_whole |= dict.fromkeys(inputs, f"{anchor}, which reads it, {obstacle}")
        elif inputs:
            numbers = [setting.counter(f"{loop.counter}.tile") for loop in row_major(anchor)]
            draft = _Draft([Group.of(anchor, sizes, numbers) for sizes in _tiles(anchor, device)], flow, device)
            if group := draft.grown(waiting, found):
                result.append(group)
                waiting = [stage for stage in waiting if stage not in group.boxes]
                continue
        result.append(anchor)
    return result[::-1]


def _obstacle(stage: Stage, flow: Flow) -> str | None:
    if not any(map(is_long, stage.band)) or not stage.writes or not all(map(flow.has_known_bounds, stage.band)):
        return "cannot be cut into tiles"
    return "has long loops for each point" if stage.reused or work(stage.body) > _LONGEST_POINT else None


def _tiles(anchor: Stage, device: Device) -> list[tuple[int, ...]]:
    """The sizes that are worth a look. A short loop, such as one over colours, is taken whole or one at a time."""
    loops, items = row_major(anchor), team(device)
    long = [loop for loop in loops if is_long(loop)]
    sides = dict(zip(reversed(long), _SIDES if len(long) > 1 else _LENGTHS, strict=False))
    options = []
    for loop in loops:
        own = sides.get(loop, (1,) if loop in long else (1, FEW))
        options.append(sorted({max(min(side, loop.extent.value or side), 1) for side in own}))

    def area(sizes: Sequence[int]) -> int:
        return math.prod(size for loop, size in zip(loops, sizes, strict=True) if loop in long)

    fewest, most = (items, 4 * items) if items > 1 else (1024, 8192)
    fitting = [sizes for sizes in product(*options) if area(sizes) <= most]
    fewest = min(fewest, max(map(math.prod, fitting)))
    return [sizes for sizes in fitting if math.prod(sizes) >= fewest]


@dataclass
class _Draft:
    groups: list[Group]
    """The same stages, in the tiles that have fitted so far."""
    flow: Flow
    device: Device
    twins: Pairs = field(default_factory=set)
    gain: float = 0

    def grown(self, earlier: Sequence[Stage], found: Sequence[Value]) -> Group | None:
        """Commits to the best tile, unless the anchor stays alone."""
        for stage in reversed(earlier):
            members = self.groups[0].boxes
            results = [value for value in found if stage in value.writers]
            if stage not in members and any(reader in members for value in results for reader in value.readers):
                try:
                    self._add(results, earlier, found)
                except InapplicableError as error:
                    self.flow.why_whole |= {v.array: str(error) for v in results if v.array in self.flow.intermediates}
        if not self.groups[0].buffers:
            return None
        self.flow.keep_apart(self.twins)
        for buffer in self.groups[0].buffers:
            self.flow.do_without(buffer.passed.value.array)
        return max(self.groups, key=self._gain)

    def _add(self, results: Sequence[Value], earlier: Sequence[Stage], found: Sequence[Value]) -> None:
        twins = self._check(results, earlier, found)
        passed, grown = [Passed(value, self.flow.is_known) for value in results], []
        refusals = []
        for group in self.groups:
            try:
                grown.append(group.with_results(passed))
            except InapplicableError as error:
                refusals.append(error)
        if not grown:
            raise refusals[0]
        if not (grown := [group for group in grown if group.local_bytes <= _local_bytes(self.device)]):
            raise InapplicableError("its buffer would not fit in local memory")
        grown = [group for group in grown if all(self._repeats(group, w) <= _MOST_REPEATS for w in results[0].writers)]
        if (gain := max(map(self._gain, grown), default=0)) <= self.gain:
            raise InapplicableError("the tiles would compute too much of it again")
        self.groups, self.gain, self.twins = grown, gain, self.twins | twins

    def _check(self, results: Sequence[Value], earlier: Sequence[Stage], found: Sequence[Value]) -> Pairs:
        """That their writers may run in each tile, given that the twins in the answer lie apart."""
        group, writers, twins = self.groups[0], results[0].writers, Pairs()
        everything = (value for value in found if any(writer in value.writers for writer in writers))
        if any(value.writers != writers or value.array not in self.flow.intermediates for value in everything):
            raise InapplicableError("the stages that write it have other results too")
        if outside := next((r for value in results for r in value.readers if r not in group.boxes), None):
            raise InapplicableError(f"{outside} reads it too, and is in another kernel")
        for writer in writers:
            if obstacle := _obstacle(writer, self.flow):
                raise InapplicableError(f"its stage {obstacle}")
            later = (*earlier[earlier.index(writer) + 1 :], group.anchor)
            if not self.flow.may_pass(writer, later, twins, set(writer.writes)):
                raise InapplicableError("a later stage overwrites what it is computed from")
        return twins

    def _share(self, group: Group, windows: Iterable[Window]) -> float:
        """The points that would fall to a tile, if no two tiles had any in common."""
        own = list(windows)
        blind = (loop for loop in group.tiles if not any(loop.counter in window.first.variables for window in own))
        return math.prod(float(window.pace or window.count) for window in own) / self.flow.typical.points(blind)

    def _repeats(self, group: Group, stage: Stage) -> float:
        windows = group.boxes[stage].values()
        return math.prod(window.count for window in windows) / self._share(group, windows)

    def _gain(self, group: Group) -> float:
        """In operations for each of the anchor's points, against a kernel for each stage."""
        items, spill, total = team(self.device), _spill(group), 0.0
        for buffer in group.buffers:
            total += 2 * _BYTE * sum(buffer.passed.planes.values()) * self._share(group, buffer.windows)
        for stage, box in group.boxes.items():
            *outer, row = (window.count for window in box.values())
            slots = math.prod(outer) * (row + _ROW * (items == 1))
            total -= (slots * spill - self._share(group, box.values())) * _weight(stage) + _PHASE * items
        return total / math.prod(window.count for window in group.boxes[group.anchor].values())


def _spill(group: Group) -> float:
    """How many times as many points the tiles have as the anchor."""
    box, total = group.boxes[group.anchor], 1.0
    for loop, guess in zip(reversed([*filter(is_long, row_major(group.anchor))]), _EXTENTS, strict=False):
        size, extent = box[loop.counter].count, loop.extent.value
        total *= math.ceil(extent / size) * size / extent if extent else 1 + (size - 1) / (2 * guess)
    return total


def _local_bytes(device: Device) -> int:
    """Several work-groups should fit in a compute unit. Every OpenCL device has the lower figure."""
    return min(max(device.local_bytes, 32 * KIB), 48 * KIB)


@lru_cache(maxsize=256)
def _weight(stage: Stage) -> float:
    """The operations and accesses of one point."""
    in_loops = work(stage.body) / len(stage.body) if stage.has_inner_loops else 1
    return (operations(stage.body) + len({use.element for use in stage.uses})) * in_loops
