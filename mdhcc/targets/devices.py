"""A region on an OpenCL or CUDA device."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from mdhcc.advice import Remark
from mdhcc.backends.gpu.offload import Offload
from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.commands.sections import on_device
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.dealing import deal_rows
from mdhcc.polyhedral.gpu.pipelines import fuse_pipelines
from mdhcc.polyhedral.gpu.placement import place
from mdhcc.polyhedral.gpu.scripts import Script
from mdhcc.polyhedral.gpu.separation import separate
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.restructuring.padding import pad_for_device
from mdhcc.records import Record
from mdhcc.region_records import RegionRecords


def tuned_offload(scop: Scop, device: Device, records: RegionRecords) -> Offload | None:
    """Raises `LocatedError`."""

    def following(tuned: Sequence[tuple[Expr, Record]]) -> Offload | None:
        return offload(scop, device, [(test, script(record.schedule, device)) for test, record in tuned])

    if tuned := list(records.serving(device.title)):
        with suppress(SourceError):
            return following(tuned)
    for test, record in tuned:
        try:
            following([(test, record)])
        except SourceError as error:
            records.stale[record.schedule] = error.message
    return following([(test, record) for test, record in tuned if record.schedule not in records.stale])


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
    return Offload(scop, device, placed, survey(scop, apart, fused)) if placed.kernels else None


def shaped_for(device: Device, scop: Scop) -> Scop:
    return deal_rows(pad_for_device(hoist_factors(scop, Names("h"))), device)


def remarks(offload: Offload) -> tuple[Remark, ...]:
    """How the loops were rewritten for the device."""
    return tuple(
        Remark(step.loop.origin.line, text)
        for step in offload.placed.steps
        for text in (
            f"on the device, {'' if step.applied else 'no '}{step}: {step.why}",
            *(f"  {line}" for line in step.details),
        )
    )
