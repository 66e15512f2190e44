"""The way of a region, from the front end's statements to generated C."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import Kernel, emit
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.gpu.placement import Offloaded, place
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.machine import machines
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.strategies.padding import pad_with_zeros
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.regions import restructure
from mdhcc.report import Optimised
from mdhcc.translation import Request

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    entry: Optimised
    obstacle: UnmodelledError | None
    """What keeps it off the device that it is meant for."""


def compile_region(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """Raises `LocatedError`. With `residents`, the unit may keep arrays on a device."""
    scop = extract(region)
    scop = analyse(replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or request.exact)))
    try:
        offload, obstacle = _offload(scop, request), None
    except UnmodelledError as error:
        offload, obstacle = None, error
    targets = machines(request.macros, request.flags)
    if offload and request.plain_fallback:
        if scop.clauses.schedule:  # a bad one is an error all the same
            scheduled_nests(restructure(scop, targets[0])[0])
        final, steps, plans = scop, list[Step](), {targets[-1]: list[Plan]()}
    else:
        final, steps = restructure(pad_with_zeros(scop), targets[0])
        budgets = zip(targets, _CODE_BUDGETS[len(targets)], strict=True)
        plans = {machine: plan(final, machine, budget) for machine, budget in budgets}
    bodies = {machine: lower(final, found, machine) for machine, found in plans.items()}
    return Compiled(emit(final, bodies, number, offload, residents), Optimised(scop, steps, plans, offload), obstacle)


def _offload(scop: Scop, request: Request) -> Offload | None:
    """Padding touches no more of the user's arrays than the loops do, whose footprints are easier to tell."""
    target = scop.clauses.target or request.target
    device = next((device for device in request.devices if device.language == target), None)
    if device is None:
        return None
    placed = place(pad_with_zeros(hoist_factors(scop, Names("h")), for_device=True), device)
    return Offload(scop, device, placed, survey(scop)) if find(placed, Offloaded) else None
