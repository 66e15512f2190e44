"""The way of a region, from the front end's statements to generated C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc import offloading
from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import Kernel, emit
from mdhcc.backends.size_tests import behind_test, on_machine
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unmarked import refuse_invented_stores
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.fusion.blocks import has_many_stages
from mdhcc.polyhedral.machine import Machine, machines
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.strategies.padding import pad_with_zeros
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.profit import Prospect
from mdhcc.polyhedral.strategies.regions import restructure
from mdhcc.report import Optimised
from mdhcc.translation import Request

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""
_UNMARKED_BUDGET = 500
_FALLBACK_SHARE = 0.4
"""Of those budgets, where the CPU runs a region only if its device fails."""


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    entry: Optimised
    obstacle: UnmodelledError | None
    """What keeps it off the device that it is meant for."""


def compile_region(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """Raises `LocatedError`. With `residents`, the unit may keep arrays on a device.

    So that it builds in seconds, a long region gets one machine, and one version of each nest.
    """
    scop = _analysed(region, request)
    try:
        offload, obstacle = _offload(scop, request), None
    except UnmodelledError as error:
        offload, obstacle = None, error
    targets = machines(request.macros, request.flags)
    if offload and request.plain_fallback:
        if scop.clauses.schedule:  # a bad one is an error all the same
            scheduled_nests(restructure(scop, targets[0])[0])
        final, steps, plans = scop, list[Step](), {targets[-1]: list[Plan]()}
    elif has_many_stages(scop.body):
        targets = targets[-1:] if offload else (_commonest(targets),)
        final, steps = restructure(pad_with_zeros(scop), targets[0])
        plans = {targets[0]: plan(final, targets[0], None)}
    else:
        final, steps = restructure(pad_with_zeros(scop), targets[0])
        budgets = zip(targets, _CODE_BUDGETS[len(targets)], strict=True)
        share = _FALLBACK_SHARE if offload else 1
        plans = {machine: plan(final, machine, share * budget) for machine, budget in budgets}
    kernel = on_machine(emit(final, _bodies(final, plans), number, offload, residents), targets[-1])
    return Compiled(kernel, Optimised(scop, steps, plans, offload), obstacle)


def compile_unmarked(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """The same for a nest that has to prove its worth. It stays on the CPU.

    Nobody has asked for it to take three times as long to build, so it gets one machine: that of most processors.
    """
    scop, machine = _analysed(region, request), _commonest(machines(request.macros, request.flags))
    refuse_invented_stores(scop)
    prospect = Prospect(scop)
    final, steps = restructure(pad_with_zeros(scop), machine)
    test = prospect.size_test(final, steps)
    plans = {machine: plan(final, machine, _UNMARKED_BUDGET)}
    kernel = behind_test(emit(final, _bodies(final, plans), number, None, residents), test, machine, number)
    return Compiled(kernel, Optimised(scop, steps, plans, size_test=test), None)


def _commonest(targets: Sequence[Machine]) -> Machine:
    return targets[1] if len(targets) > 1 else targets[0]


def _analysed(region: LoweredRegion, request: Request) -> Scop:
    scop = extract(region)
    return analyse(replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or request.exact)))


def _bodies(scop: Scop, plans: dict[Machine, list[Plan]]) -> dict[Machine, Block]:
    return {machine: lower(scop, found, machine) for machine, found in plans.items()}


def _offload(scop: Scop, request: Request) -> Offload | None:
    target = scop.clauses.target or request.target
    device = next((device for device in request.devices if device.language == target), None)
    return offloading.offload(scop, device) if device else None
