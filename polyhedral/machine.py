"""What the strategies and the back end know of a processor."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import INDEX, INT32

THREADS = Var(INDEX, "threads")
"""How many threads a region may use. It is known at run time, and is 1 inside another team."""

CACHE_BYTES = Var(INDEX, "cache")
"""Stands for `Machine.l2_bytes` in loops that serve several machines."""

KIB = 1024
CACHE_LINE = 64


class Instructions(StrEnum):
    """The family of vector instructions that generated code may name."""

    GENERIC = "generic"
    NEON = "neon"
    SSE2 = "sse2"
    AVX2 = "avx2"
    AVX512 = "avx512"


@dataclass(frozen=True)
class Machine:
    name: str
    vector_bytes: int
    registers: int
    """Vector registers."""
    fused_multiply_add: bool
    l1_bytes: int
    l2_bytes: int
    """Like `l1_bytes`, what one core has."""
    features: tuple[str, ...] = ()
    """What this needs beyond the command line's target, as the `target` attribute spells it. Tested at run time."""
    instructions: Instructions = Instructions.GENERIC

    def masks_lanes(self, lanes: int) -> bool:
        """Whether a short vector of that many is better run under a mask than one iteration at a time."""
        return self.instructions is Instructions.AVX512 or lanes * INT32.size <= self.vector_bytes


GENERIC = Machine("generic", 16, 16, False, 32 * KIB, 256 * KIB)
NEON = Machine("neon", 16, 32, True, 64 * KIB, 512 * KIB, (), Instructions.NEON)
SSE2 = Machine("sse2", 16, 16, False, 32 * KIB, 256 * KIB, (), Instructions.SSE2)
AVX2 = Machine("avx2", 32, 16, True, 32 * KIB, 512 * KIB, ("avx2", "fma"), Instructions.AVX2)
AVX512 = Machine(
    "avx512",
    64,
    32,
    True,
    32 * KIB,
    1024 * KIB,
    (*AVX2.features, "avx512f", "avx512bw", "avx512dq", "avx512vl"),
    Instructions.AVX512,
)

_CHOOSES_TARGET = re.compile(r"-march=.*|-m(no-)?(avx|fma).*|-mno-s?sse.*|-mgeneral-regs-only")
_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


def machines(macros: Mapping[str, str], flags: Sequence[str]) -> tuple[Machine, ...]:
    """The machines to build a region for, best first. The last is the command line's target, and needs no test."""
    if "__x86_64__" not in macros or "__SSE2__" not in macros:
        found = [NEON if "__AARCH64EL__" in macros and "__ARM_NEON" in macros else GENERIC]
    else:
        found = _x86_levels(macros, dispatch=not any(map(_CHOOSES_TARGET.fullmatch, flags)))
    if (width := _last_value(flags, "-mprefer-vector-width")).isdigit():
        found = [replace(level, vector_bytes=min(level.vector_bytes, int(width) // 8)) for level in found]
    if "native" in (_last_value(flags, "-march"), _last_value(flags, "-mcpu")):
        found = [_with_own_caches(level) for level in found]
    return tuple(found)


def _x86_levels(macros: Mapping[str, str], dispatch: bool) -> list[Machine]:
    levels = (AVX512, AVX2, SSE2)
    best = next(level for level in levels if all(f"__{feature.upper()}__" in macros for feature in level.features))
    return [*(levels[: levels.index(best)] if dispatch else ()), replace(best, features=())]


def _last_value(flags: Sequence[str], name: str) -> str:
    return next((flag.partition("=")[2] for flag in reversed(flags) if flag.startswith(f"{name}=")), "")


def _with_own_caches(machine: Machine) -> Machine:
    sizes = {}
    for cache in _CACHES.glob("index*"):
        try:
            level, kind, size = ((cache / name).read_text().strip() for name in ("level", "type", "size"))
            if kind != "Instruction":
                sizes[level] = int(size.removesuffix("K")) * KIB
        except (OSError, ValueError):
            continue  # virtual machines leave some of this out
    return replace(machine, l1_bytes=sizes.get("1") or machine.l1_bytes, l2_bytes=sizes.get("2") or machine.l2_bytes)


_EXACT_IN_LANES = "sqrt fabs fmin fmax floor ceil trunc rint nearbyint round copysign fma"
_ON_INTEGERS_IN_LANES = "abs labs llabs half_to_float float_to_half bfloat_to_float float_to_bfloat"
_APPROXIMATED_IN_LANES = "exp log sin cos tanh pow"


def has_vector_form(function: str, exact: bool) -> bool:
    """Whether a `Call` on vectors costs about as much as one on scalars. Any other is computed lane by lane."""
    names = _EXACT_IN_LANES.split() + ([] if exact else _APPROXIMATED_IN_LANES.split())
    return function in _ON_INTEGERS_IN_LANES.split() or function in names or function.removesuffix("f") in names
