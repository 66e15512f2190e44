"""The C library's functions in kernels. Formulas call their argument A, and name what the languages spell apart."""

from __future__ import annotations

from mdhcc.polyhedral.model.scalars import FLOAT32, Scalar

_RENAMED = {"nearbyint": "rint", "roundeven": "rint", "lrint": "rint", "llrint": "rint", "scalbn": "ldexp"}
_RENAMED |= {"lround": "round", "llround": "round"}

_BIT_COUNTS = {
    "popcount": "{count_ones}((unsigned long)A)",
    "parity": "{count_ones}((unsigned long)A) & 1",
    "clz": "{count_leading_zeros}((unsigned long)A) - (64 - {bits})",
    "ctz": "{count_ones}((unsigned long)((A & -A) - 1))",
}
_BFLOAT_BITS = "A != A ? {as_bits}(A) | 0x400000 : {as_bits}(A) + 0x7fff + ({as_bits}(A) >> 16 & 1)"
FORMULAS = {
    **{name + suffix: formula for name, formula in _BIT_COUNTS.items() for suffix in ("", "l", "ll")},
    **dict.fromkeys(("abs", "labs", "llabs"), "{magnitude}(A)"),
    "ffs": "A ? {count_ones}((unsigned long)((unsigned)A ^ ((unsigned)A - 1))) : 0",
    **{
        f"bswap{8 * size}": " | ".join(f"(A >> {8 * byte} & 255) << {8 * (size - 1 - byte)}" for byte in range(size))
        for size in (2, 4, 8)
    },
    "isfinite": "A - A == 0",
    "isinf": "A == A && A - A != 0",
    "isinf_sign": "A == A && A - A != 0 ? (A < 0 ? -1 : 1) : 0",
    "isnormal": "A - A == 0 && (A >= {least_normal} || A <= -{least_normal})",
    **dict.fromkeys(("signbit", "signbitf"), "copysign{suffix}(({type})1, A) < 0"),
    "bfloat_to_float": "{as_float}((unsigned)A << 16)",
    "float_to_bfloat": f"({_BFLOAT_BITS}) >> 16",
}
LEAST_NORMAL = {4: "1.17549435e-38f", 8: "2.2250738585072014e-308"}


def library_name(function: str, argument: Scalar) -> str:
    """For `double`. The caller converts the result."""
    stem = function.removesuffix("f") if argument == FLOAT32 else function
    return _RENAMED.get(stem, stem)
