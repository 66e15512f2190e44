"""The structural choices of a kernel's mapping, each at its smallest sizes. Not all are legal."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu.legality import why_not_on_tensor_cores
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Staging
from mdhcc.polyhedral.gpu.operands import stageable, staging_of
from mdhcc.polyhedral.gpu.processors import vectors_along
from mdhcc.polyhedral.gpu.shapes import Shape, usual_split
from mdhcc.polyhedral.gpu.staged import product_of
from mdhcc.polyhedral.gpu.streaming import flat
from mdhcc.polyhedral.gpu.tiles import SWIZZLED_ROW
from mdhcc.polyhedral.model.statements import For

Trips = Callable[[For], int]
"""The iterations of one of the nest's loops, at the sizes that are being tuned."""

_WORTH_SHARING = 16
"""Iterations of a reduction."""


def skeletons(shape: Shape, trips: Trips) -> Iterator[Mapping]:
    long = [loop for loop in shape.nest.reduced if trips(loop) >= _WORTH_SHARING]
    for mapping in (*_direct(shape, long), *_in_vectors(shape), *_staged(shape)):
        yield mapping
        for loop in long[:1]:
            yield replace(mapping, split=usual_split(loop, mapping.cuts, mapping.staging, shape.device))


def _cuts(shape: Shape, first: Sequence[For]) -> tuple[Cut, ...]:
    return tuple(Cut((loop,)) for loop in dict.fromkeys([*first, *shape.by_contiguity]))


def _leading(shape: Shape) -> list[For]:
    """The two free loops that gain most from a tile."""
    product = product_of(shape.enclosing) if shape.nest.reduced and shape.enclosing else None
    return [product.columns[0], product.rows[0]] if product else shape.by_contiguity[:2]


def _orders(shape: Shape) -> list[tuple[Cut, ...]]:
    leading = _leading(shape)
    return list(dict.fromkeys([_cuts(shape, leading), _cuts(shape, leading[::-1])]))


def _direct(shape: Shape, long: Sequence[For]) -> Iterator[Mapping]:
    """Operands come straight from global memory."""
    orders = list(dict.fromkeys([*_orders(shape), flat(shape.nest)]))
    yield from map(Mapping, orders)
    for loop in dict.fromkeys([*long[-1:], *long[:1]]):
        yield Mapping((Cut((loop,)), *orders[0]))
        if shape.nest.free and shape.device.warp > 1:
            yield Mapping((*orders[-1], Cut((loop,))))


def _in_vectors(shape: Shape) -> Iterator[Mapping]:
    for loop in _leading(shape) if shape.device.warp == 1 and shape.nest.reduced else ():
        for order in _orders(shape):
            if vector := vectors_along(shape, loop):
                cuts = tuple(replace(cut, run=vector.lanes) if loop in cut.loops else cut for cut in order)
                yield Mapping(cuts, vector=vector)


def _staged(shape: Shape) -> Iterator[Mapping]:
    nest = shape.nest
    enclosing = shape.enclosing if shape.device.local_bytes and nest.free and nest.reduced else None
    if not enclosing or not (sources := stageable(enclosing)):
        return
    reduced = enclosing.nest.reduced
    stepped = reduced[max(len(reduced) - len(shape.window) - 1, 0)]
    reused = [source for source in sources if source not in shape.streams]
    for operands in dict.fromkeys(tuple(each) for each in (sources, reused) if each):
        for cuts in _orders(shape):
            yield Mapping(cuts, staging=staging_of(enclosing, cuts, Staging(stepped, 2, 2, ()), operands))
    for unit in MatrixUnit.WARP, MatrixUnit.WARP_GROUP:
        if not why_not_on_tensor_cores(shape, unit) and (product := product_of(shape)):
            columns, rows, *others = _cuts(shape, _leading(shape))
            cuts = (replace(columns, run=2, lanes=4, copies=2), replace(rows, lanes=8, copies=2), *others)
            steps = Staging(reduced[-1], SWIZZLED_ROW // product.left.type.size, 3, (), unit)
            yield Mapping(cuts, staging=staging_of(shape, cuts, steps, (product.left, product.right)))
