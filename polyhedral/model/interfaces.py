"""What a C function demands of its arguments."""

from __future__ import annotations

from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.signatures import Signature


@dataclass(frozen=True)
class Length:
    """Of one axis of a parameter, as declared."""

    parameter: int
    axis: int
    value: Expr
    is_minimum: bool


@dataclass(frozen=True)
class Interface:
    signature: Signature
    lengths: tuple[Length, ...] = ()
    inputs: tuple[Capture, ...] = ()
    """What the lengths are in terms of."""
    body: Scop | None = None
    """A model of its first statements."""
