"""Cutting dimensions into a grid of consecutive blocks, one for each thread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.backends.ir import GridArithmetic, Parallel
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Window
from mdhcc.polyhedral.model.expressions import Op, Var, all_of
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, If
from mdhcc.polyhedral.ragged import Rows

_PARTS_PER_THREAD = 8
"""Where parts differ in cost."""
_SHARE, _FEWEST_SHARES, _MOST_SHARES = 4096, 2, 64
"""The entries in a share of some rows, and how many shares there are for each thread."""


@dataclass(frozen=True)
class Cut:
    name: str
    window: Window
    step: int
    """Blocks hold whole multiples of this."""
    overhead: int
    """What a block costs whatever its length, in iterations."""
    rows: Rows | None = None
    """If so, blocks have equal shares of their entries."""


class Grid:
    """A single thread, which is what small sizes get, has no time for divisions: it takes the whole at once."""

    def __init__(self, cuts: Sequence[Cut], threads: Poly, uneven: bool, context: Context) -> None:
        self.part, team = context.counter("part"), context.counter("team")
        self._threads, self._uneven = index(team), uneven
        counts = [context.counter(f"{cut.name} blocks") for cut in cuts]
        self.parts = math.prod(map(index, counts), start=index(1))
        self.windows: dict[str, Window] = {}
        wanted = index(team) * (_PARTS_PER_THREAD if uneven else 1)
        for rows in (cut.rows for cut in cuts if cut.rows):
            wanted = index(team) * maximum(minimum(rows.work // (index(team) * _SHARE), _MOST_SHARES), _FEWEST_SHARES)
        sides = [number for cut in cuts for number in (cut.window.capacity, cut.step, cut.overhead)]
        shared: Block = ()
        alone: Block = ()
        whole: Block = ()
        block: Block = ()
        rest = index(self.part)
        for number, (cut, count) in reversed(list(enumerate(zip(cuts, counts, strict=True)))):
            capacity, position, start, stop = map(context.counter, ("block", "position", "from", "to"))
            alone += (Assign(count, index(1)), Assign(capacity, cut.window.capacity))
            longest = (
                cut.window.capacity if cut.rows else _computed("longest_block", cut.window.capacity, cut.step, count)
            )
            shared += (
                Assign(count, _computed("blocks", wanted, number, len(cuts), *sides)),
                Assign(capacity, longest),
            )
            whole += (Assign(start, cut.window.start), Assign(stop, cut.window.stop))
            block += (Assign(position, rest if cut is cuts[0] else rest % count),)
            block += _placing(start, cut, index(position), index(count), context)
            block += _placing(stop, cut, index(position) + 1, index(count), context)
            rest //= count
            self.windows[cut.name] = Window(index(start), index(stop), index(capacity))
        self.setup: Block = (Assign(team, threads), If(compare(Op.GREATER, team, 1), shared, alone))
        self._entry = If(compare(Op.GREATER, self.parts, 1), block, whole)

    def around(self, body: Block, first: Block = ()) -> Block:
        """`setup`, which needs only parameters, must have run. Even an empty part runs what comes `first`."""
        filled = all_of(*(compare(Op.LESS, window.start, window.stop) for window in self.windows.values()))
        threads = minimum(self._threads, self.parts)
        return (Parallel(self.part, self.parts, threads, (self._entry, *first, If(filled, body)), self._uneven),)


def _placing(start: Var, cut: Cut, number: Poly, count: Poly, context: Context) -> Block:
    """Finds where a block starts."""
    if cut.rows:
        search, row = cut.rows.start(number, count, context.names)
        return (*search, Assign(start, row))
    extent = cut.window.stop - cut.window.start
    return (Assign(start, cut.window.start + _computed("block_start", extent, cut.step, count, number)),)


def _computed(function: str, *arguments: IndexLike) -> Poly:
    return index(GridArithmetic(INDEX, function, tuple(map(index, arguments))))
