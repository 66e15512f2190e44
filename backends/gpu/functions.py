"""The C library's functions in kernels."""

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
INTEGER_FORMS = {name + suffix: form for name, form in _BIT_COUNTS.items() for suffix in ("", "l", "ll")}
INTEGER_FORMS |= dict.fromkeys(("abs", "labs", "llabs"), "{magnitude}(A)")
INTEGER_FORMS["ffs"] = "A ? {count_ones}((unsigned long)((unsigned)A ^ ((unsigned)A - 1))) : 0"
INTEGER_FORMS |= {
    f"bswap{8 * size}": " | ".join(f"(A >> {8 * byte} & 255) << {8 * (size - 1 - byte)}" for byte in range(size))
    for size in (2, 4, 8)
}


def bfloat_forms(as_float: str, as_bits: str) -> dict[str, str]:
    rounded = "A != A ? bits >> 16 | 64 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16"
    return {
        "bfloat_to_float": f"{as_float}((unsigned)A << 16)",
        "float_to_bfloat": f"unsigned bits = {as_bits}(A); {rounded}",
    }


def library_name(function: str, argument: Scalar) -> str:
    """For `double`. The caller converts the result."""
    stem = function.removesuffix("f") if argument == FLOAT32 else function
    return _RENAMED.get(stem, stem)
