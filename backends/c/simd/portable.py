"""Vector operations in GNU C's own terms, which any target has. The other units improve on them.

Operands and results are C text. A vector of fewer than 16 bytes lies in the first lanes of one that has 16, since
compilers handle shorter ones badly. Its other lanes hold anything. A lane of a mask is an integer, -1 or 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mdhcc.backends.c.expressions import PREFERS_LEFT, WRAPPING
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.spelling import call, cast, in_memory, infix, prefix, scalar_type, tag
from mdhcc.backends.ir import Vector
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.scalars import Kind

SHORTEST = 16


def padded(vector: Vector) -> Vector:
    return replace(vector, lanes=max(vector.lanes, SHORTEST // vector.size))


def is_short(vector: Vector) -> bool:
    return vector.size * vector.lanes < SHORTEST


def vector_tag(vector: Vector) -> str:
    return f"{tag(vector)}x{padded(vector).lanes}"


def vector_type(vector: Vector) -> str:
    return f"mdh_{vector_tag(vector)}"


def as_kind(kind: Kind, vector: Vector) -> Vector:
    return replace(vector, kind=kind)


def viewed(vector: Vector, value: str) -> str:
    """The same bits, as another type."""
    return cast(vector_type(vector), value)


def picked(first: str, second: str, positions: Iterable[int]) -> str:
    return call("__builtin_shufflevector", first, second, *positions)


def regrouped(source: Vector, target: Vector, first: str, second: str, positions: Sequence[int]) -> str:
    padding = padded(source).lanes - source.lanes
    moved = [position + padding * (position >= source.lanes) for position in positions]
    return picked(first, second, moved * (padded(target).lanes // target.lanes))


def _as_one_lane(vector: Vector) -> Vector:
    """For a short vector: the type whose first lane is all of it."""
    return Vector(Kind.UNSIGNED, vector.size * vector.lanes, 1)


def bitwise_choice(vector: Vector) -> str:
    """The form of a macro that takes B where the mask A is set, and C elsewhere."""
    return viewed(vector, f"(({viewed(vector.mask, 'B')} & A) | ({viewed(vector.mask, 'C')} & ~A))")


class PortableUnit:
    register_constraint: str | None = None
    """How an `asm` statement asks for a vector register."""

    def __init__(self, machine: Machine, macros: Macros) -> None:
        self.machine = machine
        self._macros = macros

    def macro(self, operation: str, vector: Vector, operands: Sequence[str], *forms: str) -> str:
        lanes = f"mask{8 * vector.size}" if vector.kind is Kind.TRUTH else tag(vector)
        return self._macros.apply(f"{self.machine.instructions}_{operation}_{lanes}x{vector.lanes}", operands, *forms)

    def type_name(self, vector: Vector) -> str:
        return vector_type(vector)

    def instruction(self, function: str, vector: Vector, operands: Sequence[str]) -> str | None:
        """One of libm's functions, named as for `double`, a `Narrow` one or `fnma`, if an instruction computes it."""
        return None

    # Making vectors, and taking them apart

    def broadcast(self, vector: Vector, value: str) -> str:
        # Subtracting zero changes nothing, not even the sign of a zero.
        return self.macro(
            "broadcast", vector, [value], f"({scalar_type(vector.element)})A - ({vector_type(vector)}){{0}}"
        )

    def of_lanes(self, vector: Vector, values: Sequence[str]) -> str:
        return f"({vector_type(vector)}){{{', '.join(values)}}}"

    def lane(self, vector: Vector, value: str, position: str) -> str:
        text = f"({value})[{position}]"
        return infix(text, "!=", "0") if vector.kind is Kind.TRUTH else text

    def shuffle(self, vector: Vector, first: str, second: str, positions: Sequence[int]) -> str:
        return regrouped(vector, vector, first, second, positions)

    # Memory

    def load(self, vector: Vector, address: str) -> str:
        if not is_short(vector):
            return in_memory(vector_tag(vector), address)
        whole = _as_one_lane(vector)
        return viewed(vector, self.of_lanes(whole, [in_memory(tag(whole), address)]))

    def joined(self, vector: Vector, addresses: Sequence[str]) -> str:
        """Its equal parts come from these addresses."""
        if len(addresses) == 1:
            return self.load(vector, addresses[0])
        if vector.size * vector.lanes == SHORTEST:
            doubles = Vector(Kind.FLOAT, 8, 2)
            return viewed(vector, self.of_lanes(doubles, [in_memory(tag(doubles), address) for address in addresses]))
        half, middle = replace(vector, lanes=vector.lanes // 2), len(addresses) // 2
        return picked(self.joined(half, addresses[:middle]), self.joined(half, addresses[middle:]), range(vector.lanes))

    def store(self, vector: Vector, address: str, value: str) -> str:
        if not is_short(vector):
            return f"{in_memory(vector_tag(vector), address)} = {value}"
        whole = _as_one_lane(vector)
        return f"{in_memory(tag(whole), address)} = ({viewed(whole, value)})[0]"

    def masked_load(self, vector: Vector, address: str, mask: str) -> str:
        loop = self._for_active_lanes(vector, f"loaded[lane] = ((mdh_{tag(vector)}_at *)A)[lane]")
        return self.macro("load", vector, (address, mask), f"{vector_type(vector)} loaded = {{0}}; {loop}; loaded")

    def masked_store(self, vector: Vector, address: str, mask: str, value: str) -> str:
        loop = self._for_active_lanes(vector, f"((mdh_{tag(vector)}_at *)A)[lane] = C[lane]")
        return self.macro("store", vector, (address, mask, value), loop)

    def _for_active_lanes(self, vector: Vector, statement: str) -> str:
        unroll = '_Pragma("GCC unroll 4") ' if vector.lanes <= 4 else ""
        return f"int lane; {unroll}for (lane = 0; lane < {vector.lanes}; ++lane) if (B[lane]) {statement}"

    # Masks

    def compare(self, op: Op, vector: Vector, left: str, right: str) -> str:
        return viewed(vector.mask, infix(left, op, right))

    def connect(self, op: Op, mask: Vector, left: str, right: str) -> str:
        """`op` is a bitwise operator."""
        return infix(left, op, right)

    def invert(self, mask: Vector, value: str) -> str:
        return prefix("~", value)

    def resize_mask(self, source: Vector, target: Vector, value: str) -> str:
        return self.convert(as_kind(Kind.SIGNED, source), as_kind(Kind.SIGNED, target), value)

    def mask_as_integers(self, integers: Vector, mask: str) -> str:
        return viewed(integers, mask)

    def integers_as_mask(self, integers: Vector, value: str) -> str:
        return viewed(integers.mask, value)

    def any_lane(self, mask: Vector, value: str) -> str:
        if is_short(mask):
            return infix(f"({viewed(_as_one_lane(mask), value)})[0]", "!=", "0")
        words = Vector(Kind.UNSIGNED, 8, mask.size * mask.lanes // 8)
        either = " | ".join(f"({viewed(words, 'A')})[{position}]" for position in range(words.lanes))
        return self.macro("any", mask, [value], f"({either}) != 0")

    def select(self, vector: Vector, mask: str, then: str, otherwise: str) -> str:
        return self.macro("select", vector, (mask, then, otherwise), bitwise_choice(vector))

    # Arithmetic

    def arithmetic(self, op: Op, vector: Vector, left: str, right: str) -> str:
        if vector.kind is Kind.SIGNED and op in WRAPPING:
            unsigned = as_kind(Kind.UNSIGNED, vector)
            return viewed(vector, infix(viewed(unsigned, left), op, viewed(unsigned, right)))
        if vector.is_integer and op in (Op.DIVIDE, Op.REMAINDER) and is_short(vector):
            # The padding must not trap.
            dividend, divisor = (self.shuffle(vector, side, side, range(vector.lanes)) for side in "AB")
            return self.macro(op.name.lower(), vector, (left, right), infix(dividend, op, divisor))
        return infix(left, op, right)

    def extreme(self, op: Op, vector: Vector, left: str, right: str) -> str:
        """`left < right ? left : right` for a minimum, whatever NaNs and zeros they hold."""
        form = self.select(vector, self.compare(PREFERS_LEFT[op], vector, "A", "B"), "A", "B")
        return self.macro(op, vector, (left, right), form)

    def convert(self, source: Vector, target: Vector, value: str) -> str:
        if source.size == target.size and (source.kind is Kind.FLOAT) == (target.kind is Kind.FLOAT):
            return viewed(target, value)
        if between := self.stepping_stone(source, target):
            return self.convert(between, target, self.convert(source, between, value))
        return self.macro(f"from_{tag(source)}", target, [value], *self.conversion(source, target))

    def stepping_stone(self, source: Vector, target: Vector) -> Vector | None:
        """A type to go through, without changing the result, where compilers would convert lane by lane."""
        if source.is_integer and target.is_integer:
            if target.size > 2 * source.size:
                return replace(source, size=2 * source.size)
            return replace(source, size=source.size // 2) if source.size > 2 * target.size else None
        if min(source.size, target.size) < 4:
            return Vector(Kind.SIGNED, 4, source.lanes)
        return replace(source, size=8) if target.is_integer and target.size > source.size else None

    def conversion(self, source: Vector, target: Vector) -> tuple[str, ...]:
        """The forms of a macro that converts A."""
        lanes = min(padded(source).lanes, padded(target).lanes)
        unpadded = f"{scalar_type(target.element)} __attribute__((__vector_size__({lanes * target.size})))"
        value = "A" if lanes == padded(source).lanes else picked("A", "A", range(lanes))
        value = call("__builtin_convertvector", value, unpadded)
        if lanes < padded(target).lanes:
            positions = [*range(lanes), *[-1] * (padded(target).lanes - lanes)]
            return (f"__auto_type few = {value}; {viewed(target, picked('few', 'few', positions))}",)
        return (viewed(target, value),)


class LittleEndianUnit(PortableUnit):
    """gcc converts integers well only as shuffles, and those depend on the order of bytes."""

    def conversion(self, source: Vector, target: Vector) -> tuple[str, ...]:
        if not (source.is_integer and target.is_integer):
            return super().conversion(source, target)
        form = self.widening(source, target) if source.size < target.size else self.narrowing(source, target)
        return *super().conversion(source, target), form

    def widening(self, source: Vector, target: Vector) -> str:
        lanes, zeros = padded(source).lanes, self.broadcast(source, "0")
        upper_halves = infix("A", "<", zeros) if source.kind is Kind.SIGNED else zeros
        positions = (n // 2 + n % 2 * lanes for n in range(lanes))
        return viewed(target, picked("A", viewed(source, upper_halves), positions))

    def narrowing(self, source: Vector, target: Vector) -> str:
        halves = replace(target, lanes=2 * padded(source).lanes)
        positions = range(0, 2 * padded(target).lanes, 2)
        return picked(viewed(halves, "A"), viewed(halves, "A"), positions)
