"""SSE2 and AVX2, through the built-ins behind their intrinsics."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.c.simd.portable import (
    LittleEndianUnit,
    as_kind,
    bitwise_choice,
    is_short,
    padded,
    vector_type,
    viewed,
)
from mdhcc.backends.c.spelling import call, cast, infix, tag
from mdhcc.backends.ir import Narrow, Vector
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, INT32, Kind

INTEGER_LETTERS = {1: "b", 2: "w", 4: "d", 8: "q"}
ROUNDINGS = {"floor": 9, "ceil": 10, "trunc": 11, "rint": 4, "nearbyint": 12}
_ELEMENTWISE = {"abs": "abs", Narrow.ADD_SATURATED: "add_sat", Narrow.SUBTRACT_SATURATED: "sub_sat"}
"""clang has no built-in for these instructions."""


def bits(vector: Vector) -> int:
    return 8 * vector.size * padded(vector).lanes


def letters(vector: Vector) -> str:
    """What an instruction's name says of the lanes."""
    return {4: "ps", 8: "pd"}[vector.size] if vector.kind is Kind.FLOAT else INTEGER_LETTERS[vector.size]


def builtin(name: str, *arguments: object) -> str:
    return call(f"__builtin_ia32_{name}", *arguments)


def native(vector: Vector, value: str) -> str:
    """The value in the type that built-ins want: integers have a sign, and bytes are plain `char`s."""
    if vector.size == 1:
        return cast(f"mdh_charx{padded(vector).lanes}", value)
    return value if vector.kind is Kind.FLOAT else viewed(as_kind(Kind.SIGNED, vector), value)


def elementwise(function: str, count: int) -> str:
    return call(f"__builtin_elementwise_{function}", *"ABC"[:count])


def _sized(stem: str, vector: Vector) -> str:
    """The built-ins on floats name their width unless it is 128."""
    return f"{stem}{letters(vector)}{'' if bits(vector) == 128 else bits(vector)}"


