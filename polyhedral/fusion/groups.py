"""A group: stages that run together, a strip of rows at a time.

Its *anchors* write whole arrays, and the strips share out their rows. Its other stages compute what the anchors' strip
needs into buffers, so neighbouring threads may compute a row twice.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.fusion.flow import Flow, Value
from mdhcc.polyhedral.fusion.footprints import Interval, footprint
from mdhcc.polyhedral.fusion.stages import Stage, Use, is_long
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.statements import Assign, Block, For
from mdhcc.polyhedral.restructuring.setting import Setting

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
    def axes(self) -> tuple[int, ...]:
        return *self.batch, self.dimension

    @property
    def is_along_lanes(self) -> bool:
        """Whether what counts as its rows are single pixels, as in a signal or a transposition."""
        return not any(
            is_long(loop) and loop.counter in subscript.variables
            for use in self.value.uses
            for subscript in use.element.subscripts[self.dimension + 1 :]
            for loop in use.loops
        )


@dataclass(frozen=True, eq=False)
class Producer:
    """One stage with its results, or the stages that fill and update one array."""

    members: Sequence[Member]
    buffers: Sequence[Buffer]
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
    tracing: Block = ()
    """Sets the producers' spans from the anchors'."""

    def producer_of(self, value: Value) -> Producer | None:
        return next((each for each in self.producers if any(buffer.value is value for buffer in each.buffers)), None)

    def with_producer(self, producer: Producer, tracing: Block) -> Group:
        earlier = self.producer_of(producer.buffers[0].value)
        others = (each for each in self.producers if each is not earlier)
        return replace(self, producers=(*others, producer), tracing=self.tracing + tracing)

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
        return *anchoring, *self.tracing
