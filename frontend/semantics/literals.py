"""The types and values of numeric and character constants."""

from __future__ import annotations

import re
from fractions import Fraction

from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.complex_numbers import composed
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Excess, UnsupportedError
from mdhcc.frontend.semantics.values import Value, convert, number, rounded
from mdhcc.frontend.syntax.escapes import unescaped
from mdhcc.polyhedral.model.expressions import Const
from mdhcc.polyhedral.model.scalars import Kind

_INTEGER = re.compile(r"(0x[0-9a-f]{1,99}|0b[01]{1,99}|0[0-7]{0,99}|[1-9][0-9]{0,99})(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"(?=.*[.e])(\d{0,999})\.?(\d{0,999})(?:e([+-]?\d{1,4}))?([ij]?[fl]?|[fl][ij]|b?f16)")
_HEXADECIMAL = re.compile(r"0x([0-9a-f]*)\.?([0-9a-f]*)p([+-]?\d{1,5})([ij]?[fl]?|[fl][ij]|b?f16)")
_INTEGERS = (types.INT, types.UNSIGNED, types.LONG, types.UNSIGNED_LONG, types.LONG_LONG, types.UNSIGNED_LONG_LONG)
_WORDS = {"true": (types.BOOL, 1), "false": (types.BOOL, 0), "nullptr": (types.Pointer(types.VOID), 0)}


def numeric_literal(spelling: str, target: Target) -> Value:
    text = spelling.lower().replace("'", "")
    value = None
    if text in _WORDS:
        value = number(*_WORDS[text])
    elif match := _INTEGER.fullmatch(text):
        value = _integer(*match.groups())
    elif match := _HEXADECIMAL.fullmatch(text) or _DECIMAL.fullmatch(text):
        whole, fraction, exponent, suffix = match.groups()
        radix, base = (16, 2) if text.startswith("0x") else (10, 10)
        mantissa = Fraction(int(f"0{whole}{fraction}", radix), radix ** len(fraction))
        value = _floating(mantissa * Fraction(base) ** int(exponent or 0), suffix, target)
    if value is None:
        raise UnsupportedError(f"mdhcc cannot represent the constant '{spelling}'", "assign it to a variable first")
    return value


def _integer(digits: str, suffix: str) -> Value | None:
    is_octal = digits.isdecimal() and digits[0] == "0"
    value = int(digits, 8 if is_octal else 0)
    kinds = [Kind.UNSIGNED] if "u" in suffix else [Kind.SIGNED, Kind.UNSIGNED] if digits[0] == "0" else [Kind.SIGNED]
    allowed = (ctype for ctype in _INTEGERS[2 * suffix.count("l") :] if ctype.scalar.kind in kinds)
    return next((number(ctype, value) for ctype in allowed if value <= ctype.scalar.limits[1]), None)


def _floating(exact: Fraction, suffix: str, target: Target) -> Value | None:
    if suffix.endswith("f16"):
        half = target.half("_Float16" if suffix == "f16" else "__bf16")
        keeps_excess = half.excess in (Excess.KEPT, Excess.UNKNOWN)
        return Value(half, Const(types.FLOAT.scalar, rounded(exact, 4) if keeps_excess else half.format.nearest(exact)))
    plain = types.FLOAT if target.has("single-precision-constant") and not target.is_clang else types.DOUBLE
    ctype = types.FLOAT if "f" in suffix else target.long_double if "l" in suffix else plain
    nearest = rounded(exact, min(ctype.scalar.size, 8))
    if ctype.scalar.size > 8 and not _is_double(exact, nearest):
        return None
    constant = Const(ctype.scalar, nearest)
    return composed(ctype, Const(ctype.scalar, 0.0), constant) if suffix.strip("fl") else Value(ctype, constant)


def _is_double(exact: Fraction, nearest: float) -> bool:
    """Whether even the widest `long double` rounds to `nearest`, as it does for gcc's spelling of `DBL_MAX`."""
    return nearest != float("inf") and abs(exact - Fraction(nearest)) <= exact / 2**115


def character_literal(spelling: str, target: Target) -> Value:
    encoded = unescaped(spelling[1:-1])
    is_recoded = any(flag.startswith("-fexec-charset") for flag in target.flags)
    if spelling[0] != "'" or len(encoded) != 1 or is_recoded:
        raise UnsupportedError(f"mdhcc does not model the character constant {spelling}", "write it as a number")
    return convert(number(target.char, encoded[0]), types.INT)
