"""Threads for an independent loop around restructured ones, such as one over a batch of factorisations."""

from __future__ import annotations

from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.expressions import Op, any_of, select
from mdhcc.polyhedral.model.indices import compare, index, minimum, substitute
from mdhcc.polyhedral.model.statements import Assign, Block, For, SharedLoop
from mdhcc.polyhedral.restructuring.effort import GRAIN, effort, team_for
from mdhcc.polyhedral.restructuring.setting import Setting

_PLENTY = 4
"""Iterations for each thread, with which the shares are about even."""
_WORTH_A_TEAM = 32
"""Grains for each thread, in one iteration."""


def shared(written: For, body: Block, setting: Setting, *, dynamic: bool = True) -> Block:
    """A few large iterations run in turn, so that the threads go to what they hold."""
    count, threads = written.extent, setting.counter("team")
    is_even = any_of(compare(Op.EQUAL, count % THREADS, 0), compare(Op.GREATER_EQUAL, count, index(THREADS) * _PLENTY))
    is_small = compare(Op.LESS, effort((written,), setting.machine), count * THREADS * GRAIN * _WORTH_A_TEAM)
    team = select(any_of(is_even, is_small), minimum(team_for((written,), setting.machine), count), index(1))
    part = setting.counter(f"{written.counter}.part")
    body = substitute(body, {written.counter: written.start + part})
    loop = SharedLoop(part, index(0), count, body, threads=index(threads), dynamic=dynamic, origin=written.origin)
    return Assign(threads, index(team)), loop