def _bytes_of(vector: Vector) -> Vector:
    return Vector(Kind.SIGNED, 1, bits(vector) // 8)


def _first_bytes(vector: Vector) -> int:
    """A bit for the first byte of each lane."""
    return sum(1 << lane * vector.size for lane in range(vector.lanes))


def _plain_builtin(stem: str, source: Vector, result: Vector, *operands: str) -> str:
    return viewed(result, builtin(f"{stem}{bits(result)}", *(native(source, operand) for operand in operands)))


class Sse2Unit(LittleEndianUnit):
    register_constraint = "x"

    def instruction(self, function: str, vector: Vector, operands: Sequence[str]) -> str | None:
        if function == "sqrt":
            return self.macro(function, vector, operands, elementwise("sqrt", 1), builtin(_sized("sqrt", vector), "A"))
        if found := self.on_integers(function, vector):
            stem, source = found
            arguments = "AB"[: len(operands)]
            in_clang = _plain_builtin(stem, source, vector, *arguments)
            if function in _ELEMENTWISE:
                in_clang = elementwise(_ELEMENTWISE[function], len(operands))
            return self.macro(stem, vector, operands, in_clang, self.in_gcc(stem, source, vector, *arguments))
        return None

    def on_integers(self, function: str, result: Vector) -> tuple[str, Vector] | None:
        """The instruction for a function, and the type of its operands."""
        if not result.is_integer:
            return None
        letter, sign = letters(result), "u" * (result.kind is Kind.UNSIGNED)
        match function:
            case Narrow.AVERAGE:
                return f"pavg{letter}", result
            case Narrow.ADD_SATURATED | Narrow.SUBTRACT_SATURATED:
                return f"p{function[:3]}{sign}s{letter}", result
            case Narrow.MULTIPLY_HIGH:
                return f"pmulh{sign}w", result
            case Narrow.PRODUCT_TOTALS:
                return "pmaddwd", Vector(Kind.SIGNED, 2, 2 * result.lanes)
            case Narrow.BYTE_DISTANCES:
                return "psadbw", _bytes_of(result)
            case Narrow.SATURATE | Narrow.SHORTEN if self.packs_to(result):
                source = Vector(Kind.SIGNED, 2 * result.size, result.lanes // 2)
                return f"pack{sign or 's'}s{letters(source)}{letter}", source
        return None

    def packs_to(self, result: Vector) -> bool:
        return (result.kind, result.size) != (Kind.UNSIGNED, 2)

    def in_gcc(self, stem: str, source: Vector, result: Vector, *operands: str) -> str:
        return _plain_builtin(stem, source, result, *operands)

    def masked_load(self, vector: Vector, address: str, mask: str) -> str:
        if vector.size >= 4:
            return super().masked_load(vector, address, mask)
        # What lies between two elements that exist exists too.
        ends = 1 | 1 << (vector.lanes - 1) * vector.size
        whole = f"if ((active & {ends}u) == {ends}u) loaded = {self.load(vector, 'A')} & {viewed(vector, 'B')}"
        lanes = self._unless_whole(vector, whole, f"loaded[lane] = ((mdh_{tag(vector)}_at *)A)[lane]")
        return self.macro("load", vector, (address, mask), f"{vector_type(vector)} loaded = {{0}}; {lanes}; loaded")

    def masked_store(self, vector: Vector, address: str, mask: str, value: str) -> str:
        if vector.size >= 4:
            return super().masked_store(vector, address, mask, value)
        whole = f"if (active == {_first_bytes(vector)}u) {self.store(vector, 'A', 'C')}"
        lanes = self._unless_whole(vector, whole, f"((mdh_{tag(vector)}_at *)A)[lane] = C[lane]")
        return self.macro("store", vector, (address, mask, value), lanes)

    def _unless_whole(self, vector: Vector, shortcut: str, each_lane: str) -> str:
        """`active` has a bit for each active lane of the mask B."""
        signs = builtin(f"pmovmskb{bits(vector)}", native(_bytes_of(vector), "B"))
        step = f"{{ int lane = __builtin_ctz(active) / {vector.size}; {each_lane}; }}"
        loop = f"for (; active; active &= active - 1) {step}"
        return f"unsigned active = {signs} & {_first_bytes(vector)}u; {shortcut}; else {loop} (void)0"

    def any_lane(self, mask: Vector, value: str) -> str:
        signs = builtin(f"pmovmskb{bits(mask)}", native(_bytes_of(mask), "A"))
        wanted = infix(signs, "&", str(2 ** (mask.size * mask.lanes) - 1)) if is_short(mask) else signs
        return self.macro("any", mask, [value], infix(wanted, "!=", "0"))

    def extreme(self, op: Op, vector: Vector, left: str, right: str) -> str:
        if vector.kind is Kind.FLOAT:
            return self.macro(op, vector, (left, right), builtin(_sized(op, vector), "A", "B"))
        if not self.has_integer_extreme(vector):
            return super().extreme(op, vector, left, right)
        form = self.integer_builtin(f"p{op}{vector.kind.name[0].lower()}{letters(vector)}", vector, vector, "A", "B")
        return self.macro(op, vector, (left, right), elementwise(op, 2), form)

    def has_integer_extreme(self, vector: Vector) -> bool:
        return (vector.kind, vector.size) in ((Kind.UNSIGNED, 1), (Kind.SIGNED, 2))

    def integer_builtin(self, stem: str, source: Vector, result: Vector, *operands: str) -> str:
        """One of gcc's built-ins."""
        return _plain_builtin(stem, source, result, *operands)

    def conversion(self, source: Vector, target: Vector) -> tuple[str, ...]:
        forms = super().conversion(source, target)
        if target.element == FLOAT64 and source.element in (FLOAT32, INT32):
            return *forms, self.to_doubles(f"cvt{'ps' if source.kind is Kind.FLOAT else 'dq'}2", target)
        return forms

    def to_doubles(self, stem: str, target: Vector) -> str:
        """gcc's own conversion works on half a register at a time."""
        return builtin(_sized(stem, target), "A")


class Avx2Unit(Sse2Unit):
    def instruction(self, function: str, vector: Vector, operands: Sequence[str]) -> str | None:
        if function == "fma":
            form = builtin(_sized("vfmadd", vector), *"ABC")
            return self.macro(function, vector, operands, elementwise("fma", 3), form)
        if function == "fnma":
            added, subtracted = (_sized(stem, vector) for stem in ("vfmadd", "vfnmadd"))
            forms = call("__builtin_elementwise_fma", "-A", *"BC"), builtin(added, "-A", *"BC")
            return self.macro(function, vector, operands, *forms, builtin(subtracted, *"ABC"))
        if function in ROUNDINGS:
            return self.macro(function, vector, operands, builtin(_sized("round", vector), "A", ROUNDINGS[function]))
        return super().instruction(function, vector, operands)

    def on_integers(self, function: str, result: Vector) -> tuple[str, Vector] | None:
        if function == "abs" and result.size < 8:
            return f"pabs{letters(result)}", result
        return super().on_integers(function, result)

    def packs_to(self, result: Vector) -> bool:
        return True

    def masked_load(self, vector: Vector, address: str, mask: str) -> str:
        if vector.size < 4:
            return super().masked_load(vector, address, mask)
        name = _sized("maskload", as_kind(Kind.FLOAT, vector))
        form = viewed(vector, builtin(name, "(void *)A", self._without_padding(vector.mask, "B")))
        return self.macro("load", vector, (address, mask), form)

    def masked_store(self, vector: Vector, address: str, mask: str, value: str) -> str:
        """AMD's processors take a dozen cycles over the instruction, so a mask of no lanes or of all avoids it."""
        if vector.size < 4:
            return super().masked_store(vector, address, mask, value)
        floats = as_kind(Kind.FLOAT, vector)
        lanes = self._without_padding(vector.mask, "B")
        signs = builtin(_sized("movmsk", floats), viewed(floats, lanes))
        some = builtin(_sized("maskstore", floats), "(void *)A", lanes, viewed(floats, "C"))
        every = self.store(vector, "A", "C")
        choice = f"if (signs == {2**vector.lanes - 1}) {every}; else {some};"
        form = f"int signs = {signs}; if (__builtin_expect(signs != 0, 0)) {{ {choice} }}"
        return self.macro("store", vector, (address, mask, value), form)

    def _without_padding(self, mask: Vector, value: str) -> str:
        return infix(value, "&", self.of_lanes(mask, ["-1"] * mask.lanes)) if is_short(mask) else value

    def select(self, vector: Vector, mask: str, then: str, otherwise: str) -> str:
        if vector.size < 4:
            blended = builtin(f"pblendvb{bits(vector)}", *(native(_bytes_of(vector), operand) for operand in "CBA"))
            # gcc 12 takes this built-in to test `mask < 0`, which under -funsigned-char never holds.
            blended = f"((char)-1 < 0 ? {viewed(vector, blended)} : {bitwise_choice(vector)})"
        else:
            floats = as_kind(Kind.FLOAT, vector)
            blended = builtin(_sized("blendv", floats), *(viewed(floats, operand) for operand in "CBA"))
        return self.macro("select", vector, (mask, then, otherwise), viewed(vector, blended))

    def has_integer_extreme(self, vector: Vector) -> bool:
        return vector.size < 8

    def stepping_stone(self, source: Vector, target: Vector) -> Vector | None:
        extends = source.is_integer and target.is_integer and source.size < target.size
        return None if extends else super().stepping_stone(source, target)

    def widening(self, source: Vector, target: Vector) -> str:
        stem = f"pmov{'s' if source.kind is Kind.SIGNED else 'z'}x{letters(source)}{letters(target)}"
        return self.integer_builtin(stem, source, target, "A")
