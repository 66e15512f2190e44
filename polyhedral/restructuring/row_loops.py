"""What the commands for a loop along a row of pixels have in common."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import is_plain
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.channels import MOST_CHANNELS
from mdhcc.polyhedral.interiors import core, whole_range
from mdhcc.polyhedral.model.dataflow import assigned, stores
from mdhcc.polyhedral.model.indices import maximum, minimum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For, SharedLoop
from mdhcc.polyhedral.restructuring.setting import InapplicableError

_SHORTEST_ROW, _USUAL_ROW = 32, 512


def require_independent(loop: For) -> None:
    if loop.combine is not Combine.CONCATENATE:
        raise InapplicableError("its iterations are not independent")
    if find((loop.start, loop.stop), Element):
        raise InapplicableError("its bounds are read from memory")


def require_plain(loop: For) -> None:
    require_independent(loop)
    if not is_plain(loop.body):
        raise InapplicableError("its body has more than assignments and conditions")


def is_row(loop: For, site: Site) -> bool:
    """Whether it is a long innermost loop that stores along a row, with no reduction around it to tile."""
    if loop.combine is not Combine.CONCATENATE or any(outer.combine is Combine.REDUCE for outer in site.loops):
        return False
    if (loop.extent.value or _SHORTEST_ROW) < _SHORTEST_ROW or not is_plain(loop.body):
        return False
    slopes = ((each.offset.slope(loop.counter), each.type.size) for each in stores(loop.body))
    return all(slope is None or 0 < (slope.value or 0) <= MOST_CHANNELS * size for slope, size in slopes)


def trimmed(loop: For) -> For:
    """The loop over its core, where nothing clamps or wraps along it."""
    middle = core(loop.body, whole_range(loop), assigned((loop,)))
    if middle is None:
        return loop
    start, stop = maximum(loop.start, middle.start), minimum(loop.stop, middle.stop)
    return replace(loop, start=start, stop=stop, body=middle.body)


def usual_length(loop: For, site: Site) -> int | None:
    """How many iterations to plan for, so that a stage has one version. None if the loop may have to feed threads."""
    is_inner = any(isinstance(outer, SharedLoop) or _is_long_and_free(outer) for outer in site.loops)
    return loop.typical or (_USUAL_ROW if is_inner and loop.extent.value is None else None)


def _is_long_and_free(loop: For) -> bool:
    return loop.combine is Combine.CONCATENATE and (loop.extent.value or _SHORTEST_ROW) >= _SHORTEST_ROW
