"""A region in pieces, over ranks or devices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from mdhcc.advice import Remark
from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.spreading.pieces import Built
from mdhcc.backends.spreading.region import Spread
from mdhcc.budgets import Budgets, baseline
from mdhcc.polyhedral.commands.sections import on_device
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.placement import place
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.spreading.costs import costs
from mdhcc.polyhedral.spreading.pieces import Piece
from mdhcc.polyhedral.spreading.steering import steer
from mdhcc.polyhedral.spreading.wishes import wish
from mdhcc.targets.devices import shaped_for
from mdhcc.translation import Request
from mdhcc.variants import as_written, scheduled

T = TypeVar("T")
_FEW_PIECES = 3
"""With more, they share the budget for code."""


def spreading(
    scop: Scop, request: Request, offload: Offload | None, budgets: Budgets
) -> tuple[Spread | None, list[Remark]]:
    """Also what the report says of it. Raises `SourceError` for a bad `spread` command, whatever the target."""
    wished, has_ranks = wish(scop), request.has_ranks and scop.clauses.target is None
    device = offload.device if offload and (has_ranks or not request.one_device) else None
    if not (has_ranks or device):
        if wished:
            steer(scop, wished, on_devices=False)  # for its errors alone
        return None, []
    steering = steer(scop, wished, on_devices=device is not None)
    remarks = [Remark(*each) for each in steering.remarks]
    if not steering.spreads:
        return None, remarks
    pieces = [piece for piece in steering.pieces if piece.has_code]
    share = min(_FEW_PIECES / len(pieces), 1)
    budgets = {machine: budget and budget * share for machine, budget in budgets.items()}
    try:
        built = {id(piece): _built(piece, device, budgets) for piece in pieces}
    except UnmodelledError as error:
        return None, [Remark(scop.location.line, f"not spread: {error.message}")]
    return Spread(scop, steering, built, costs(scop, steering, next(iter(budgets))), has_ranks, device), remarks


def _built(piece: Piece, device: Device | None, budgets: Budgets) -> Built:
    """Beside kernels for a device, plain loops serve where that fails."""
    if device is None:
        return Built(_under_the_clause(piece.scop, lambda scop: scheduled(scop, budgets)).bodies)

    def placed(scop: Scop) -> Built:
        scripts = [(TRUE, on_device(scop.clauses.schedule, device))]
        plain = as_written(_unscheduled(scop), baseline(budgets))
        return Built(plain.bodies, place(shaped_for(device, scop), device, (), scripts))

    return _under_the_clause(piece.scop, placed)


def _under_the_clause(scop: Scop, build: Callable[[Scop], T]) -> T:
    """The clause is for the whole region, and may name loops that a piece lacks."""
    try:
        return build(scop)
    except SourceError:
        return build(_unscheduled(scop))


def _unscheduled(scop: Scop) -> Scop:
    return replace(scop, clauses=replace(scop.clauses, schedule=()))
