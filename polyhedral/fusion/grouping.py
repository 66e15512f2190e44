"""The cost model's choice of groups: from the last stage backwards, each takes in what fits the cache."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from mdhcc.polyhedral.fusion.flow import Flow, Pairs, Touched, Value, results_of, share_variables, values_by_stage
from mdhcc.polyhedral.fusion.footprints import footprint
from mdhcc.polyhedral.fusion.groups import Group, Member, Producer, Span
from mdhcc.polyhedral.fusion.joining import joined
from mdhcc.polyhedral.fusion.stages import Stage, is_long
from mdhcc.polyhedral.fusion.typical import SIDE, Typical
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.partial_results import check_cuttable
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting

_PROBE = 16
"""The rows of the strips at which spans are measured."""
_WIDEST_HALO = 32
"""Each run of strips that a thread starts has to compute this first."""
_STRIP = 4
_MOST_ANCHORS = 6


def grouped(stages: Sequence[Stage], flow: Flow, setting: Setting) -> list[Stage | Group]:
    """A group stands where its last stage stood."""
    waiting, found = list(stages), values_by_stage(stages)
    result: list[Stage | Group] = []
    while waiting:
        seed = waiting.pop()
        axes = _axes(seed, flow) if _is_cuttable(seed, setting) else ()
        drafts = [_grown(Member(seed, *each, Span.fresh(setting)), waiting, found, flow, setting) for each in axes]
        best = max(drafts, key=lambda draft: (draft.wishes_met, draft.gain, draft.has_room), default=None)
        for value, why in best.refusals.items() if best else ():
            flow.why_whole.setdefault(value.array, why)
        if best and best.gain:
            result.append(best.committed())
            members = best.stages
            waiting = [stage for stage in waiting if stage not in members]
        else:
            result.append(seed)
    return result[::-1]


def _grown(seed: Member, earlier: Sequence[Stage], found: Touched, flow: Flow, setting: Setting) -> _Draft:
    """If only some of an array's writers could join, it starts again without them."""
    refusals: dict[Value, str] = {}
    while True:
        draft = _Draft.of(seed, flow, setting)
        draft.refusals = dict(refusals)
        draft.grow(earlier, found)
        partial = [buffer.value for buffer in draft.group.buffers if buffer.value.writers[0] not in draft.stages]
        if not partial:
            return draft
        refusals |= {value: draft.refusals.get(value, "its stages cannot all be cut into strips") for value in partial}


def _is_cuttable(stage: Stage, setting: Setting) -> bool:
    try:
        for update in stage.totals:
            check_cuttable(update.operator, "", setting)
    except InapplicableError:
        return False
    return True


def _axes(stage: Stage, flow: Flow) -> Iterator[tuple[tuple[For, ...], For]]:
    """The loops that may be a group's batch and its rows, the smallest strips first."""
    band = stage.sweep
    if not band or not all(map(flow.has_known_bounds, band)):
        return
    long = [loop for loop in band if is_long(loop)]
    options = long if len(long) == 1 or _has_long_loops(stage) else long[:-1]
    yield from ((band[: band.index(rows)], rows) for rows in reversed(options))
    yield from (((), rows) for rows in options if rows is not band[0] and not stage.totals)


def _has_long_loops(stage: Stage) -> bool:
    """Whether its band holds a loop along a row, as a softmax does."""
    stores = (use for use in stage.uses if use.access.writes)
    return any(
        is_long(loop) and loop.counter in use.element.variables
        for use in stores
        for loop in use.loops[len(stage.sweep) :]
    )


