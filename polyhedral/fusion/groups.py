"""A group: stages that run together, a strip of rows at a time.

Its *anchors* write whole arrays, and the strips share out their rows. Its other stages compute what the anchors' strip
needs into buffers, so neighbouring threads may compute a row twice.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.fusion.flow import Flow, Value
from mdhcc.polyhedral.fusion.footprints import Interval, footprint
from mdhcc.polyhedral.fusion.stages import Stage, Use, is_long
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting

FAR = 1 << 48
"""Beyond any subscript."""


@dataclass(frozen=True)
class Span:
    """Rows, between two variables that change from strip to strip. It may be empty."""

    start: Var
    stop: Var

    @staticmethod
    def fresh(setting: Setting) -> Span:
        return Span(setting.counter("from"), setting.counter("to"))

    @property
    def extent(self) -> Poly:
        return index(self.stop) - self.start

    @property
    def is_filled(self) -> Expr:
        return compare(Op.LESS, self.start, self.stop)

    def set_to(self, start: Poly, stop: Poly) -> Block:
        return Assign(self.start, start), Assign(self.stop, stop)

    def widened(self, rows: Interval) -> Block:
        return self.set_to(minimum(self.start, rows.first), maximum(self.stop, rows.last + 1))


@dataclass(frozen=True, eq=False)
class Member:
    stage: Stage
    batch: tuple[For, ...]
    """Loops over independent images or planes, which all members take one at a time."""
    rows: For
    span: Span
    """The iterations of `rows` that the strip needs."""

    @property
    def axes(self) -> tuple[For, ...]:
        return *self.batch, self.rows

    def within(self, start: Poly, stop: Poly) -> Block:
        return self.span.set_to(maximum(self.rows.start, start), minimum(self.rows.stop, stop))

    def reach(self, uses: Iterable[Use], dimension: int, flow: Flow) -> Interval | None:
        own = Range(self.rows.counter, index(self.span.start), index(self.span.stop) - 1)
        return footprint(uses, dimension, flow.is_known, [own])


@dataclass(frozen=True, eq=False)
class Buffer:
    value: Value
    batch: tuple[int, ...]
    dimension: int
    """The subscripts that the members' axes drive."""
    span: Span
    """The rows that it holds for the strip."""

    @property
    def is_along_lanes(self) -> bool:
        """Whether what counts as its rows are single pixels, as in a signal or a transposition."""
        store = next(use for use in self.value.uses if use.access.writes)
        after = {v for subscript in store.element.subscripts[self.dimension + 1 :] for v in subscript.variables}
        return not any(is_long(loop) and loop.counter in after for loop in store.loops)


@dataclass(frozen=True, eq=False)
class Producer:
    """One stage with its results, or the stages that fill and update one array."""

    members: Sequence[Member]
    buffers: Sequence[Buffer]
    ranging: Block
    """Sets their spans from those of its consumers."""
    slides: bool = False
    """The buffers are windows, which keep the rows that the next strip needs again."""
    overlap: int = 0
    """Typically, the rows that two strips share."""
    pace: float = 1
    """Its rows for each of an anchor's."""

    @property
    def spans(self) -> list[Span]:
        return [member.span for member in self.members] + [buffer.span for buffer in self.buffers]


@dataclass(frozen=True)
class Group:
    strip: Span
    anchors: tuple[Member, ...]
    producers: tuple[Producer, ...] = ()
    """Consumers come before what they read."""

    @property
    def members(self) -> list[Member]:
        return [*self.anchors, *(member for producer in self.producers for member in producer.members)]

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for producer in self.producers for buffer in producer.buffers]

    @property
    def rows(self) -> Interval:
        loops = [anchor.rows for anchor in self.anchors]
        return Interval(minimum(*(loop.start for loop in loops)), maximum(*(loop.stop for loop in loops)) - 1)

    @property
    def halo(self) -> float:
        """The work that fills the windows, in rows of the whole group. A stage at a lower pace has shorter rows too."""
        widths = [(producer, min(producer.pace, 1)) for producer in self.producers]
        ahead = sum(producer.overlap * width for producer, width in widths)
        return ahead / (len(self.anchors) + sum(producer.pace * width for producer, width in widths))

    @property
    def ranging(self) -> Block:
        """Sets all spans from the strip's."""
        strip = index(self.strip.start), index(self.strip.stop)
        anchoring = (statement for anchor in self.anchors for statement in anchor.within(*strip))
        return *anchoring, *(statement for producer in self.producers for statement in producer.ranging)


