"""Whether a schedule may run two dependent iterations out of order, wherever the edges of its tiles fall."""

from __future__ import annotations

from mdhcc.polyhedral.audit.ledger import Dependence
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Schedule


def breaks(schedule: Schedule, nest: Nest, dependence: Dependence, exact: bool) -> bool:
    """A reduction that has to keep its order may still be cut into blocks, whose results merge in order."""
    reduction, known = dependence.reduction, dict(dependence.distances)
    if reduction and reduction.reorders(exact):
        return False
    ahead = {loop_name(loop): known.get(loop.counter, 0) for loop in nest.loops}
    for skew in schedule.skews:
        ahead[skew.inner] += skew.factor * ahead[skew.outer]
    may_cut = reduction is not None and (reduction.exact or not exact)
    together = {schedule.vector, *(name for name, copies in schedule.unrolled if copies > 1)}
    for level in schedule.levels:
        if level.loop in schedule.parallel and not may_cut and any(ahead[name] for name in schedule.parallel):
            return True
        if ahead[level.loop] < 0:
            return True
        if ahead[level.loop] > 0 and (level.tile == 1 or not (level.tile or level.loop in together)):
            return False
    return reduction is None and schedule.vector is not None and ahead[schedule.vector] != 0
