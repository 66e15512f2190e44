"""Which of a block's nests stream through one matrix together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.streams import Stream, in_strips, streams
from mdhcc.polyhedral.model.dataflow import breaks_out
from mdhcc.polyhedral.model.statements import Block, For, Statement
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_FARTHEST = 12
"""Statements from the first nest of a run to its last."""


@dataclass(frozen=True)
class Run:
    first: For
    last: For
    fused: Restructured
    """It stands for the statements from the first to the last."""


def fuse_streams(run: Block, end: Site, setting: Setting) -> Restructured:
    """`fuse(i, k)`: the statements from loop `i` to loop `k`. Those that do not take part move ahead."""
    refusal = InapplicableError("its nests do not stream through one matrix")
    for first in streams(run[0], end):
        members, ahead = [first], list[Statement]()
        for statement in run[1:]:
            if alike := [each for each in streams(statement, end) if each.matrix == first.matrix]:
                members.append(alike[0])
            elif _commute(statement, members, end):
                ahead.append(statement)
            else:
                break
        if members[-1].loop is run[-1] and len(members) > 1:
            try:
                result = in_strips(members, end, setting)
            except InapplicableError as error:
                refusal = error
            else:
                return Restructured((*ahead, *result.block), result.why, result.open | counters_in(tuple(ahead)))
    raise refusal


def _commute(statement: Statement, members: Sequence[Stream], end: Site) -> bool:
    block = tuple(member.loop for member in members)
    own, theirs = Effects.of((statement,), end.twins), Effects.of(block, end.twins)
    return not (own.calls or breaks_out((statement,)) or own.reach(block) or theirs.reach(statement))


def streaming_runs(block: Block, end: Site, setting: Setting) -> Iterator[Run]:
    """The longest that start at each nest, from the first onwards."""
    located, start = end.along(block), 0
    matrices = [{stream.matrix for stream in streams(statement, end)} for statement in block]
    while start < len(block):
        lasts = range(min(start + _FARTHEST, len(block) - 1), start, -1)
        for last in (last for last in lasts if matrices[start] & matrices[last]):
            first, (final, site) = block[start], located[last]
            assert isinstance(first, For) and isinstance(final, For)
            try:
                with setting.attempt():
                    fused = fuse_streams(block[start : last + 1], site, setting)
            except InapplicableError:
                continue
            yield Run(first, final, fused)
            start = last
            break
        start += 1
