"""The way of a region, from the front end's statements to generated C."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePath

from mdhcc.backends.capturing import Capturing
from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.mlir.region import Exported, export
from mdhcc.backends.openmp import Body, Kernel, emit
from mdhcc.backends.size_tests import behind_test, on_machine
from mdhcc.backends.tensors import never_as_written
from mdhcc.backends.verifying import Verifying
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unmarked import refuse_invented_stores
from mdhcc.offloading import offloaded
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.audit.audit import audit
from mdhcc.polyhedral.fusion.blocks import has_many_stages
from mdhcc.polyhedral.machine import GENERIC, Machine, machines
from mdhcc.polyhedral.model.diagnostics import Diagnostic, LocatedError, Severity, UnmodelledError
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop, StatedRegion
from mdhcc.polyhedral.model.statements import Require
from mdhcc.polyhedral.snapshot import snapshot
from mdhcc.polyhedral.sparse.sparsify import sparsify
from mdhcc.polyhedral.strategies.profit import Prospect
from mdhcc.polyhedral.strategies.restructure import restructure
from mdhcc.report import Optimised
from mdhcc.spreading import spreading
from mdhcc.translation import Request
from mdhcc.variants import (
    Budgets,
    Variant,
    as_written,
    fitting,
    planned,
    region_key,
    scheduled,
    special_variants,
    with_schedule,
)

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""
_UNMARKED_BUDGET = 500
_ABOUT_DEPENDENCES = ("overlap", "stride", "dependence", "extent")
"""The reasons of the tests that loops in their own order can do without."""
_FALLBACK_SHARE = 0.4
"""Of those budgets, where the CPU runs a region only if its device fails."""


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    entry: Optimised
    warnings: Sequence[Diagnostic] = ()
    key: str = ""
    """What its tuning records know it by."""
    mlir: Exported | None = None


def compile_region(region: LoweredRegion | StatedRegion, number: int, request: Request, residents: bool) -> Compiled:
    """Raises `LocatedError`. With `residents`, the unit may keep arrays on a device."""
    original = _modelled(region, request)
    scop = sparsify(analyse(original))
    key, stale, warnings = region_key(region.text, scop), dict[str, str](), []
    own = [record for record in request.records if record.region == key]
    records = list(fitting(scop, own, stale))
    try:
        offload = offloaded(scop, request, records, stale)
    except UnmodelledError as error:
        offload = None
        warnings.append(replace(error.diagnostic(Severity.WARNING), message=f"{error}; the region runs on the CPU"))
    budgets = code_budgets(scop, request, offload)
    general = as_written(scop, budgets) if offload and request.plain_fallback else scheduled(scop, budgets)
    special = list(special_variants(scop, {} if offload else budgets, records, stale))
    _audit(original, [*special, general], offload)
    spread, remarks = spreading(scop, request, offload, budgets)
    verifying = _verifying(original, region) if isinstance(region, LoweredRegion) else None
    bodies, capturing = _bodies(*special, general), _capturing(scop, key)
    kernel = emit(general.final, bodies, number, offload, residents, capturing, spread, verifying)
    for record in {each.schedule: each for each in own if each.schedule in stale}.values():
        message = f"the region's tuning record is not used: {stale[record.schedule]}"
        sizes = ", ".join(f"{name}={size}" for name, size in record.sizes.items())
        hint = f"tune it again with --mdh-tune{f' at {sizes}' * bool(sizes)}, or remove the record"
        warnings.append(Diagnostic(Severity.WARNING, scop.location, message, hint))
    entry = Optimised(region.end, general, special, records, offload, spreading=remarks)
    kernel = on_machine(kernel, [*budgets][-1])
    if scop.tensors and isinstance(region, LoweredRegion):
        kernel = _with_fallback(kernel, region, scop, number, request)
    return Compiled(kernel, entry, warnings, key)


def compile_unmarked(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """The same for a nest that has to prove its worth. It stays on the CPU.

    Nobody has asked for it to take three times as long to build, so it gets one machine: that of most processors.
    """
    original, machine = _modelled(region, request), _commonest(machines(request.macros, request.flags))
    scop = analyse(original)
    refuse_invented_stores(scop)
    prospect = Prospect(scop)
    final, steps = restructure(scop, machine)
    test = prospect.size_test(final, steps)
    variant = planned(scop, final, steps, {machine: _UNMARKED_BUDGET})
    _audit(original, [variant], None)
    kernel = emit(final, _bodies(variant), number, residents=residents, verifying=_verifying(original, region))
    return Compiled(behind_test(kernel, test, machine, number), Optimised(region.end, variant, size_test=test))


def compile_to_mlir(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """The analysed loops, for another compiler to schedule. The C keeps the guard."""
    original = _modelled(region, request)
    scop, stem = analyse(original), re.sub(r"\W", "_", PurePath(original.location.file).stem, flags=re.ASCII)
    name = f"mdh_{stem}_{number}"
    exported, variant = export(scop, name), as_written(scop, {GENERIC: None})
    _audit(original, [variant], None)
    body, verifying = Body(GENERIC, exported.host.body, kind="mlir"), _verifying(original, region)
    kernel = emit(exported.host, [body], number, residents=residents, verifying=verifying)
    kernel = replace(kernel, definitions=f"extern void {name}(void);\n{kernel.definitions}")
    return Compiled(kernel, Optimised(region.end, variant), mlir=exported)


def analysed(region: LoweredRegion | StatedRegion, request: Request) -> Scop:
    return sparsify(analyse(_modelled(region, request)))


def _modelled(region: LoweredRegion | StatedRegion, request: Request) -> Scop:
    return _under(request, region.scop if isinstance(region, StatedRegion) else extract(region))


def _audit(original: Scop, variants: Sequence[Variant], offload: Offload | None) -> None:
    for each in variants:
        audit(original, each.final, chain.from_iterable(each.plans.values()), each.fixed, bool(each.steps))
    if offload and offload.placed.loops != variants[-1].final.body:
        audit(original, replace(offload.scop, body=offload.placed.loops), (), {}, bool(offload.placed.steps))


def _under(request: Request, scop: Scop) -> Scop:
    if (schedule := dict(request.schedules).get((scop.location.file, scop.location.line))) is not None:
        scop = with_schedule(scop, schedule)
    return replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or request.exact))


def _with_fallback(kernel: Kernel, region: LoweredRegion, scop: Scop, number: int, request: Request) -> Kernel:
    """The loops as written are only notation. Where arrays overlap, their sparse form runs in their order."""
    calls, definitions = [kernel.call], [kernel.definitions]
    if any(test.reason in _ABOUT_DEPENDENCES for test in find(scop.guard, Require)):
        with suppress(LocatedError):
            plain, machine = (
                sparsify(_under(request, extract(region, in_order=True))),
                machines(request.macros, request.flags)[-1],
            )
            fallback = emit(plain, [Body(machine, lower(plain, (), machine), kind="in-order")], f"{number}_in_order")
            calls, definitions = [*calls, fallback.call], [*definitions, fallback.definitions]
    return replace(kernel, definitions="\n".join(definitions), call=never_as_written(calls, scop))


def code_budgets(scop: Scop, request: Request, offload: Offload | None) -> Budgets:
    """So that it builds in seconds, a long region gets one machine, and one version of each nest."""
    targets, is_long = machines(request.macros, request.flags), has_many_stages(scop.body)
    if offload and (is_long or request.plain_fallback):
        return {targets[-1]: None}
    if is_long:
        return {_commonest(targets): None}
    share = _FALLBACK_SHARE if offload else 1
    return {machine: share * budget for machine, budget in zip(targets, _CODE_BUDGETS[len(targets)], strict=True)}


def _commonest(targets: Sequence[Machine]) -> Machine:
    return targets[1] if len(targets) > 1 else targets[0]


def _bodies(*variants: Variant) -> list[Body]:
    """The last variant is the general one."""
    return [
        Body(machine, block, variant.condition, "" if variant is variants[-1] else variant.kind)
        for variant in variants
        for machine, block in variant.bodies.items()
    ]


def _capturing(scop: Scop, key: str) -> Capturing | None:
    try:
        return Capturing(snapshot(scop), key)
    except UnmodelledError:
        return None


def _verifying(original: Scop, region: LoweredRegion) -> Verifying:
    needed = {*(capture.variable for capture in original.inputs), *dict(region.entry_values)}
    return Verifying(original, [capture for capture in region.changed if capture.variable in needed])
