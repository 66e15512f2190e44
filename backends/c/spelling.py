"""How C writes types, literals and operators."""

from __future__ import annotations

import math
import os
import struct

from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, INDEX, INT32, POINTER, TRUTH, Kind, Scalar

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long", 16: "__int128"}
_FLOATS = {4: "float", 8: "double", 16: "long double"}
_TYPES = {TRUTH: "int", INDEX: "long", POINTER: "char *"}
_TYPES |= {Scalar(Kind.SIGNED, size): "signed char" if size == 1 else name for size, name in _INTEGERS.items()}
_TYPES |= {Scalar(Kind.UNSIGNED, size): f"unsigned {name}" for size, name in _INTEGERS.items()}
_TYPES |= {Scalar(Kind.FLOAT, size): name for size, name in _FLOATS.items()}
_TYPES |= {Scalar(Kind.COMPLEX, 2 * size): f"{name} _Complex" for size, name in _FLOATS.items()}
_LETTERS = {Kind.UNSIGNED: "u", Kind.FLOAT: "f", Kind.COMPLEX: "c"}


class Loose(str):
    """An expression that needs parentheses before it can be an operand."""


def tight(text: str) -> str:
    return f"({text})" if isinstance(text, Loose) else text


def infix(left: str, operator: str, right: str) -> Loose:
    return Loose(f"{tight(left)} {operator} {tight(right)}")


def prefix(operator: str, operand: str) -> Loose:
    return Loose(f"{operator}{tight(operand)}")


def conditional(condition: str, then: str, otherwise: str) -> Loose:
    return Loose(f"{tight(condition)} ? {tight(then)} : {tight(otherwise)}")


def cast(type_name: str, operand: str) -> str:
    return f"({type_name}){tight(operand)}"


def call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def scalar_type(scalar: Scalar) -> str:
    return _TYPES[scalar]


def tag(scalar: Scalar) -> str:
    """The short name of a type, or of its lanes, as the runtime's type names have it."""
    return "pointer" if scalar == POINTER else f"{_LETTERS.get(scalar.kind, 'i')}{8 * scalar.size}"


def in_memory(type_tag: str, address: str) -> str:
    return f"*(mdh_{type_tag}_at *){tight(address)}"


def literal(value: complex, scalar: Scalar) -> str:
    if scalar.kind is Kind.COMPLEX:
        part = Scalar(Kind.FLOAT, scalar.size // 2)
        return call("__builtin_complex", literal(value.real, part), literal(value.imag, part))
    if scalar.kind is Kind.FLOAT:
        return _float_literal(float(value.real), scalar)
    number = int(value.real)
    if scalar == INDEX and not -(2**63) <= number < 2**63:
        scalar = Scalar(Kind.SIGNED, 16)  # as an `unsigned long`, it would turn a comparison unsigned
    if scalar.size > 8 and number.bit_length() > 63:
        high, low = (_integer_literal(half % 2**64) for half in (number >> 64, number))
        return cast(scalar_type(scalar), Loose(f"(unsigned __int128){high} << 64 | {low}"))
    if scalar in (TRUTH, INT32) and abs(number) < 2**31:
        return _signed(str(number))
    text = _integer_literal(number)
    return text if scalar == INDEX else cast(scalar_type(scalar), text)


def _integer_literal(number: int) -> str:
    if number == -(2**63):
        return Loose(f"{number + 1}L - 1")
    return _signed(f"{number}{'UL' if number >= 2**63 else 'L'}")


def _float_literal(value: float, scalar: Scalar) -> str:
    """In decimal, since C89 cannot read hexadecimal exponents."""
    if not math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        return cast(scalar_type(scalar), sign + ('__builtin_nan("")' if math.isnan(value) else "__builtin_inf()"))
    if scalar == FLOAT32:
        (single,) = struct.unpack("f", struct.pack("f", value))
        return _signed(f"{float(f'{single:.9g}')!r}f")
    return _signed(repr(value)) if scalar == FLOAT64 else cast(scalar_type(scalar), repr(value))


def _signed(number: str) -> str:
    return Loose(number) if number.startswith("-") else number


def place_literal(location: Location) -> str:
    return string_literal(f"{location.file}:{location.line}")


def string_literal(text: str) -> str:
    """Any byte that could mean something to C, such as the `?` of a trigraph, is escaped."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}" for byte in os.fsencode(text))
    return f'"{"".join(plain)}"'
