"""AVX-512. A mask is an integer with a bit for each lane, and no other bit set."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.c.simd.portable import as_kind, is_short, vector_type, viewed
from mdhcc.backends.c.simd.x86 import ROUNDINGS, Avx2Unit, bits, builtin, elementwise, letters, native
from mdhcc.backends.c.spelling import call, cast, infix, literal, scalar_type
from mdhcc.backends.ir import Vector
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.scalars import Kind, Scalar

_CURRENT_ROUNDING = 4
_INTEGER_PREDICATES = {Op.EQUAL: 0, Op.LESS: 1, Op.LESS_EQUAL: 2, Op.NOT_EQUAL: 4, Op.GREATER_EQUAL: 5, Op.GREATER: 6}
_FLOAT_PREDICATES = _INTEGER_PREDICATES | {Op.GREATER_EQUAL: 13, Op.GREATER: 14}
_MODES = {1: "qi", 2: "hi", 4: "si", 8: "di"}


def _mask_type(vector: Vector) -> Scalar:
    return Scalar(Kind.UNSIGNED, max(vector.lanes // 8, 1))


def _all_lanes(vector: Vector) -> str:
    return literal(2**vector.lanes - 1, _mask_type(vector))


def _zeros(vector: Vector) -> str:
    return native(vector, f"({vector_type(vector)}){{0}}")


def _move(verb: str, vector: Vector) -> str:
    lanes = f"u{letters(vector)}" if vector.kind is Kind.FLOAT else f"dqu{_MODES[vector.size]}"
    return f"{verb}{lanes}{bits(vector)}_mask"


class Avx512Unit(Avx2Unit):
    register_constraint = "v"

    def type_name(self, vector: Vector) -> str:
        return scalar_type(_mask_type(vector)) if vector.kind is Kind.TRUTH else vector_type(vector)

    def instruction(self, function: str, vector: Vector, operands: Sequence[str]) -> str | None:
        if bits(vector) < 512 or vector.is_integer:
            return super().instruction(function, vector, operands)
        lanes, tail = letters(vector), (-1, _CURRENT_ROUNDING)
        forms: tuple[str, ...]
        if function == "fma":
            forms = elementwise("fma", 3), builtin(f"vfmadd{lanes}512_mask", *"ABC", *tail)
        elif function == "fnma":
            forms = (
                call("__builtin_elementwise_fma", "-A", *"BC"),
                builtin(f"vfmadd{lanes}512_mask", "-A", *"BC", *tail),
            )
            forms += (builtin(f"vfnmadd{lanes}512_mask", *"ABC", *tail),)
        elif function == "sqrt":
            forms = builtin(f"sqrt{lanes}512", "A", _CURRENT_ROUNDING), builtin(f"sqrt{lanes}512_mask", *"AA", *tail)
        elif function in ROUNDINGS:
            forms = (builtin(f"rndscale{lanes}_mask", "A", ROUNDINGS[function], "A", *tail),)
        else:
            return None
        return self.macro(function, vector, operands, *forms)

    def lane(self, vector: Vector, value: str, position: str) -> str:
        if vector.kind is Kind.TRUTH:
            return cast("int", infix(infix(value, ">>", position), "&", "1"))
        return super().lane(vector, value, position)

    def shuffle(self, vector: Vector, first: str, second: str, positions: Sequence[int]) -> str:
        if vector.kind is not Kind.TRUTH:
            return super().shuffle(vector, first, second, positions)
        integers = as_kind(Kind.SIGNED, vector)
        one, zero = (self.broadcast(integers, number) for number in "10")
        first, second = (self.select(integers, mask, one, zero) for mask in (first, second))
        return self.compare(Op.NOT_EQUAL, integers, super().shuffle(integers, first, second, positions), zero)

    def masked_load(self, vector: Vector, address: str, mask: str) -> str:
        form = viewed(vector, builtin(_move("load", vector), "(void *)A", _zeros(vector), "B"))
        return self.macro("load", vector, (address, mask), form)

    def masked_store(self, vector: Vector, address: str, mask: str, value: str) -> str:
        form = builtin(_move("store", vector), "(void *)A", native(vector, "C"), "B")
        return self.macro("store", vector, (address, mask, value), form)

    def compare(self, op: Op, vector: Vector, left: str, right: str) -> str:
        floats = vector.kind is Kind.FLOAT
        name = f"{'u' * (vector.kind is Kind.UNSIGNED)}cmp{letters(vector)}{bits(vector)}_mask"
        predicate = (_FLOAT_PREDICATES if floats else _INTEGER_PREDICATES)[op]
        tail = [_all_lanes(vector) if is_short(vector) else -1, *[_CURRENT_ROUNDING] * (floats and bits(vector) == 512)]
        form = cast(
            self.type_name(vector.mask), builtin(name, native(vector, "A"), native(vector, "B"), predicate, *tail)
        )
        return self.macro(op.name.lower(), vector, (left, right), form)

    def connect(self, op: Op, mask: Vector, left: str, right: str) -> str:
        return cast(self.type_name(mask), infix(left, op, right))

    def invert(self, mask: Vector, value: str) -> str:
        return self.connect(Op.BIT_XOR, mask, value, _all_lanes(mask))

    def resize_mask(self, source: Vector, target: Vector, value: str) -> str:
        return value

    def mask_as_integers(self, integers: Vector, mask: str) -> str:
        return self.select(integers, mask, self.broadcast(integers, "-1"), self.broadcast(integers, "0"))

    def integers_as_mask(self, integers: Vector, value: str) -> str:
        return self.compare(Op.NOT_EQUAL, integers, value, self.broadcast(integers, "0"))

    def any_lane(self, mask: Vector, value: str) -> str:
        return infix(value, "!=", "0")

    def select(self, vector: Vector, mask: str, then: str, otherwise: str) -> str:
        suffix, chosen, other = f"{letters(vector)}_{bits(vector)}", native(vector, "B"), native(vector, "C")
        forms = builtin(f"select{suffix}", "A", chosen, other), builtin(f"blendm{suffix}_mask", other, chosen, "A")
        return self.macro("select", vector, (mask, then, otherwise), *(viewed(vector, form) for form in forms))

    def extreme(self, op: Op, vector: Vector, left: str, right: str) -> str:
        if vector.kind is not Kind.FLOAT or bits(vector) < 512:
            return super().extreme(op, vector, left, right)
        name = f"{op}{letters(vector)}512"
        gcc_form = builtin(f"{name}_mask", "A", "B", _zeros(vector), -1, _CURRENT_ROUNDING)
        return self.macro(op, vector, (left, right), builtin(name, "A", "B", _CURRENT_ROUNDING), gcc_form)

    def has_integer_extreme(self, vector: Vector) -> bool:
        return True

    def integer_builtin(self, stem: str, source: Vector, result: Vector, *operands: str) -> str:
        name = f"{stem}{max(bits(source), bits(result))}_mask"
        return viewed(result, builtin(name, *(native(source, operand) for operand in operands), _zeros(result), -1))

    def in_gcc(self, stem: str, source: Vector, result: Vector, *operands: str) -> str:
        """All but one of the widest have a mask."""
        if bits(result) < 512 or stem == "psadbw":
            return super().in_gcc(stem, source, result, *operands)
        return self.integer_builtin(stem, source, result, *operands)

    def stepping_stone(self, source: Vector, target: Vector) -> Vector | None:
        return None if source.is_integer and target.is_integer else super().stepping_stone(source, target)

    def narrowing(self, source: Vector, target: Vector) -> str:
        return self.integer_builtin(f"pmov{letters(source)}{letters(target)}", source, target, "A")

    def to_doubles(self, stem: str, target: Vector) -> str:
        if bits(target) < 512:
            return super().to_doubles(stem, target)
        return builtin(f"{stem}pd512_mask", "A", _zeros(target), -1, *[_CURRENT_ROUNDING] * (stem == "cvtps2"))
