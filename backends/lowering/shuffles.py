"""Lanes to and from interleaved memory, by the shuffles that processors do quickly.

Those either move whole blocks of 16 bytes, or stay within each block. So a first step gives every block of the
vectors its own stretch of memory, and a second one sorts the lanes, in all blocks alike.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.backends.ir import BLOCK_BYTES, Reinterpret, Shuffle, Vector, vector_of
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.memory import Element

NARROWEST_PIECE = 4
"""In bytes, for adjacent elements that each lane loads or stores at once. Narrower lanes take several shuffles."""

Pick = tuple[Expr, int]
"""A vector, and one of its lanes."""


def block_lanes(vector: Vector) -> int:
    return min(vector.lanes, BLOCK_BYTES // vector.size)


def picked(picks: Sequence[Pick]) -> Expr:
    """A vector of these lanes. They come from vectors of its own type."""
    first, *others = dict.fromkeys(source for source, _ in picks)
    count = len(picks)
    if not others and all(lane == place for place, (_, lane) in enumerate(picks)):
        return first
    result, held = first, [lane if source == first else place for place, (source, lane) in enumerate(picks)]
    for other in others or [first]:
        positions = (
            count + lane if source == other != first else at for at, (source, lane) in zip(held, picks, strict=True)
        )
        result, held = Shuffle(first.type, result, other, tuple(positions)), list(range(count))
    return result


def _within_blocks(picks: Sequence[Pick]) -> Expr:
    """The picks are those of the first block."""
    starts = range(0, vector_of(picks[0][0]).lanes, len(picks))
    return picked([(source, start + lane) for start in starts for source, lane in picks])


def consecutive_vectors(first: Element, length: int) -> list[Pick]:
    """So many elements from the vector `first` on. The last vector overlaps, so that nothing past them is read."""
    lanes = vector_of(first).lanes
    starts = [min(start, length - lanes) for start in range(0, length, lanes)]
    vectors = [replace(first, offset=first.offset + start * first.type.size) for start in starts]
    return [(vectors[at // lanes], at - starts[at // lanes]) for at in range(length)]


def deinterleaved(first: Element, stride: int, channel: int, missing: int) -> Expr:
    """One channel of the `stride` vectors from `first` on, whose last few elements may be `missing`."""
    vector = vector_of(first)
    width, memory = block_lanes(vector), consecutive_vectors(first, stride * vector.lanes)
    if missing:
        last, _ = consecutive_vectors(first, len(memory) - missing)[-1]
        shifted = _within_blocks([(last, (lane + missing) % width) for lane in range(width)])
        memory = consecutive_vectors(first, len(memory) - width)
        memory += ((shifted, lane) for lane in range(vector.lanes - width, vector.lanes))
    rows = [picked([pick for at, pick in enumerate(memory) if at // width % stride == n]) for n in range(stride)]
    return every_nth(rows, channel, width)


def every_nth(rows: Sequence[Expr], channel: int, width: int) -> Expr:
    stride = len(rows)
    if stride > 3:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        return every_nth([every_nth(pair, channel % 2, width) for pair in pairs], channel // 2, width)
    picks = [(rows[at // width], at % width) for at in range(channel, stride * width, stride)]
    if stride == 2:
        return _within_blocks(picks)
    # With an odd stride, no two of them lie in the same lane: so blends collect them, and one shuffle sorts them.
    blended = _within_blocks(sorted(picks, key=lambda pick: pick[1]))
    return _within_blocks([(blended, lane) for _, lane in picks])


def interleaved(channels: Sequence[Expr]) -> list[Expr]:
    """Consecutive vectors that hold the first lane of each channel, then the second, and so on."""
    stride, vector = len(channels), vector_of(channels[0])
    width = block_lanes(vector)
    rows = zipped(channels)
    blocks = [(row, start) for start in range(0, vector.lanes, width) for row in rows]
    picks = [(row, start + lane) for row, start in blocks for lane in range(width)]
    return [picked(picks[n * vector.lanes : (n + 1) * vector.lanes]) for n in range(stride)]


def by_lane(channels: Sequence[Expr]) -> list[Expr]:
    """For each lane, a short vector of its value in each channel. They fit a block."""
    vector, count, rows = vector_of(channels[0]), len(channels), zipped(channels)
    width, pieces = block_lanes(vector), list[Expr]()
    for lane in range(vector.lanes):
        row, start = divmod(lane % width * count, width)
        start += lane // width * width
        pieces.append(Shuffle(replace(vector, lanes=count), rows[row], rows[row], tuple(range(start, start + count))))
    return pieces


def zipped(channels: Sequence[Expr]) -> list[Expr]:
    """Like `interleaved`, within each block."""
    stride, width = len(channels), block_lanes(vector_of(channels[0]))
    if stride > 3:
        pairs = zip(zipped(channels[::2]), zipped(channels[1::2]), strict=True)
        return [row for pair in pairs for row in zipped(pair)]
    picks = [(channel, lane) for lane in range(width) for channel in channels]
    if stride == 3:  # the reverse of `every_nth`
        orders = (sorted(range(width), key=lambda lane: (3 * lane + n) % width) for n in range(3))
        moved = [_within_blocks([(each, lane) for lane in order]) for each, order in zip(channels, orders, strict=True)]
        picks = [(moved[at % 3], at % width) for at in range(3 * width)]
    return [_within_blocks(picks[n * width : (n + 1) * width]) for n in range(stride)]


def lower_halves(first: Expr, second: Expr, result: Vector) -> Expr:
    """Of the lanes of two little-endian vectors, which take turns block by block."""
    halves = [Reinterpret(result, vector) for vector in (first, second)]
    return _within_blocks([(half, lane) for half in halves for lane in range(0, block_lanes(result), 2)])
