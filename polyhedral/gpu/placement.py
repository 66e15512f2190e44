"""From an analysed region to the host's loops and branches, with mapped kernels in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.cells import keep_on_device
from mdhcc.polyhedral.gpu.defaults import versions
from mdhcc.polyhedral.gpu.division import divide
from mdhcc.polyhedral.gpu.offloaded import Offloaded, kernels_of, with_kernels
from mdhcc.polyhedral.gpu.parallelism import expose_parallelism
from mdhcc.polyhedral.gpu.scripts import Script, steer
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.commands import Step


@dataclass(frozen=True)
class Placement:
    block: Block
    steps: tuple[Step, ...]
    """How its loops were rewritten."""
    loops: Block
    """What that made of them, before they were divided into kernels."""

    @property
    def kernels(self) -> list[Offloaded]:
        return kernels_of(self.block)


def place(scop: Scop, device: Device, earlier: tuple[Step, ...], scripts: Sequence[Script]) -> Placement:
    """Raises `UnmodelledError` if the region has no use for a device, and `SourceError` for a bad command."""
    form, names = expose_parallelism(scop), Names("k")
    divided = divide(form.block, scop, names)
    block = keep_on_device(divided, scop, names)
    block = with_kernels(block, lambda kernel: replace(kernel, versions=versions(kernel.nest, device, scop)))
    block = steer(block, scripts, device, scop)
    obstacles.check_parallelism(divided, scop)  # last, as a command for a serial loop deserves an error
    return Placement(block, earlier + form.steps, form.block)
