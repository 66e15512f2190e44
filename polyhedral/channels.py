"""Interleaved channels: accesses with a short stride, which together cover consecutive elements."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import count, takewhile

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element

MOST_CHANNELS = 4
"""Up to this stride, in elements, lanes are picked from whole vectors."""
PAIRS_OF_PIXELS = (6, 8)
"""So they are at these, which halving or doubling a row gives, if the accesses leave no gap."""


def distance(first: Element, second: Element) -> int | None:
    """In elements, if it is a constant."""
    if (first.array, first.base, first.type) != (second.array, second.base, second.type):
        return None
    gap = (second.offset - first.offset).value
    return None if gap is None or gap % first.type.size else gap // first.type.size


def channel_count(element: Element, counter: Var) -> int:
    """Its stride along the counter, if that is short and leaves room for other channels. Else zero."""
    stride = stride_of(element, counter)
    return stride if 1 < stride <= MOST_CHANNELS else 0


def is_interleaved(element: Element, counter: Var) -> bool:
    """Whether shuffles can serve it, once others fill the gaps of its stride."""
    return bool(channel_count(element, counter)) or stride_of(element, counter) in PAIRS_OF_PIXELS


def stride_of(element: Element, counter: Var) -> int:
    """In elements. Zero unless it is a constant."""
    slope = None if counter in element.base.variables else element.offset.slope(counter)
    stride, rest = divmod((slope.value or 0) if slope else 0, element.type.size)
    return 0 if rest else stride


def all_channels(element: Element, among: Iterable[Element], counter: Var) -> list[Element]:
    """The element and those that fill the gaps of its stride, by address. None of them if a gap is left."""
    if not is_interleaved(element, counter):
        return []
    stride = stride_of(element, counter)
    near = {gap: other for other in among if (gap := distance(element, other)) is not None and abs(gap) < stride}
    for first in range(1 - stride, 1):
        if all(first + channel in near for channel in range(stride)):
            return [near[first + channel] for channel in range(stride)]
    return []


def adjacent(element: Element, among: Iterable[Element], counter: Var, most: int) -> list[Element]:
    """The element and its neighbours in a struct, by address: a power of two, up to `most`. None if it stays alone."""
    near = {gap: other for other in among if (gap := distance(element, other)) is not None}
    first = next(gap for gap in count(0, -1) if gap - 1 not in near)
    run = [near[gap] for gap in takewhile(near.__contains__, count(first))]
    if len(run) > stride_of(element, counter):
        return []
    while most > 1:
        start = -first // most * most
        if start + most <= len(run):
            return run[start : start + most]
        most //= 2
    return []


def place_among(element: Element, existing: Collection[Element], stride: int) -> tuple[int, int]:
    """Its place in a run of up to `stride` elements that lie between `existing` ones, and that run's length.

    Neighbours get the same run.
    """
    gaps = [0, *(gap for other in existing if (gap := distance(element, other)) is not None)]
    length = min(max(gaps) - min(gaps) + 1, stride)
    return max(-min(gaps) % stride, length - 1 - max(gaps)), length
