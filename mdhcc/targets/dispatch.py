"""Takes a region to the targets that it asks for. Each is imported only then, as most builds need none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mdhcc.advice import Remark
from mdhcc.backends.routes import Route
from mdhcc.budgets import code_budgets
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Severity, UnmodelledError
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.region_records import RegionRecords
from mdhcc.translation import Request

if TYPE_CHECKING:
    from mdhcc.backends.gpu.offload import Offload
    from mdhcc.backends.gpu.printing import Program
    from mdhcc.backends.mlir.region import Exported


@dataclass(frozen=True)
class Elsewhere:
    """What the targets make of a region. The CPU's code stays behind them, as the fallback."""

    routes: tuple[Route, ...] = ()
    """In the order in which a run tries them."""
    offload: Offload | None = None
    """That of them which runs the whole region on one device."""
    remarks: tuple[Remark, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


def elsewhere(scop: Scop, request: Request, records: RegionRecords) -> Elsewhere:
    """Raises `LocatedError`."""
    found = Elsewhere()
    if device := device_for(scop, request):
        found = _on_device(scop, device, records)
    if request.has_ranks or found.offload or scop.clauses.spread:
        found = _in_pieces(scop, request, found)
    return found


def device_for(scop: Scop, request: Request) -> Device | None:
    target = scop.clauses.target or request.target
    return next((device for device in request.devices if device.language == target), None)


def _on_device(scop: Scop, device: Device, records: RegionRecords) -> Elsewhere:
    from mdhcc.targets.devices import remarks, tuned_offload

    try:
        offload = tuned_offload(scop, device, records)
    except UnmodelledError as error:
        warning = replace(error.diagnostic(Severity.WARNING), message=f"{error}; the region runs on the CPU")
        return Elsewhere(warnings=(warning,))
    return Elsewhere((offload,), offload, remarks(offload)) if offload else Elsewhere()


def _in_pieces(scop: Scop, request: Request, whole: Elsewhere) -> Elsewhere:
    from mdhcc.targets.spreading import spreading

    spread, remarks = spreading(scop, request, whole.offload, code_budgets(scop, request, bool(whole.offload)))
    routes = (spread, *whole.routes) if spread else whole.routes
    return replace(whole, routes=routes, remarks=(*whole.remarks, *remarks))


def device_sources(programs: Sequence[Program]) -> tuple[tuple[str, str], ...]:
    """By language."""
    if not programs:
        return ()
    from mdhcc.backends.gpu.programs import sources

    return sources(programs)


def in_mlir(scop: Scop, number: int) -> Exported:
    """Raises `UnmodelledError`."""
    from mdhcc.backends.mlir.region import export

    return export(scop, number)


def mlir_sources(exports: Sequence[Exported]) -> tuple[tuple[str, str], ...]:
    from mdhcc.backends.mlir.region import module

    return (("mlir", module(exports)),)
