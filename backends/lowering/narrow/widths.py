"""Gives each operation the narrowest type that holds its result, or as many low bits of it as are used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

from mdhcc.backends.ir import Narrow
from mdhcc.backends.lowering.narrow import clamps, quotients, sums
from mdhcc.backends.lowering.narrow.bounds import ABSOLUTE_VALUES, SIZES, Bounds, Ranges
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    MIRRORED,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    Var,
    binary,
    negation,
)
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INT32, Kind, Scalar

_LOW_BITS_SUFFICE = (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR)


@dataclass(frozen=True)
class Widths:
    ranges: Ranges
    varying: Set[Var]
    least: int
    """Lanes of this size fill a register, so narrower ones gain nothing."""
    uses: Counter[Expr]
    neighbours: Sequence[tuple[Expr, Expr]]
    """Pairs of variables, by address, of which the second holds what the first has one lane later."""
    _done: dict[tuple[Expr, Scalar], Expr] = field(default_factory=dict)

    def varies(self, value: Expr) -> bool:
        return not value.variables.isdisjoint(self.varying)

    def holding(self, *values: Expr) -> Scalar:
        """The narrowest lanes for all these."""
        bounds = self.ranges(values[0])
        for value in values[1:]:
            bounds |= self.ranges(value)
        return bounds.narrowest(self.least)

    def narrowed(self, value: Expr) -> Expr:
        """With its own type, and narrower ones inside."""
        return self.to(value, value.type)

    def to(self, value: Expr, target: Scalar) -> Expr:
        """Its conversion to a type."""
        if (value, target) not in self._done:
            self._done[value, target] = self._converted(value, target)
        return self._done[value, target]

    def shortened(self, value: Expr, bounds: Bounds, target: Scalar) -> Expr:
        """The conversion of a value that is narrowed already. It is quicker where no bits have to be cut off."""
        while value.type.size > max(target.size, self.least) and value.type.size <= INT32.size:
            halves = (Scalar(kind, value.type.size // 2) for kind in (Kind.SIGNED, Kind.UNSIGNED))
            if not (half := next(filter(bounds.fit, halves), None)):
                break
            value = Call(half, Narrow.SHORTEN, (value,))
        return convert(value, target)

    def _converted(self, value: Expr, target: Scalar) -> Expr:
        if not self.varies(value) or isinstance(value, Var | Element) or not fits_in_lanes(value.type):
            is_number = value.type.is_integer and self.varies(value)
            return self.shortened(value, self.ranges(value), target) if is_number else convert(value, target)
        if not value.type.is_integer:
            return self._other(value)
        natural = self.holding(value)
        if natural.size > value.type.size:
            natural = value.type
        if natural.size < target.size:
            return Cast(target, self.to(value, natural))
        if target.size < min(self.least, natural.size):
            return Cast(target, self.to(value, replace(natural, size=min(self.least, natural.size))))
        return self._low_bits(value, target)

    def _low_bits(self, value: Expr, target: Scalar) -> Expr:
        """The target is no wider than the value's type."""
        match value:
            case Cast(operand=operand) if operand.type.is_integer:
                return self.to(operand, target)
            case Cast(operand=Expr(type=Scalar(kind=Kind.TRUTH | Kind.INDEX)) as operand):
                return Cast(target, self.narrowed(operand))
            case Binary(op=Op.ADD | Op.SUBTRACT | Op.MULTIPLY) if found := sums.in_pairs(value, target, self):
                return found
            case Binary(op=op) if op in _LOW_BITS_SUFFICE:
                return binary(op, self.to(value.left, target), self.to(value.right, target))
            case Binary(op=Op.SHIFT_LEFT, right=Const(value=int(count))) if 0 <= count < 8 * target.size:
                return binary(value.op, self.to(value.left, target), Const(target, count))
            case Unary():
                return Unary(target, value.op, self.to(value.operand, target))
            case Select():
                sides = (self.to(side, target) for side in (value.then, value.otherwise))
                return Select(target, self.narrowed(value.condition), *sides)
            case Binary(op=Op.SHIFT_RIGHT, right=Const(value=int(count))) if 0 <= count < 8 * value.type.size:
                return self._shifted(value, count, target)
        return self.shortened(self._whole(value), self.ranges(value), target)

    def _whole(self, value: Expr) -> Expr:
        """An operation that needs all bits of its operands. The result has any type that holds it."""
        match value:
            case Binary(op=Op.MIN | Op.MAX):
                if saturated := clamps.saturated(value, self):
                    return saturated
                common = self._to_compare(value.left, value.right)
                return binary(value.op, self.to(value.left, common), self.to(value.right, common))
            case Binary(op=Op.DIVIDE | Op.REMAINDER) if found := quotients.divided(value, self):
                return found
            case Call(arguments=(operand,)) if value.function in ABSOLUTE_VALUES.values() and self.ranges.is_exact(
                value
            ):
                return self._absolute(operand)
        return value.map_children(self.narrowed)

    def _shifted(self, value: Binary, count: int, target: Scalar) -> Expr:
        operand, source = value.left, self.holding(value.left)
        used = next((size for size in SIZES if 8 * size >= 8 * target.size + count), source.size)
        if isinstance(operand, Select) and source.size > self.holding(value).size and count == 1:
            sides = (self.to(replace(value, left=side), target) for side in (operand.then, operand.otherwise))
            return Select(target, self.narrowed(operand.condition), *sides)
        if not (found := quotients.shifted_without_widening(operand, count, self)):
            if used < source.size:
                unsigned = Scalar(Kind.UNSIGNED, used)
                found = binary(value.op, self.to(operand, unsigned), Const(unsigned, count))
                return self.shortened(found, Bounds(0, unsigned.limits[1] >> count), target)
            found = binary(value.op, self.to(operand, source), Const(source, min(count, 8 * source.size - 1)))
        return self.shortened(found, self.ranges(value), target)

    def _absolute(self, operand: Expr) -> Expr:
        source = self.holding(operand)
        match self.ranges.stripped(operand):
            case Binary(op=Op.SUBTRACT, left=left, right=right) as difference if self.ranges.is_exact(difference):
                if (common := self.holding(left, right)).size < source.size:
                    sides = self.to(left, common), self.to(right, common)
                    gap = binary(Op.SUBTRACT, binary(Op.MAX, *sides), binary(Op.MIN, *sides))
                    return convert(gap, replace(common, kind=Kind.UNSIGNED))
        if source.kind is Kind.UNSIGNED:
            return self.to(operand, source)
        return Cast(replace(source, kind=Kind.UNSIGNED), Call(source, "abs", (self.to(operand, source),)))

    def _to_compare(self, left: Expr, right: Expr) -> Scalar:
        """Signed lanes, where they are no wider: not every machine compares others."""
        common = self.holding(left, right)
        signed = replace(common, kind=Kind.SIGNED)
        return signed if common.size > 1 and (self.ranges(left) | self.ranges(right)).fit(signed) else common

    def _other(self, value: Expr) -> Expr:
        """A truth or a float."""
        match value:
            case Binary(op=op, left=left, right=right) if op in COMPARISONS and left.type.is_integer:
                if not self.varies(left):
                    return self.narrowed(binary(MIRRORED.get(op, op), right, left))
                if not self.varies(right) and self.holding(left).size < self.holding(left, right).size:
                    return self._compared_with_scalar(op, left, right)
                common = self._to_compare(left, right)
                return binary(op, self.to(left, common), self.to(right, common))
            case Cast(operand=operand) if operand.type.is_integer and self.ranges(operand).fit(INT32):
                return Cast(value.type, self.to(operand, INT32))
        return value.map_children(self.narrowed)

    def _compared_with_scalar(self, op: Op, lanes: Expr, scalar: Expr) -> Expr:
        """A scalar beyond the lanes' bounds decides for all of them."""
        narrow, bounds = self.holding(lanes), self.ranges(lanes)
        result: Expr = binary(op, self.to(lanes, narrow), convert(scalar, narrow))
        for side, limit in ((Op.GREATER, bounds.low), (Op.LESS, bounds.high)):
            beyond = binary(side, Const(scalar.type, limit), scalar)
            holds = op in (side, _OR_EQUAL[side], Op.NOT_EQUAL)
            result = binary(Op.OR, result, beyond) if holds else binary(Op.AND, result, negation(beyond))
        return result


_OR_EQUAL = {Op.LESS: Op.LESS_EQUAL, Op.GREATER: Op.GREATER_EQUAL}
