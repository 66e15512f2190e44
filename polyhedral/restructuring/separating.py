"""`separate(i)`: a loop that only a possible overlap of arrays keeps serial gets a version for when there is none."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For, guarded
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.restructuring.apartness import analysed_apart, are_apart, doubtful_pairs
from mdhcc.polyhedral.restructuring.partial_results import threaded_around
from mdhcc.polyhedral.restructuring.reach import Reach, Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in


def is_worth_separating(loop: For, site: Site, setting: Setting) -> bool:
    return loop.combine is Combine.SERIAL and not threaded_around(site)


def separate(loop: For, site: Site, setting: Setting) -> Restructured:
    """The bounds come from the loop's text, which analysis may have made plainer than it was for the guard."""
    if loop.combine is not Combine.SERIAL or not (pairs := doubtful_pairs(loop, frozenset())):
        raise InapplicableError("no overlap of its arrays keeps it serial")
    presumed = (analysed_apart(loop, site, setting),)
    dependences = Dependences(find(presumed, For)[0], site)
    if dependences.loop.combine is Combine.SERIAL:
        raise InapplicableError("it is serial even if its arrays do not overlap")
    reach = Reach(dependences, setting)
    apart = are_apart(pairs, dependences, partial(_bounds, reach))
    inspection = reach.inspection()
    if loads(inspection) and not any(map(rows_of, find(presumed, For))):  # Only rows repay the traffic, on threads.
        raise InapplicableError("its subscripts are read from memory, and have no bounds")
    why = f"its iterations are {'independent' if dependences.loop.combine is Combine.CONCATENATE else 'a reduction'}"
    block = inspection + guarded(apart, presumed, setting.copy((loop,)))
    return Restructured(block, f"{why} where a test finds that its arrays do not overlap", counters_in(presumed))


def _bounds(reach: Reach, offsets: Sequence[tuple[Poly, Access]]) -> Span:
    """A subscript that is computed from the counters, like `(int)(x * scale)`, is computed once more beforehand."""
    return reach.known_of_all(offsets, widest_type=1) or Span.around([reach.inspected(*each) for each in offsets])
