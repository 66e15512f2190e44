"""A reduction whose range differs from point to point, as in a product with a triangular matrix.

A work-group stages the iterations that all its points share. Each point takes the rest from global memory.
"""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends.gpu.coordinates import Coordinates, Definitions
from mdhcc.backends.gpu.gathering import unrolled
from mdhcc.backends.gpu.staging import Pipeline
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.gpu.mapping import pieces
from mdhcc.polyhedral.model.expressions import Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, maximum
from mdhcc.polyhedral.model.intervals import greatest, least
from mdhcc.polyhedral.model.statements import Block, guarded


def with_fringes(pipeline: Pipeline) -> Block:
    """Only the outermost reduction's range may vary. Every point keeps its order."""
    nest, definitions = pipeline.nest, Definitions(pipeline.names)
    loop, *inner = nest.reduced
    if nest.is_box(loop):
        return pipeline.block()
    first, last_start = _extremes(loop.start, pipeline.coordinates)
    first_stop, stop = _extremes(loop.stop, pipeline.coordinates)
    if first != last_start:  # at a whole step, where the copies are aligned
        last_start = pieces(last_start, pipeline.staging.depth) * pipeline.staging.depth
    shared_start = definitions.named("start", last_start)
    shared_stop = definitions.named("stop", maximum(first_stop, shared_start))
    shared = replace(nest, reduced=(replace(loop, start=shared_start, stop=shared_stop), *inner))
    head = _fringe(first, shared_start, pipeline) if first != last_start else ()
    tail = _fringe(shared_stop, stop, pipeline) if first_stop != stop else ()
    return definitions.block + head + replace(pipeline, nest=shared).block() + tail


def _extremes(bound: Poly, coordinates: Coordinates) -> tuple[Poly, Poly]:
    low, high = least(bound, coordinates.tile_ranges), greatest(bound, coordinates.tile_ranges)
    assert low is not None
    assert high is not None
    return low, high


def _fringe(start: Poly, stop: Poly, pipeline: Pipeline) -> Block:
    nest, coordinates = pipeline.nest, pipeline.coordinates
    loop, *inner = nest.reduced
    is_own = all_of(compare(Op.LESS_EQUAL, loop.start, loop.counter), compare(Op.LESS, loop.counter, loop.stop))
    steps = unrolled(replace(loop, start=start, stop=stop), guarded(is_own, nested(inner, nest.body)), 1)
    pairs = zip(coordinates.points, pipeline.registers, strict=True)
    copies = [{**coordinates.clamped_counters(point), **own} for point, own in pairs]
    return jam_copies((*nest.setup, steps), copies, pipeline.names, independent=True)
