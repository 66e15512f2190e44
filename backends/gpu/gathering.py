"""The reduction loops of a work-item that reads its operands straight from global memory."""

from __future__ import annotations

from collections.abc import Mapping as Map
from collections.abc import Sequence
from dataclasses import replace

from mdhcc.backends.gpu.coordinates import Definitions, Side
from mdhcc.backends.gpu.ir import Unrolled
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import pieces
from mdhcc.polyhedral.gpu.shapes import jams, window_of
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import index, maximum, minimum, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Block, For


def unrolled(loop: For, body: Block, times: int = 0) -> Unrolled:
    return Unrolled(loop.counter, loop.start, loop.stop, body, step=loop.step, times=times)


def gathering(nest: GridNest, shared: Side | None, unroll: int, names: Names) -> Block:
    """For one point."""
    window, block = window_of(nest), nest.body
    rolled = [loop for loop in nest.reduced if loop not in window or (shared and loop in shared.cut.loops)]
    for loop in reversed(nest.reduced):
        times = 0 if loop not in rolled else unroll if loop is rolled[-1] else 1
        own, definitions = loop, Definitions(names)
        if shared and loop.counter == shared.cut.loops[0].counter:
            if shared.cut.run > 1:
                block = _in_runs(nest, loop, block, shared, times, names)
                continue
            own = _share(loop, shared, nest.commutes, definitions)
        if times > 1 and loop is nest.reduced[-1] and jams(nest):
            block = (*definitions.block, *_jammed(own, block, times, names))
        else:
            block = (*definitions.block, unrolled(own, block, times))
    return nest.setup + block


def _share(loop: For, shared: Side, commutes: bool, definitions: Definitions) -> For:
    """Where the order matters, each work-item takes one stretch. Else they take turns, which coalesces."""
    if commutes:
        return replace(loop, start=loop.start + shared.item, step=shared.cut.items)
    length = definitions.named("share", pieces(loop.extent, shared.cut.items))
    start = definitions.named("start", loop.start + length * shared.item)
    return replace(loop, start=start, stop=minimum(loop.stop, start + length))


def _jammed(loop: For, body: Block, times: int, names: Names) -> Block:
    """The copies share what the body's loops load for them all."""
    base, definitions, stride = names.variable("run", INDEX), Definitions(names), loop.step * times
    rest = definitions.named("rest", loop.start + pieces(loop.extent, loop.step) // times * stride)
    copies = [{loop.counter: index(base) + copy * loop.step} for copy in range(times)]
    together = Unrolled(base, loop.start, rest, jam_copies(body, copies, names, independent=True), step=stride, times=1)
    return (*definitions.block, together, unrolled(replace(loop, start=rest), body, 1))


def _in_runs(nest: GridNest, loop: For, body: Block, shared: Side, times: int, names: Names) -> Block:
    """Each step of a run has partial results of its own, which are joined in registers."""
    cut, base, definitions = shared.cut, names.variable("run", INDEX), Definitions(names)
    own = [{register: names.variable("step", register.type) for register in nest.registers} for _ in range(cut.run)]
    copies = [{loop.counter: index(base) + step, **renamed} for step, renamed in enumerate(own)]
    whole = definitions.named("whole", loop.start + maximum(loop.extent, 0) // cut.run * cut.run)
    runs = For(base, loop.start + shared.item * cut.run, whole, (), step=cut.tile)
    return (
        *definitions.block,
        *(statement for renamed in own for statement in substitute(nest.start, renamed)),
        unrolled(runs, jam_copies(body, copies, names, independent=True), times),
        *_joined(nest, own),
        unrolled(replace(loop, start=whole + shared.item, step=cut.items), body, 1),
    )


def _joined(nest: GridNest, own: Sequence[Map[Var, Var]]) -> Block:
    return tuple(each.joined([renamed[r] for r in each.registers]) for renamed in own for each in nest.partials)
