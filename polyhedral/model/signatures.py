"""A C function as its callers in Python see it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

DType = np.dtype[Any]


@dataclass(frozen=True)
class Number:
    """A parameter that is passed by value, or a result. It may be a struct."""

    name: str
    dtype: DType
    c_type: str


@dataclass(frozen=True)
class Buffer:
    """A parameter that points to memory."""

    name: str
    dtype: DType | None
    """None where any will do: for `void`, and for a type whose layout is not known."""
    is_const: bool
    rank: int | None
    """None where the declaration gives no length."""
    is_confined: bool
    """Only regions touch it, so it may stay on a device."""
    is_character: bool = False
    """It points to plain `char`, which takes any bytes."""


Parameter = Number | Buffer


@dataclass(frozen=True)
class Signature:
    name: str
    declaration: str
    """In C."""
    file: str
    lines: range
    parameters: tuple[Parameter, ...] = ()
    result: Number | None = None
    obstacle: str = ""
    """Why it cannot be called, if it cannot."""

    def unconfined(self) -> Signature:
        """For a unit in which some region is compiled as written."""
        freed = (replace(each, is_confined=False) if isinstance(each, Buffer) else each for each in self.parameters)
        return replace(self, parameters=tuple(freed))


def packed_size(parameter: Parameter) -> int:
    """A call's arguments are packed without gaps. A buffer is 64-bit integers: its address, its bytes and its shape."""
    return parameter.dtype.itemsize if isinstance(parameter, Number) else 8 * (2 + (parameter.rank or 0))
