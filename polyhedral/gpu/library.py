"""The C library's functions that a kernel may call. Devices lack the others, or compute them too loosely."""

from __future__ import annotations


def _both_precisions(stems: str) -> frozenset[str]:
    return frozenset(stem + suffix for stem in stems.split() for suffix in ("", "f"))


EXACT = _both_precisions(
    "ceil copysign fabs fdim floor fma fmax fmin fmod ldexp llrint llround logb lrint lround nearbyint nextafter "
    "remainder rint round roundeven scalbn sqrt trunc"
)
APPROXIMATE = _both_precisions(
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf exp exp10 exp2 expm1 hypot log log10 log1p log2 pow sin "
    "sinh tan tanh"
)
SIGN_BITS = frozenset(["signbit", "signbitf"])
"""Which value other than zero these give is up to the host compiler."""
_BIT_COUNTS = [stem + suffix for stem in ("clz", "ctz", "parity", "popcount") for suffix in ("", "l", "ll")]
SPELT_OUT = SIGN_BITS | {
    *("isfinite", "isinf", "isinf_sign", "isnormal"),
    *("abs", "labs", "llabs", "ffs", "bswap16", "bswap32", "bswap64", *_BIT_COUNTS),
    *("half_to_float", "float_to_half", "double_to_half", "bfloat_to_float", "float_to_bfloat"),
}
"""The back end has a formula for each."""
