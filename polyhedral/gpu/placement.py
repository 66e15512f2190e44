"""From an analysed region to the host's loops and branches, with mapped kernels in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.cells import keep_on_device
from mdhcc.polyhedral.gpu.defaults import versions
from mdhcc.polyhedral.gpu.division import divide
from mdhcc.polyhedral.gpu.offloaded import with_kernels
from mdhcc.polyhedral.gpu.parallelism import expose_parallelism
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.commands import Step


@dataclass(frozen=True)
class Placement:
    block: Block
    steps: tuple[Step, ...]
    """How its loops were rewritten."""


def place(
    scop: Scop, device: Device, earlier: tuple[Step, ...], scripts: Sequence[tuple[Expr, Sequence[CommandText]]]
) -> Placement:
    """Raises `UnmodelledError` if the region has no use for a device."""
    form, names = expose_parallelism(scop), Names("k")
    block = divide(form.block, scop, names)
    obstacles.check_parallelism(block, scop)
    block = keep_on_device(block, scop, names)
    block = with_kernels(block, lambda kernel: replace(kernel, versions=versions(kernel.nest, device, scop)))
    return Placement(block, earlier + form.steps)
