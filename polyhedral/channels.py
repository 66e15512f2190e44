"""Interleaved channels: accesses with a short stride, which together cover consecutive elements."""

from __future__ import annotations

from collections.abc import Collection, Iterable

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
    stride = _stride(element, counter)
    return stride if 1 < stride <= MOST_CHANNELS else 0


def is_interleaved(element: Element, counter: Var) -> bool:
    """Whether shuffles can serve it, once others fill the gaps of its stride."""
    return bool(channel_count(element, counter)) or _stride(element, counter) in PAIRS_OF_PIXELS


def _stride(element: Element, counter: Var) -> int:
    slope = None if counter in element.base.variables else element.offset.slope(counter)
    stride, rest = divmod((slope.value or 0) if slope else 0, element.type.size)
    return 0 if rest else stride


def all_channels(element: Element, among: Iterable[Element], counter: Var) -> list[Element]:
    """The element and those that fill the gaps of its stride, by address. None of them if a gap is left."""
    if not is_interleaved(element, counter):
        return []
    count = _stride(element, counter)
    near = {gap: other for other in among if (gap := distance(element, other)) is not None and abs(gap) < count}
    for first in range(1 - count, 1):
        if all(first + channel in near for channel in range(count)):
            return [near[first + channel] for channel in range(count)]
    return []


def place_among(element: Element, existing: Collection[Element], count: int) -> tuple[int, int]:
    """Its place in a run of up to `count` elements that lie between `existing` ones, and that run's length.

    Neighbours get the same run.
    """
    gaps = [0, *(gap for other in existing if (gap := distance(element, other)) is not None)]
    length = min(max(gaps) - min(gaps) + 1, count)
    return max(-min(gaps) % count, length - 1 - max(gaps)), length
