"""AArch64's vectors. GNU C's operators serve for all but libm's functions."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.c.simd.portable import LittleEndianUnit
from mdhcc.backends.c.spelling import call
from mdhcc.backends.ir import Vector

_BUILTINS = {name: (name, name) for name in ("fma", "sqrt", "floor", "ceil", "rint", "nearbyint", "round")}
_BUILTINS |= {"trunc": ("trunc", "btrunc"), "fmin": ("min", "fmin"), "fmax": ("max", "fmax")}
"""What clang and gcc call each function."""


class NeonUnit(LittleEndianUnit):
    register_constraint = "w"

    def instruction(self, function: str, vector: Vector, operands: Sequence[str]) -> str | None:
        if function not in _BUILTINS:
            return None
        in_clang, in_gcc = _BUILTINS[function]
        names = (
            f"__builtin_elementwise_{in_clang}",
            f"__builtin_aarch64_{in_gcc}{'v4sf' if vector.size == 4 else 'v2df'}",
        )
        return self.macro(function, vector, operands, *(call(name, *"ABC"[: len(operands)]) for name in names))
