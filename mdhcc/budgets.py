"""Which machines a region gets code for, and how much. The host compiler's time grows with both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mdhcc.polyhedral.fusion.blocks import has_many_stages
from mdhcc.polyhedral.machine import Machine, machines
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.translation import Request

Budgets = Mapping[Machine, float | None]
"""The machines to build for, best first, each with the size that the versions of a nest may have."""

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""
_FALLBACK_SHARE = 0.4
"""Of those budgets, where the CPU runs a region only if its device fails."""
_UNMARKED_BUDGET = 500


def code_budgets(scop: Scop, request: Request, is_fallback: bool) -> Budgets:
    """So that it builds in seconds, a long region gets one machine, and one version of each nest."""
    targets, is_long = machines(request.macros, request.flags), has_many_stages(scop.body)
    if is_fallback and (is_long or request.plain_fallback):
        return {targets[-1]: None}
    if is_long:
        return {_commonest(targets): None}
    share = _FALLBACK_SHARE if is_fallback else 1
    return {machine: share * budget for machine, budget in zip(targets, _CODE_BUDGETS[len(targets)], strict=True)}


def unmarked_budgets(request: Request) -> Budgets:
    """Nobody has asked for the nest to take three times as long to build, so it gets one machine."""
    return {_commonest(machines(request.macros, request.flags)): _UNMARKED_BUDGET}


def baseline(budgets: Budgets) -> Machine:
    """The one that asks least of a processor."""
    return [*budgets][-1]


def _commonest(targets: Sequence[Machine]) -> Machine:
    return targets[1] if len(targets) > 1 else targets[0]
