"""The way of a region, from the front end's statements to generated C. Each step may raise `LocatedError`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from mdhcc.backends.capturing import Capturing
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import Body, Kernel, emit
from mdhcc.backends.size_tests import behind_test, on_machine
from mdhcc.backends.tensors import never_as_written
from mdhcc.backends.verifying import Verifying
from mdhcc.budgets import baseline, code_budgets, unmarked_budgets
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unmarked import refuse_invented_stores
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.audit.audit import audit
from mdhcc.polyhedral.machine import GENERIC, machines
from mdhcc.polyhedral.model.diagnostics import Diagnostic, LocatedError, UnmodelledError
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop, StatedRegion
from mdhcc.polyhedral.model.statements import Require
from mdhcc.polyhedral.snapshot import snapshot
from mdhcc.polyhedral.strategies.profit import Prospect
from mdhcc.polyhedral.strategies.restructure import restructure
from mdhcc.region_records import RegionRecords, region_key
from mdhcc.report import Optimised
from mdhcc.targets import dispatch
from mdhcc.translation import Request
from mdhcc.variants import Variant, as_written, planned, scheduled, special_variants, unlowered, with_schedule

if TYPE_CHECKING:
    from mdhcc.backends.gpu.offload import Offload
    from mdhcc.backends.mlir.region import Exported

_ABOUT_DEPENDENCES = ("overlap", "stride", "dependence", "extent")
"""The reasons of the tests that loops in their own order can do without."""


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    entry: Optimised
    warnings: Sequence[Diagnostic] = ()
    key: str = ""
    """What its tuning records know it by."""
    mlir: Exported | None = None


def compile_region(region: LoweredRegion | StatedRegion, number: int, request: Request, residents: bool) -> Compiled:
    """With `residents`, the unit may keep arrays on a device."""
    original = modelled(region, request)
    scop = analysed(original)
    key = region_key(region.text, scop)
    records = RegionRecords(scop, key, request.records)

    elsewhere = dispatch.elsewhere(scop, request, records)
    is_fallback = elsewhere.offload is not None
    budgets = code_budgets(scop, request, is_fallback)
    is_plain = is_fallback and request.plain_fallback
    general = as_written(scop, baseline(budgets)) if is_plain else scheduled(scop, budgets)
    special = [*special_variants(scop, {} if is_fallback else budgets, records)]
    unaudited = _audit(original, [*special, general], elsewhere.offload)

    bodies, verifying = _bodies(*special, general), _verifying(original, region)
    kernel = emit(general.final, bodies, number, elsewhere.routes, residents, _capturing(scop, key), verifying)
    kernel = on_machine(kernel, baseline(budgets))
    if scop.tensors and isinstance(region, LoweredRegion):
        kernel = _with_sparse_fallback(kernel, region, scop, number, request)
    entry = Optimised(region.end, general, unaudited, special, records.fitting, elsewhere)
    return Compiled(kernel, entry, [*elsewhere.warnings, *records.warnings()], key)


def compile_unmarked(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """The same for a nest that has to prove its worth. It stays on the CPU."""
    original, budgets = modelled(region, request), unmarked_budgets(request)
    scop, machine = analysed(original), baseline(budgets)
    refuse_invented_stores(scop)
    prospect = Prospect(scop)
    final, steps = restructure(scop, machine)
    test = prospect.size_test(final, steps)
    variant = planned(scop, final, steps, budgets)
    entry = Optimised(region.end, variant, _audit(original, [variant]), size_test=test)
    kernel = emit(final, _bodies(variant), number, residents=residents, verifying=_verifying(original, region))
    return Compiled(behind_test(kernel, test, machine, number), entry)


def compile_to_mlir(region: LoweredRegion, number: int, request: Request, residents: bool) -> Compiled:
    """The analysed loops, for another compiler to schedule. The C keeps the guard."""
    original = modelled(region, request)
    scop = analyse(original)
    exported, variant = dispatch.in_mlir(scop, number), unlowered(scop, GENERIC)
    entry = Optimised(region.end, variant, _audit(original, [variant]))
    body = Body(GENERIC, exported.host.body, kind="mlir")
    kernel = emit(exported.host, [body], number, residents=residents, verifying=_verifying(original, region))
    kernel = replace(kernel, definitions=f"{exported.prototype}\n{kernel.definitions}")
    return Compiled(kernel, entry, mlir=exported)


def modelled(region: LoweredRegion | StatedRegion, request: Request) -> Scop:
    return _under(request, region.scop if isinstance(region, StatedRegion) else extract(region))


def analysed(scop: Scop) -> Scop:
    return _sparsified(analyse(scop))


def _sparsified(scop: Scop) -> Scop:
    if not scop.tensors:
        return scop
    from mdhcc.polyhedral.sparse.sparsify import sparsify

    return sparsify(scop)


def _under(request: Request, scop: Scop) -> Scop:
    if (schedule := dict(request.schedules).get((scop.location.file, scop.location.line))) is not None:
        scop = with_schedule(scop, schedule)
    return replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or request.exact))


def _audit(original: Scop, variants: Sequence[Variant], offload: Offload | None = None) -> str | None:
    """Returns why some of the code could not be audited."""
    obstacles = [
        audit(original, each.final, chain.from_iterable(each.plans.values()), each.fixed, bool(each.steps))
        for each in variants
    ]
    if offload and offload.placed.loops != variants[-1].final.body:
        placed = replace(offload.scop, body=offload.placed.loops)
        obstacles.append(audit(original, placed, (), {}, bool(offload.placed.steps)))
    return next(filter(None, obstacles), None)


def _with_sparse_fallback(kernel: Kernel, region: LoweredRegion, scop: Scop, number: int, request: Request) -> Kernel:
    """The loops as written are only notation. Where arrays overlap, their sparse form runs in their order."""
    kernels, machine = [kernel], machines(request.macros, request.flags)[-1]
    if any(test.reason in _ABOUT_DEPENDENCES for test in find(scop.guard, Require)):
        with suppress(LocatedError):
            plain = _sparsified(_under(request, extract(region, in_order=True)))
            body = Body(machine, lower(plain, (), machine), kind="in-order")
            kernels.append(emit(plain, [body], f"{number}_in_order"))
    definitions = "\n".join(each.definitions for each in kernels)
    return replace(kernel, definitions=definitions, call=never_as_written([each.call for each in kernels], scop))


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


def _verifying(original: Scop, region: LoweredRegion | StatedRegion) -> Verifying | None:
    """A stated region has no loops as written to compare with."""
    if isinstance(region, StatedRegion):
        return None
    needed = {*(capture.variable for capture in original.inputs), *dict(region.entry_values)}
    return Verifying(original, [capture for capture in region.changed if capture.variable in needed])
