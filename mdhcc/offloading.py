"""The second way of a region: onto a device."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.gpu.offload import Offload
from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.commands.sections import on_device
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.offloaded import Offloaded
from mdhcc.polyhedral.gpu.pipelines import fuse_pipelines
from mdhcc.polyhedral.gpu.placement import place
from mdhcc.polyhedral.gpu.separation import separate
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.strategies.padding import pad_for_device

Script = tuple[Expr, Sequence[CommandText]]
"""Commands for a device, and the condition on the sizes under which they apply."""


def offload(scop: Scop, device: Device, tuned: Sequence[Script] = ()) -> Offload | None:
    """Raises `LocatedError`.

    Fusion and padding touch no more of the user's arrays than the loops do, whose footprints are easier to tell.
    """
    obstacles.check(scop)
    scripts = [*tuned, (TRUE, on_device(scop.clauses.schedule, device))]
    scop, apart = separate(scop)
    fused = fuse_pipelines(scop, device)
    placed = place(pad_for_device(hoist_factors(fused.scop, Names("h"))), device, fused.steps, scripts)
    return Offload(scop, device, placed, survey(scop, apart, fused)) if find(placed.block, Offloaded) else None
