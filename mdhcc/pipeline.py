"""The way of a region, from the front end's statements to generated C."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import Kernel, emit
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.gpu.placement import Offloaded, place
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.machine import Machine, machines
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.strategies.padding import pad_with_zeros
from mdhcc.polyhedral.strategies.planning import plan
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
    scop = pad_with_zeros(scop)
    plans = _plans(scop, request, is_fallback=offload is not None)
    bodies = {machine: lower(scop, found, machine) for machine, found in plans.items()}
    return Compiled(emit(scop, bodies, number, offload, residents), Optimised(scop, plans, offload), obstacle)


def _offload(scop: Scop, request: Request) -> Offload | None:
    """Padding touches no more of the user's arrays than the loops do, whose footprints are easier to tell."""
    target = scop.clauses.target or request.target
    device = next((device for device in request.devices if device.language == target), None)
    if device is None or not find(placed := place(pad_with_zeros(scop, for_device=True), device), Offloaded):
        return None
    return Offload(scop, device, placed, survey(scop))


def _plans(scop: Scop, request: Request, is_fallback: bool) -> dict[Machine, list[Plan]]:
    targets = machines(request.macros, request.flags)
    if is_fallback and request.plain_fallback:
        scheduled_nests(scop)  # a bad clause is an error all the same
        return {targets[-1]: []}
    budgets = zip(targets, _CODE_BUDGETS[len(targets)], strict=True)
    return {machine: plan(scop, machine, budget) for machine, budget in budgets}
