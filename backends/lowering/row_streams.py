"""Prefetches along compressed rows.

Their entries lie in one stream, which a processor would prefetch by itself. But it stalls on each row's end, which it
cannot predict, and on the gathers, and so falls behind.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace

from mdhcc.backends.ir import Prefetch
from mdhcc.polyhedral.commands.fetches import has_harmless_address
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.dataflow import assigned, loads, rewrite_statements
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For, Statement
from mdhcc.polyhedral.ragged import rows_of

_AHEAD, _SHORT_ROW = 512, 24
"""In entries."""


def streamed_arrays(block: Block) -> set[Array]:
    """Those that hold one element for each entry, where a loop runs over consecutive rows."""
    entries = [rows.entries for rows in map(rows_of, find(block, For)) if rows]
    return {element.array for loop in entries for element in _advancing(loop)}


def prefetch_streams(block: Block, arrays: Set[Array]) -> Block:
    def rule(statement: Statement) -> Statement | Block:
        return _prefetching(statement, arrays) if isinstance(statement, For) else statement

    return rewrite_statements(block, rule) if arrays else block


def _prefetching(loop: For, arrays: Set[Array]) -> Statement | Block:
    """A loop in scalars has no time for a hint at each entry, so those for a short row go before it."""
    firsts = {element.array: element for element in reversed(_advancing(loop)) if element.array in arrays}.values()
    if any(2 * loop.step * each.type.size >= CACHE_LINE for each in firsts):
        return replace(loop, body=_hints(firsts, loop.step) + loop.body)
    return (*substitute(_hints(firsts, _SHORT_ROW), {loop.counter: loop.start}), loop)


def _hints(firsts: Iterable[Element], entries: int) -> Block:
    return tuple(
        Prefetch(replace(each, offset=each.offset + _AHEAD * each.type.size + line, subscripts=()))
        for each in firsts
        for line in range(0, entries * each.type.size, CACHE_LINE)
    )


def _advancing(loop: For) -> list[Element]:
    changing = assigned(loop.body)
    safe = (each for each in loads(loop.body) if changing.isdisjoint(each.variables) and has_harmless_address(each))
    return [each for each in safe if getattr(each.offset.slope(loop.counter), "value", None) == each.type.size]
