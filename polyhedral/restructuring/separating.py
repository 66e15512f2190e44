"""`separate(i)`: a loop that only a possible overlap of arrays keeps serial gets a version for when there is none."""

from __future__ import annotations

from functools import partial

from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For, guarded
from mdhcc.polyhedral.restructuring.apartness import are_apart, doubtful_pairs, presumed_apart
from mdhcc.polyhedral.restructuring.partial_results import threaded_around
from mdhcc.polyhedral.restructuring.reach import Reach
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in


def is_worth_separating(loop: For, site: Site, setting: Setting) -> bool:
    return loop.combine is Combine.SERIAL and not threaded_around(site)


def separate(loop: For, site: Site, setting: Setting) -> Restructured:
    """The bounds come from the loop's text, which analysis may have made plainer than it was for the guard."""
    if loop.combine is not Combine.SERIAL or not (pairs := doubtful_pairs(loop, frozenset())):
        raise InapplicableError("no overlap of its arrays keeps it serial")
    presumed = setting.reclassified((presumed_apart(loop),), site)
    dependences = Dependences(find(presumed, For)[0], site)
    if dependences.loop.combine is Combine.SERIAL:
        raise InapplicableError("it is serial even if its arrays do not overlap")
    apart = are_apart(pairs, dependences, partial(Reach(dependences, setting).known_of_all, widest_type=1))
    why = f"its iterations are {'independent' if dependences.loop.combine is Combine.CONCATENATE else 'a reduction'}"
    block = guarded(apart, presumed, setting.copy((loop,)))
    return Restructured(block, f"{why} where a test finds that its arrays do not overlap", counters_in(presumed))