@dataclass
class _Draft:
    group: Group
    flow: Flow
    setting: Setting
    probes: list[Typical]
    """The spans of the first strip, of two in the middle and of the last."""
    twins: Pairs = field(default_factory=set)
    refusals: dict[Value, str] = field(default_factory=dict)

    @staticmethod
    def of(seed: Member, flow: Flow, setting: Setting) -> _Draft:
        group = Group(Span.fresh(setting), (seed,))
        first, stop = flow.typical(seed.rows.start), flow.typical(seed.rows.stop)
        height = min(_PROBE, max((stop - first) // 4, 1))
        starts = [first, (first + stop) // 2 - height, (first + stop) // 2, stop - height]
        strips = (group.strip.set_to(index(start), index(start + height)) for start in starts)
        return _Draft(group, flow, setting, [flow.typical.after(strip + group.ranging) for strip in strips])

    @property
    def stages(self) -> set[Stage]:
        return {member.stage for member in self.group.members}

    @property
    def gain(self) -> int:
        """The arrays that stay in cache."""
        shared = len(self.group.anchors) - 1 if not any(a.stage.reused for a in self.group.anchors) else 0
        return _MOST_ANCHORS * len(self.group.buffers) + shared

    @property
    def wishes_met(self) -> int:
        loops = {loop_name(member.rows) for member in self.group.members}
        wishes = (self.setting.wishes.get(str(buffer.value.array)) for buffer in self.group.buffers)
        return sum(wish is not None and wish.loop in loops for wish in wishes)

    @property
    def has_room(self) -> bool:
        """Whether its strips can grow to what a convolution needs, which is more than one row of pixels."""
        seed = self.group.anchors[0]
        is_in_a_row = len(seed.batch) > 1 and len(seed.stage.sweep) - len(seed.axes) < 2
        return not (is_in_a_row and any(stage.reused for stage in self.stages))

    def committed(self) -> Group:
        self.flow.keep_apart(self.twins)
        for buffer in self.group.buffers:
            self.flow.do_without(buffer.value.array)
        return self.group

    def grow(self, earlier: Sequence[Stage], found: Touched) -> None:
        group, near = self.group, self._neighbours(found)
        for position in reversed(range(len(earlier))):
            if group is not self.group:
                group, near = self.group, self._neighbours(found)
            if (stage := earlier[position]) not in near:
                continue
            stages, results = self.stages, results_of(stage, found)
            passed = [other for other in earlier[position + 1 :] if other not in stages]
            feeds = any(stages.intersection(value.stages) for value in results)
            is_open = all(value.array in self.flow.intermediates and value not in self.refusals for value in results)
            if feeds and is_open and stage.spine:
                try:
                    self._add_producer(stage, results, passed, found)
                    continue
                except InapplicableError as error:
                    self.refusals |= dict.fromkeys(results, str(error))
            if any(map(self.group.producer_of, results)):
                return
            if len(self.group.anchors) < _MOST_ANCHORS and (anchor := self._anchor(stage, found)):
                self._add_anchor(anchor, passed)

    def _neighbours(self, found: Touched) -> set[Stage]:
        """Only a stage that shares a value with a member can join."""
        return {other for stage in self.stages for value in found[stage] for other in value.stages}

    def _add_producer(self, stage: Stage, results: Sequence[Value], passed: Sequence[Stage], found: Touched) -> None:
        writers, stages, earlier = results[0].writers, self.stages, self.group.producer_of(results[0])
        later = (other for value in results for other in value.stages[value.stages.index(stage) + 1 :])
        if outside := next((other for other in later if other not in stages), None):
            raise InapplicableError(f"the stage of {outside} uses it too, and runs at another time")
        everything = [value for writer in writers for value in results_of(writer, found)]
        if any(value.writers != writers for value in everything) or (earlier is None and stage is not writers[-1]):
            raise InapplicableError("the stages that write it have other results too")
        twins: Pairs = set()
        own = {value.array for value in results}
        if not self.flow.may_pass(stage, passed, twins, own) or self._shares_variables(stage):
            raise InapplicableError("a later stage overwrites what it is computed from")
        if any(self._ties(stage, member, twins, own) for member in self.group.members):
            raise InapplicableError("its readers overwrite what it is computed from")
        producer, tracing = joined(stage, results, self.group, self.flow, self.setting)
        probes = [probe.after(tracing) for probe in self.probes]
        producer = self._measured(producer, probes)
        group = self.group.with_producer(producer, tracing)
        if group.halo > _WIDEST_HALO or (not producer.slides and producer.overlap > _WIDEST_HALO * producer.pace):
            raise InapplicableError("a strip would need too many of its rows")
        if len(group.producers) > 1 and sum(map(_bytes_held, group.producers)) > self.setting.machine.l2_bytes:
            raise InapplicableError("the group's buffers already fill the cache")
        self.group, self.probes, self.twins = group, probes, self.twins | twins

    def _ties(self, stage: Stage, member: Member, twins: Pairs, ignored: set[Array]) -> list[Array]:
        """The whole arrays that keep it before the member."""
        buffered = {b.value.array for b in self.group.buffers if member.stage in b.value.stages}
        return self.flow.conflicts(stage, member.stage, twins, ignored | buffered)

    def _shares_variables(self, stage: Stage) -> bool:
        return any(share_variables(stage, other) or share_variables(other, stage) for other in self.stages)

    def _measured(self, producer: Producer, probes: Sequence[Typical]) -> Producer:
        strip, overlaps, paces = self.group.strip, [], []
        for buffer in producer.buffers:
            ends = [[probe(span.start) + probe(span.stop) for probe in probes] for span in (buffer.span, strip)]
            filled = [number for number, probe in enumerate(probes) if probe(buffer.span.is_filled)] or [0]
            moved, travelled = (abs(each[filled[-1]] - each[filled[0]]) for each in ends)
            if not moved or not travelled:
                raise InapplicableError("a strip would need too many of its rows")
            stores = [use for use in buffer.value.uses if use.access.writes]
            if not all(footprint(stores, d, self.flow.is_known) for d in range(len(stores[0].element.subscripts))):
                raise InapplicableError("its extent is not known beforehand")
            paces.append(moved / travelled)
            overlaps.append(
                max(probe(buffer.span.extent) for probe in probes) - round(paces[-1] * probes[0](strip.extent))
            )
        slides = max(overlaps) > 0 and _can_slide(producer, probes)
        return replace(producer, slides=slides, overlap=max(*overlaps, 0), pace=max(paces))

    def _anchor(self, stage: Stage, found: Touched) -> Member | None:
        """One that has rows like the others', and shares with them what is worth sharing."""
        seed, typical, stages = self.group.anchors[0], self.flow.typical, self.stages
        depth = seed.stage.sweep.index(seed.rows)
        if len(stage.band) <= depth or not all(map(self.flow.has_known_bounds, stage.band)):
            return None
        batch, rows = stage.band[: len(seed.batch)], stage.band[depth]
        if any((a.start, a.stop) != (b.start, b.stop) for a, b in zip(batch, seed.batch, strict=True)):
            return None
        if abs(typical(rows.start - seed.rows.start)) + abs(typical(rows.stop - seed.rows.stop)) > _PROBE:
            return None
        inputs = (value for value in found[stage] if stage in value.readers and stages.intersection(value.readers))
        shares = any(value.array in self.flow.intermediates for value in inputs)
        feeds = any(stages.intersection(value.readers) for value in results_of(stage, found))
        streams = len(stage.band) > 1 and not stage.reused and not seed.stage.reused
        return Member(stage, batch, rows, Span.fresh(self.setting)) if shares or (feeds and streams) else None

    def _add_anchor(self, anchor: Member, passed: Sequence[Stage]) -> None:
        twins: Pairs = set()
        if not self.flow.may_pass(anchor.stage, passed, twins) or self._shares_variables(anchor.stage):
            return
        for member in self.group.members:
            tied = self._ties(anchor.stage, member, twins, set())
            if tied and not (member in self.group.anchors and all(self._are_aligned(a, anchor, member) for a in tied)):
                return
        self.group = replace(self.group, anchors=(*self.group.anchors, anchor))
        strip = index(self.group.strip.start), index(self.group.strip.stop)
        self.probes, self.twins = [probe.after(anchor.within(*strip)) for probe in self.probes], self.twins | twins

    def _are_aligned(self, array: Array, *members: Member) -> bool:
        """Whether each of its elements belongs to one row of one plane, for both."""
        if array.storage is Storage.UNKNOWN or not all(array in member.stage.arrays for member in members):
            return False
        uses = [(use.element.subscripts, member) for member in members for use in member.stage.uses_of(array)]

        def is_driven(axis: int, dimension: int) -> bool:
            margins = {subscripts[dimension] - member.axes[axis].counter for subscripts, member in uses}
            return len(margins) == 1 and self.flow.is_known(margins.pop())

        return all(any(is_driven(axis, d) for d in range(len(uses[0][0]))) for axis in range(len(members[0].axes)))


def _bytes_held(producer: Producer) -> float:
    points = (producer.overlap + _STRIP * producer.pace) * min(producer.pace, 1) * SIDE
    return points * sum(buffer.value.uses[0].element.type.size for buffer in producer.buffers)


def _can_slide(producer: Producer, probes: Sequence[Typical]) -> bool:
    """Whether its strips move forwards, its rows stay as they are read, and no lanes have to go round a ring."""
    for span in producer.spans:
        starts = [probe(span.start) for probe in probes if probe(span.is_filled)]
        if any(first > second for first, second in pairwise(starts)):
            return False
    return not any(buffer.is_along_lanes or buffer.value.is_updated_after_a_read for buffer in producer.buffers)
