"""How a stage joins a group as a producer: which of its loops the strips cut, and which iterations they need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.fusion.flow import Flow, Value
from mdhcc.polyhedral.fusion.footprints import footprint
from mdhcc.polyhedral.fusion.groups import FAR, Buffer, Group, Member, Producer, Span
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.statements import Block, Combine, For, If
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting


def joined(
    stage: Stage, results: Sequence[Value], group: Group, flow: Flow, setting: Setting
) -> tuple[Producer, Block]:
    """Its producer, and what sets the spans. Raises `InapplicableError`.

    The results have the same writers. Those that follow this stage are members, like the readers that do.
    """
    readers = {
        value: [member for member in group.members if member.stage in value.readers_after(stage)] for value in results
    }
    producer = group.producer_of(results[0])
    ranging: Block = ()
    if producer is None:
        producer = Producer((), [_buffer(value, readers[value], setting) for value in results if value.readers])
    elif any(readers[b.value] and _buffer(b.value, readers[b.value], setting).axes != b.axes for b in producer.buffers):
        raise InapplicableError("it is read both along its rows and down its columns")
    member = _member(stage, producer.buffers, group.anchors[0], flow, setting)
    needs = [_iterations(member, buffer, flow) for buffer in producer.buffers]
    if not producer.members:
        own = [_own_buffer(value, member, flow, setting) for value in results if not value.readers]
        producer = replace(producer, buffers=[*producer.buffers, *own])
        ranging += tuple(s for buffer in producer.buffers for s in buffer.span.set_to(index(FAR), index(-FAR)))
    ranging += tuple(_holding(buffer, reader, flow) for buffer in producer.buffers for reader in readers[buffer.value])
    ranging += member.within(minimum(*(start for start, _ in needs)), maximum(*(stop for _, stop in needs)))
    ranging += tuple(_holding(buffer, member, flow) for buffer in producer.buffers)
    return replace(producer, members=(*producer.members, member)), ranging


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

    axes = [tuple(driver(buffer, d) for d in buffer.axes) for buffer in buffers]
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
    """Those that write some of the buffer's rows. A row that several sweeps write is touched by one of each."""
    uses, counter = member.stage.uses_of(buffer.value.array), member.rows.counter
    slopes = {
        slope and slope.value for use in uses for slope in [use.element.subscripts[buffer.dimension].slope(counter)]
    }
    step = slopes.pop() if len(slopes) == 1 else None
    margins = footprint(uses, buffer.dimension, flow.is_known, [Range(counter, index(0), index(0))])
    around = member.stage.spine[: member.stage.spine.index(member.rows)]
    is_revisited = len(buffer.value.writers) > 1 or any(loop.combine is not Combine.CONCATENATE for loop in around)
    if not step or step < 0 or margins is None or (is_revisited and margins.extent.value != 1):
        raise InapplicableError(f"the loops in line {member.stage.statement.origin.line} do not fill it row by row")
    start = (index(buffer.span.start) - margins.last + step - 1) // step
    return start, (index(buffer.span.stop) - 1 - margins.first) // step + 1
