"""Cutting dimensions into a grid of consecutive blocks, one for each thread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.backends.ir import Parallel
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Window
from mdhcc.polyhedral.model.expressions import Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Repeat

_PARTS_PER_THREAD = 8
"""Where parts differ in cost."""
_LONG = 1 << 30
"""Longer extents count as this one, so that products of two fit an index."""


@dataclass(frozen=True)
class Cut:
    name: str
    window: Window
    step: int
    """Blocks hold whole multiples of this."""
    overhead: int
    """What a block costs whatever its length, in iterations."""

    @property
    def steps(self) -> Poly:
        return (self.window.stop - self.window.start + self.step - 1) // self.step


class Grid:
    """A single thread, which is what small sizes get, has no time for divisions: it takes the whole at once."""

    def __init__(self, cuts: Sequence[Cut], threads: Poly, uneven: bool, context: Context) -> None:
        self.part, team = context.counter("part"), context.counter("team")
        self._threads, self._uneven = index(team), uneven
        counts = [context.counter(f"{cut.name} blocks") for cut in cuts]
        self.parts = math.prod(map(index, counts), start=index(1))
        self.windows: dict[str, Window] = {}
        wanted = index(team) * (_PARTS_PER_THREAD if uneven else 1)
        shared = _factorise(wanted, cuts, counts, context) if len(cuts) > 1 else (Assign(counts[0], wanted),)
        alone: Block = ()
        whole: Block = ()
        block: Block = ()
        rest = index(self.part)
        for cut, count in reversed(list(zip(cuts, counts, strict=True))):
            capacity, position, start, stop = map(context.counter, ("block", "position", "from", "to"))
            steps = (cut.window.capacity + cut.step - 1) // cut.step
            alone += (Assign(count, index(1)), Assign(capacity, cut.window.capacity))
            shared += (
                Assign(count, maximum(minimum(count, steps), 1)),
                Assign(capacity, (steps + count - 1) // count * cut.step),
            )
            first, after = (cut.window.start + (index(position) + n) * cut.steps // count * cut.step for n in (0, 1))
            whole += (Assign(start, cut.window.start), Assign(stop, cut.window.stop))
            block += (
                Assign(position, rest if cut is cuts[0] else rest % count),
                Assign(start, first),
                Assign(stop, minimum(after, cut.window.stop)),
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


def _factorise(wanted: Poly, cuts: Sequence[Cut], counts: Sequence[Var], context: Context) -> Block:
    """Each prime factor in turn goes to the dimension where it shortens a block's time the most."""
    left, factor, best, after, before = map(context.counter, ("left", "factor", "best", "after", "before"))
    choose: Block = ()
    for number, (cut, count) in enumerate(zip(cuts, counts, strict=True)):
        steps = (minimum(cut.window.capacity, _LONG) + cut.step - 1) // cut.step
        now, then = context.counter("now"), context.counter("then")
        for time, blocks in ((now, index(count)), (then, index(count) * factor)):
            choose += (Assign(time, (steps + blocks - 1) // blocks * cut.step + cut.overhead),)
        take = (Assign(best, index(number)), Assign(after, index(then)), Assign(before, index(now)))
        choose += (If(compare(Op.LESS, index(then) * before, index(after) * now), take),) if number else take
    for number, count in enumerate(counts):
        choose += (If(compare(Op.EQUAL, best, number), (Assign(count, index(count) * factor),)),)
    step = If(
        compare(Op.EQUAL, index(left) % factor, 0),
        (*choose, Assign(left, index(left) // factor)),
        (Assign(factor, index(factor) + 1),),
    )
    return (
        *(Assign(count, index(1)) for count in counts),
        Assign(left, wanted),
        Assign(factor, index(2)),
        Repeat((If(compare(Op.LESS_EQUAL, left, 1), (Break(),)), step)),
    )
