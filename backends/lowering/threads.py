"""Cutting dimensions into a grid of consecutive blocks, one for each thread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.backends.ir import GridArithmetic, Parallel
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Window
from mdhcc.polyhedral.model.expressions import Op, all_of
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index, minimum
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, If

_PARTS_PER_THREAD = 8
"""Where parts differ in cost."""


@dataclass(frozen=True)
class Cut:
    name: str
    window: Window
    step: int
    """Blocks hold whole multiples of this."""
    overhead: int
    """What a block costs whatever its length, in iterations."""


class Grid:
    """A single thread, which is what small sizes get, has no time for divisions: it takes the whole at once."""

    def __init__(self, cuts: Sequence[Cut], threads: Poly, uneven: bool, context: Context) -> None:
        self.part, team = context.counter("part"), context.counter("team")
        self._threads, self._uneven = index(team), uneven
        counts = [context.counter(f"{cut.name} blocks") for cut in cuts]
        self.parts = math.prod(map(index, counts), start=index(1))
        self.windows: dict[str, Window] = {}
        wanted = index(team) * (_PARTS_PER_THREAD if uneven else 1)
        sides = [number for cut in cuts for number in (cut.window.capacity, cut.step, cut.overhead)]
        shared: Block = ()
        alone: Block = ()
        whole: Block = ()
        block: Block = ()
        rest = index(self.part)
        for number, (cut, count) in reversed(list(enumerate(zip(cuts, counts, strict=True)))):
            capacity, position, start, stop = map(context.counter, ("block", "position", "from", "to"))
            alone += (Assign(count, index(1)), Assign(capacity, cut.window.capacity))
            shared += (
                Assign(count, _computed("blocks", wanted, number, len(cuts), *sides)),
                Assign(capacity, _computed("longest_block", cut.window.capacity, cut.step, count)),
            )
            extent = cut.window.stop - cut.window.start
            first, after = (_computed("block_start", extent, cut.step, count, index(position) + n) for n in (0, 1))
            whole += (Assign(start, cut.window.start), Assign(stop, cut.window.stop))
            block += (
                Assign(position, rest if cut is cuts[0] else rest % count),
                Assign(start, cut.window.start + first),
                Assign(stop, cut.window.start + after),
            )
            rest //= count
            self.windows[cut.name] = Window(index(start), index(stop), index(capacity))
        self.setup: Block = (Assign(team, threads), If(compare(Op.GREATER, team, 1), shared, alone))
        self._entry = If(compare(Op.GREATER, self.parts, 1), block, whole)

    def around(self, body: Block, first: Block = ()) -> Block:
        """`setup`, which needs only parameters, must have run. Even an empty part runs what comes `first`."""
        filled = all_of(*(compare(Op.LESS, window.start, window.stop) for window in self.windows.values()))
        threads = minimum(self._threads, self.parts)
        return (Parallel(self.part, self.parts, threads, (self._entry, *first, If(filled, body)), self._uneven),)


def _computed(function: str, *arguments: IndexLike) -> Poly:
    return index(GridArithmetic(INDEX, function, tuple(map(index, arguments))))