def producer_of(results: Sequence[Value], group: Group, flow: Flow, setting: Setting) -> Producer:
    """The values have the same writers, and all their readers are members. Raises `InapplicableError`."""
    readers = {value: [member for member in group.members if member.stage in value.readers] for value in results}
    buffers = [_buffer(value, readers[value], setting) for value in results if value.readers]
    members = [_member(stage, buffers, group.anchors[0], flow, setting) for stage in results[0].writers]
    buffers += [_own_buffer(value, members[0], flow, setting) for value in results if not value.readers]
    ranging: Block = ()
    for buffer in buffers:
        ranging += buffer.span.set_to(index(FAR), index(-FAR))
        ranging += tuple(_holding(buffer, reader, flow) for reader in readers[buffer.value])
    for member in reversed(members):
        needs = [_iterations(member, buffer, flow) for buffer in buffers if buffer.value.readers]
        ranging += member.within(minimum(*(start for start, _ in needs)), maximum(*(stop for _, stop in needs)))
        ranging += tuple(_holding(buffer, member, flow) for buffer in buffers)
    return Producer(members, buffers, ranging)


def _holding(buffer: Buffer, member: Member, flow: Flow) -> If:
    rows = member.reach(member.stage.uses_of(buffer.value.array), buffer.dimension, flow)
    if rows is None:
        raise InapplicableError(f"nothing bounds the rows of it that {member.stage} reads")
    return If(member.span.is_filled, buffer.span.widened(rows))


def _buffer(value: Value, readers: Sequence[Member], setting: Setting) -> Buffer:
    driven = []
    for axis in range(len(readers[0].axes)):
        subscripts = [
            (dimension, subscript, reader.axes[axis].counter)
            for reader in readers
            for use in reader.stage.uses_of(value.array)
            for dimension, subscript in enumerate(use.element.subscripts)
        ]
        match [*{dimension for dimension, subscript, counter in subscripts if counter in subscript.variables}]:
            case [found]:
                driven.append(found)
            case []:
                raise InapplicableError("every strip reads all of it")
            case _:
                raise InapplicableError("it is read both along its rows and down its columns")
        is_batch = axis < len(readers[0].batch)
        if is_batch and any(d == found and subscript != index(counter) for d, subscript, counter in subscripts):
            raise InapplicableError("one plane reads it from another")
    if len(set(driven)) < len(driven):
        raise InapplicableError("its rows and its planes share a subscript")
    return Buffer(value, tuple(driven[:-1]), driven[-1], Span.fresh(setting))


def _own_buffer(value: Value, member: Member, flow: Flow, setting: Setting) -> Buffer:
    """For a result that only its own stage reads."""
    buffer = _buffer(value, [member], setting)
    _iterations(member, buffer, flow)
    return buffer


def _member(stage: Stage, buffers: Sequence[Buffer], anchor: Member, flow: Flow, setting: Setting) -> Member:
    def driver(buffer: Buffer, dimension: int) -> For:
        used = {v for use in stage.uses_of(buffer.value.array) for v in use.element.subscripts[dimension].variables}
        match [loop for loop in stage.spine if loop.counter in used]:
            case [loop] if loop.combine is Combine.CONCATENATE and flow.has_known_bounds(loop):
                return loop
        raise InapplicableError(f"the loops in line {stage.statement.origin.line} cannot compute its rows one by one")

    axes = [tuple(driver(buffer, d) for d in (*buffer.batch, buffer.dimension)) for buffer in buffers]
    *batch, rows = axes[0]
    if len(set(axes)) > 1 or len({loop.counter for loop in axes[0]}) < len(axes[0]):
        raise InapplicableError("its stage has several results, which are read in different directions")
    for buffer in buffers:
        for mine, theirs, dimension in zip(batch, anchor.batch, buffer.batch, strict=True):
            subscripts = {use.element.subscripts[dimension] for use in stage.uses_of(buffer.value.array)}
            if (mine.start, mine.stop) != (theirs.start, theirs.stop) or subscripts != {index(mine.counter)}:
                raise InapplicableError("it has other planes than its readers")
    return Member(stage, tuple(batch), rows, Span.fresh(setting))


def _iterations(member: Member, buffer: Buffer, flow: Flow) -> tuple[Poly, Poly]:
    """Those that write some of the buffer's rows. A row that several stages write is touched by one of each."""
    uses, counter = member.stage.uses_of(buffer.value.array), member.rows.counter
    slopes = {
        slope and slope.value for use in uses for slope in [use.element.subscripts[buffer.dimension].slope(counter)]
    }
    step = slopes.pop() if len(slopes) == 1 else None
    margins = footprint(uses, buffer.dimension, flow.is_known, [Range(counter, index(0), index(0))])
    if not step or step < 0 or margins is None or (len(buffer.value.writers) > 1 and margins.extent.value != 1):
        raise InapplicableError(f"the loops in line {member.stage.statement.origin.line} do not fill it row by row")
    start = (index(buffer.span.start) - margins.last + step - 1) // step
    return start, (index(buffer.span.stop) - 1 - margins.first) // step + 1
