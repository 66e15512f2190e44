"""What the entry of a region knows of the targets that it tries before the CPU's code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import cgen

from mdhcc.backends.c.functions import Module
from mdhcc.polyhedral.model.expressions import Var

if TYPE_CHECKING:
    from mdhcc.backends.gpu.printing import Program


@dataclass(frozen=True)
class Attempt:
    """A C function of the run, the region's values and the `inputs`. If it returns zero, it has changed nothing."""

    function: str
    inputs: list[Var]
    """Of the region's inputs, and of what its guard computes."""
    program: Program | None = None
    """Its kernels for a device."""
    streams: bool = False
    """It is made once more if a device has had too little memory, and then runs in slices."""


class Route(Protocol):
    def define(self, module: Module, values: cgen.Declarator, place: str, region: str) -> Attempt:
        """Adds the function to the module. `place` is a C literal for the trace, and `region` a prefix for names."""
