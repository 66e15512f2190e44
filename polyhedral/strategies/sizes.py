"""Run-time sizes, as a fixed sample of the values that they may take. Costs are arrays over that sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, loads, statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, Statement

Samples = NDArray[np.float64]

UNKNOWN_TRIPS = 27
"""Of a loop whose bounds are data. A round number would leave every tile without an edge."""
_COUNT = 1200
_WINDOW_BITS = 3.2
"""A filter's window is short."""
_BALANCED = 0.4
"""The share of the sample in which all loops are long."""
_IMPORTANCE = 3
"""Of large sizes with at most one trivial loop, at which programs spend most of their time."""


class Sizes:
    """For one loop and all that it holds."""

    def __init__(self, first: For) -> None:
        self.extents: dict[Var, Poly] = {}
        """The most iterations of each loop, in terms that are known before the first."""
        self._measure((first,), [], assigned((first,)))
        loops = [loop for loop in statements((first,)) if isinstance(loop, For)]
        elements = loads((first,))
        windows = {
            self._unknown(loop) for loop in loops if loop.combine is Combine.REDUCE and _slides(loop, loops, elements)
        }
        unknowns = [u for u in dict.fromkeys(map(self._unknown, loops)) if u.terms]
        self.count = _COUNT if unknowns else 1
        depth = _depth(first, lambda loop: self._unknown(loop) in unknowns and self._unknown(loop) not in windows)
        generator = np.random.default_rng(0)
        long = [unknown for unknown in unknowns if unknown not in windows]
        bits = dict(zip(long, _bits(generator, len(long), depth, first.combine is Combine.REDUCE), strict=True))
        for loop in (loop for loop in loops if loop.typical and loop.spread > 1):
            bits[self._unknown(loop)] = np.log2(loop.typical or 1) + generator.uniform(0, np.log2(loop.spread), _COUNT)
        self.weights = _weights(np.array([*bits.values()]), depth) if bits else np.full(self.count, 1 / self.count)
        self._samples = {
            unknown: np.floor(2 ** bits.get(unknown, generator.uniform(0, _WINDOW_BITS, _COUNT)))
            for unknown in unknowns
        }
        sides = {self._unknown(loop) for loop in loops if _slides(loop, loops, elements)}
        for unknown in (each for each in unknowns if each not in sides):
            self._samples[unknown] = _often_round(self._samples[unknown])
        self._offsets = {
            unknown: min(self.extents[loop.counter].constant for loop in loops if self._unknown(loop) == unknown)
            for unknown in unknowns
        }

    @property
    def vary(self) -> bool:
        """Whether any is unknown to the compiler."""
        return bool(self._samples)

    def of(self, loop: For) -> Samples:
        extent, unknown = self.extents[loop.counter], self._unknown(loop)
        if not unknown.terms:
            return np.full(self.count, float(loop.typical or max(extent.constant, 1)))
        return self._samples[unknown] + (extent.constant - self._offsets[unknown])

    def chance_of_one(self, stride: Var) -> Samples:
        """A stride that is no extent is often one, but is more often a row's length."""
        if self._offsets.get(index(stride)) == 0:
            return np.where(self._samples[index(stride)] == 1, 1.0, 0.0)
        return np.full(self.count, 0.3)

    def points(self, loops: Iterable[For]) -> Samples:
        return math.prod(map(self.of, loops), start=np.ones(self.count))

    def product(self, loops: Iterable[For]) -> Poly:
        return math.prod((self.extents[loop.counter] for loop in loops), start=index(1))

    def _unknown(self, loop: For) -> Poly:
        return (
            index(0)
            if loop.typical and loop.spread == 1
            else self.extents[loop.counter] - self.extents[loop.counter].constant
        )

    def _measure(self, block: Block, ranges: list[Range], changing: set[Var]) -> None:
        for statement in block:
            inner = inner_statements(statement)
            if isinstance(statement, For):
                extent = greatest(statement.extent, ranges)
                known = extent is not None and not extent.variables & changing and not find(extent, Element)
                self.extents[statement.counter] = extent if extent is not None and known else index(UNKNOWN_TRIPS)
            self._measure(inner, [*ranges, Range.of(statement)] if isinstance(statement, For) else ranges, changing)


class KnownSizes(Sizes):
    """A sample of one, for the tuner: it has seen how long the loops are."""

    def __init__(self, first: For, trips: Callable[[For], int]) -> None:
        super().__init__(first)
        self.count, self.weights, self._trips = 1, np.ones(1), trips

    def of(self, loop: For) -> Samples:
        return np.full(1, float(max(self._trips(loop), 1)))

    def chance_of_one(self, stride: Var) -> Samples:
        return np.full(1, 0.3)


def _bits(generator: np.random.Generator, unknowns: int, depth: int, first_is_long: bool) -> list[Samples]:
    """The logarithms of the sizes: that of the whole nest is drawn first, and then shared out.

    A reduction that is written outermost tends to stream over much data, into a small result.
    """
    if not unknowns:
        return []
    balanced = np.arange(_COUNT) < _BALANCED * _COUNT
    totals = min(21 + 4.5 * depth, 36) * generator.uniform(np.where(balanced, 0.4, 0), 1)
    shares = generator.gamma(np.where(balanced, 12, 0.8 * max(unknowns - 2, 1)), size=(unknowns, _COUNT))
    shares[0] *= np.where(first_is_long & (np.arange(_COUNT) % 2 == 0), 5, 1)
    return list(np.minimum(totals * shares / shares.mean(axis=0) / depth, 26))


def _weights(bits: Samples, depth: int) -> Samples:
    serious = ((bits < 2).sum(axis=0) <= 1) & (bits.mean(axis=0) * depth >= 18)
    importance: Samples = np.where(serious, _IMPORTANCE, 1.0)
    return importance / float(importance.sum())


def _often_round(sizes: Samples) -> Samples:
    """People choose multiples of a power of two, except for the sides of an image."""
    unit = np.clip(2 ** np.floor(np.log2(sizes) - 0.5), 1, 64)
    return np.where(np.arange(len(sizes)) % 3 > 0, np.round(sizes / unit) * unit, sizes)


def _slides(loop: For, loops: Sequence[For], elements: Sequence[Element]) -> bool:
    """Whether it shares a subscript with a loop of the other kind: a filter's window, and what that slides along."""
    kinds = {Combine.REDUCE, Combine.CONCATENATE}
    others = [other for other in loops if {other.combine, loop.combine} == kinds]
    return any(
        {loop.counter, other.counter} <= subscript.variables and not _are_rows(subscript, loop, other)
        for element in elements
        for subscript in element.subscripts
        for other in others
    )


def _are_rows(subscript: Poly, *pair: For) -> bool:
    """As in `i * w + j` for `j < w`, which an array of unknown reach keeps as one subscript."""
    strides = ((subscript.slope(outer.counter), inner) for outer, inner in (pair, pair[::-1]))
    return any(stride and stride.value is None and stride == inner.stop for stride, inner in strides)


def _depth(statement: Statement, counts: Callable[[For], bool]) -> int:
    inner = max((_depth(each, counts) for each in inner_statements(statement)), default=0)
    return inner + (isinstance(statement, For) and counts(statement))
