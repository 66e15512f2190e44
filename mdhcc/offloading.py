"""The second way of a region: onto a device."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from mdhcc.backends.gpu.offload import Offload
from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.commands.sections import on_device
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.dealing import deal_rows
from mdhcc.polyhedral.gpu.offloaded import Offloaded
from mdhcc.polyhedral.gpu.pipelines import fuse_pipelines
from mdhcc.polyhedral.gpu.placement import place
from mdhcc.polyhedral.gpu.scripts import Script
from mdhcc.polyhedral.gpu.separation import separate
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.restructuring.padding import pad_for_device
from mdhcc.records import Record
from mdhcc.translation import Request
from mdhcc.variants import serving


def device_for(scop: Scop, request: Request) -> Device | None:
    target = scop.clauses.target or request.target
    return next((device for device in request.devices if device.language == target), None)


def offloaded(scop: Scop, request: Request, records: Sequence[Record], stale: dict[str, str]) -> Offload | None:
    """Raises `LocatedError`. `stale` gets the reason for each record's schedule that does not apply."""
    device = device_for(scop, request)
    if device is None:
        return None

    def following(tuned: Sequence[tuple[Expr, Record]]) -> Offload | None:
        return offload(scop, device, [(test, script(record.schedule, device)) for test, record in tuned])

    if tuned := list(serving(scop, records, device.title)):
        with suppress(SourceError):
            return following(tuned)
    for test, record in tuned:
        try:
            following([(test, record)])
        except SourceError as error:
            stale[record.schedule] = error.message
    return following([(test, record) for test, record in tuned if record.schedule not in stale])


def script(text: str, device: Device) -> Sequence[CommandText]:
    return on_device(parse_schedule(text), device)


def offload(scop: Scop, device: Device, tuned: Sequence[Script] = ()) -> Offload | None:
    """Raises `LocatedError`.

    Fusion and padding touch no more of the user's arrays than the loops do, whose footprints are easier to tell.
    """
    obstacles.check(scop)
    scripts = [*tuned, (TRUE, on_device(scop.clauses.schedule, device))]
    scop, apart = separate(scop)
    fused = fuse_pipelines(scop, device)
    placed = place(shaped_for(device, fused.scop), device, fused.steps, scripts)
    return Offload(scop, device, placed, survey(scop, apart, fused)) if find(placed.block, Offloaded) else None


def shaped_for(device: Device, scop: Scop) -> Scop:
    return deal_rows(pad_for_device(hoist_factors(scop, Names("h"))), device)
