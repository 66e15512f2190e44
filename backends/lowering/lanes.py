"""Expressions across lanes: each lane has the value for one of several consecutive iterations."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace

from mdhcc.backends.ir import BLOCK_BYTES, AnyLane, Broadcast, Lane, Lanes, Masked, Shuffle, Vector
from mdhcc.backends.lowering.shuffles import consecutive_vectors, deinterleaved, picked
from mdhcc.polyhedral.channels import all_channels, channel_count, distance, place_among
from mdhcc.polyhedral.lockstep import MOST_LANES_SPELT_OUT, fits_in_lanes
from mdhcc.polyhedral.model.dataflow import mentioned
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    TRUE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    Var,
    all_of,
    binary,
    division_may_trap,
    select,
)
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, convert, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Element, Storage, are_members
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Tree, find, walk
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH, Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Place, Statement, guarded

_LONGEST_PERIOD = 64
"""Twice a remainder fits a signed byte."""
_MOST_SCATTERED = 4
"""Stores, and rare loads, gain less from being spelt out."""


@dataclass(frozen=True)
class Active:
    """The lanes that run a statement."""

    count: Poly | None = None
    """The lanes from this one on are past the loop's end."""
    mask: Expr | None = None
    """The lanes whose conditions hold."""
    inside: Expr | None = None
    """The lanes below `count`, as a mask."""


@dataclass(frozen=True)
class LaneWriter:
    counter: Var
    lanes: int
    lane_size: int
    """In bytes: that of the widest value, and of a mask in a variable."""
    varying: set[Var]
    names: Names
    rare: Set[Element] = frozenset()
    """Accesses that matter little beside an inner loop."""
    certain: frozenset[Element] = frozenset()
    """Elements that every lane accesses sooner or later, and whose addresses do not change meanwhile."""
    touched: set[Element] = field(default_factory=set)
    """The elements that every lane has accessed so far, whatever its conditions."""
    gathered: dict[tuple[Expr, Active], Var] = field(default_factory=dict)
    """The results of gathering loops, while they are current."""
    _gathers: list[Statement] = field(default_factory=list)

    def varies(self, value: Expr) -> bool:
        return not value.variables.isdisjoint(self.varying)

    def type_of(self, scalar: Scalar) -> Vector:
        return Vector(scalar.kind, self.lane_size if scalar == TRUTH else scalar.size, self.lanes)

    def variable(self, scalar: Var) -> Var:
        return Var(self.type_of(scalar.type), f"{scalar.name}_x{self.lanes}", str(scalar))

    def lane(self, value: Expr, position: IndexLike) -> Expr:
        """One lane's value, in scalars. A variable whose type has no vectors is a scalar for each lane."""
        values: dict[Var, Expr] = {}
        for variable in value.variables & self.varying:
            if variable == self.counter:
                values[variable] = index(variable) + position
            elif fits_in_lanes(variable.type):
                values[variable] = Lane(variable.type, self.variable(variable), index(position))
            else:
                values[variable] = Var(variable.type, f"{variable.name}_lane{position}", str(variable))
        return substitute(value, values)

    def each_lane(self, used: Tree, active: Active, statements: Callable[[IndexLike], Block]) -> Block:
        """Statements for one active lane after the other. They name only the variables of `used`."""
        most = _MOST_SCATTERED if isinstance(used, Element) else MOST_LANES_SPELT_OUT
        if not self._loops_over_lanes(used, active, most):
            return tuple(s for n in range(self.lanes) for s in guarded(self._lane_runs(active, n), statements(n)))
        lane = self.names.variable("lane", INDEX)
        body = guarded(self._lane_runs(Active(mask=active.mask), lane), statements(lane))
        return (
            For(lane, index(0), index(self.lanes) if active.count is None else minimum(active.count, self.lanes), body),
        )

    def _loops_over_lanes(self, used: Tree, active: Active, most: int) -> bool:
        indexable = all(fits_in_lanes(v.type) for v in mentioned(used) & self.varying - {self.counter})
        return indexable and (self.lanes > most or active.count is not None or active.mask is not None)

    def _lane_runs(self, active: Active, position: IndexLike) -> Expr:
        inside = TRUE if active.count is None or position == 0 else compare(Op.LESS, position, active.count)
        return all_of(inside, TRUE if active.mask is None else Lane(TRUTH, active.mask, index(position)))

    def mask(self, active: Active) -> Expr | None:
        if active.count is None:
            return active.mask
        inside = active.inside or self._ramp_test(Op.LESS, -active.count, 1)
        return inside if active.mask is None else both(inside, active.mask)

    def stride(self, element: Element) -> int | None:
        """In elements, from one lane to the next."""
        if self.varies(element.base) or (element.offset.variables & self.varying) - {self.counter}:
            return None
        slope = element.offset.slope(self.counter)
        if slope is None or slope.value is None or slope.value % element.type.size:
            return None
        return slope.value // element.type.size

    def forget(self, target: Place) -> None:
        """It has been assigned."""
        if isinstance(target, Element):
            self.touched.difference_update([each for each in self.touched if len(find(each, Element)) > 1])
        else:
            self.touched.difference_update([each for each in self.touched if target in each.variables])
        for key in [key for key in self.gathered if isinstance(target, Element) or target in key[0].variables]:
            del self.gathered[key]

    def reversed(self, vector: Expr) -> Expr:
        return Shuffle(vector.type, vector, vector, tuple(range(self.lanes))[::-1])

    def consecutive(self, element: Element, stride: int, active: Active) -> Element:
        """The vector in memory that holds all lanes' elements, for a stride of 1 or -1."""
        lowest = element.offset + min(stride, 0) * (self.lanes - 1) * element.type.size
        base = self._if_needed(element.base, active)
        return Element(self.type_of(element.type), element.array, base, index(self._if_needed(lowest, active)))

    def memory_mask(self, element: Element, active: Active, stride: int) -> Expr | None:
        mask = self.mask(replace(active, count=None) if element.array.storage is Storage.PADDED else active)
        if mask is None:
            return None
        mask = resized(mask, element.type.size)
        return mask if stride > 0 else self.reversed(mask)

    def evaluated(self, value: Expr, active: Active) -> tuple[Block, Expr]:
        """The value in lanes, after the loops that gather its parts."""
        vector = self._vector(value, active)
        gathers = tuple(self._gathers)
        self._gathers.clear()
        return gathers, vector

    def _vector(self, value: Expr, active: Active) -> Expr:
        vector_type = self.type_of(value.type)
        if not self.varies(value):
            return self._broadcast(value, active)
        match value:
            case Var():
                return self.variable(value)
            case Element():
                return self._load(value, active)
            case Cast(operand=Poly() as operand) if (
                value.type.is_integer and (slope := self._slope(operand)) is not None
            ):
                start = Broadcast(vector_type, self._if_needed(convert(operand, value.type), active))
                slope = index(self._if_needed(slope, active))
                steps = tuple(convert(slope * position, value.type) for position in range(self.lanes))
                return binary(Op.ADD, start, Lanes(vector_type, steps))
            case Cast(operand=Poly() as operand) if value.type.is_integer and (found := self._remainder(operand)):
                if found[1].value == 0:
                    return self._remainders(operand, found[0], vector_type)
            case Binary(left=Poly() as left) if value.op in COMPARISONS:
                if periodic := self._remainder_test(value.op, left - value.right):
                    return periodic
                slope = self._slope(left - value.right)
                if slope is not None and slope.value is not None and abs(slope.value) * self.lanes < self._test_limit:
                    return self._ramp_test(value.op, index(self._if_needed(left - value.right, active)), slope.value)
            case _ if all(fits_in_lanes(child.type) for child in value.children if isinstance(child, Expr)):
                return self._operation(value, vector_type, active)
        return self._gather(value, active)

    def _operation(self, value: Expr, vector_type: Vector, active: Active) -> Expr:
        match value:
            case Binary(op=Op.AND | Op.OR):
                left = self._vector(value.left, active)
                right = self._vector(value.right, within(active, left if value.op is Op.AND else opposite(left)))
                return Binary(left.type, value.op, left, resized(right, left.type.size))
            case Binary():
                left, right = self._vector(value.left, active), self._vector(value.right, active)
                if value.op in COMPARISONS:
                    return Binary(
                        Vector(Kind.TRUTH, left.type.size, self.lanes), value.op, left, resized_like(right, left)
                    )
                if division_may_trap(value) and (mask := self.mask(active)) is not None:
                    right = blend(mask, right, Const(vector_type, 1))
                return Binary(vector_type, value.op, left, right)
            case Select() if self.lane_size < 4 and active.mask is None and self._is_worth_a_branch(value):
                return self._branch(value, active)
            case Select():
                mask = self._vector(value.condition, active)
                then = self._vector(value.then, within(active, mask))
                return blend(mask, then, self._vector(value.otherwise, within(active, opposite(mask))))
            case Unary():
                operand = self._vector(value.operand, active)
                return Unary(operand.type, value.op, operand)
            case Cast(operand=Expr(type=Scalar(kind=Kind.TRUTH))):
                return blend(self._vector(value.operand, active), Const(vector_type, 1), Const(vector_type, 0))
            case Cast() | Call():
                return replace(value.map_children(lambda child: self._vector(child, active)), type=vector_type)
        return self._gather(value, active)

    def _is_worth_a_branch(self, choice: Select) -> bool:
        sides = choice.then, choice.otherwise
        return not self.varies(choice.condition) and any(self.varies(side) and side.children for side in sides)

    def _branch(self, choice: Select, active: Active) -> Expr:
        """All lanes take the same side, so they compute only that, and load without masks."""
        chosen = self.names.variable("chosen", self.type_of(choice.type))
        sides = []
        for side in (choice.then, choice.otherwise):
            gathers, vector = replace(self, touched=set(self.touched), gathered={}, _gathers=[]).evaluated(side, active)
            sides.append((*gathers, Assign(chosen, resized_like(vector, chosen))))
        self._gathers.append(If(choice.condition, *sides))
        return chosen

    def _broadcast(self, value: Expr, active: Active) -> Expr:
        vector_type = self.type_of(value.type)
        value = self._if_needed(value, active)
        if active.mask is None and isinstance(value, Element):
            self.touched.add(value)
        if value.type == TRUTH:
            return self._nonzero(Broadcast(self._integers, Cast(self._integers.element, value)))
        return Const(vector_type, value.value) if isinstance(value, Const) else Broadcast(vector_type, value)

    def _if_needed(self, scalar: Expr, active: Active) -> Expr:
        """What the lanes share must not fault when none of them is active."""
        if active.mask is None or not self._may_fault(scalar):
            return scalar
        return select(AnyLane(TRUTH, self.mask(active) or active.mask), scalar, Const(scalar.type, 0))

    def _load(self, element: Element, active: Active) -> Expr:
        if active.mask is None:
            self.touched.add(element)
        elif not self._may_fault(element):
            active = replace(active, mask=None)
        stride = self.stride(element)
        if stride and self.mask(active) is None and self._is_shuffled(element):
            return self._every_nth(element, stride)
        if stride not in (1, -1):
            return self._gather(element, active)
        vector = self.consecutive(element, stride, active)
        mask = self.memory_mask(element, active, stride)
        loaded = vector if mask is None else Masked(vector.type, vector, mask)
        return loaded if stride > 0 else self.reversed(loaded)

    def _is_shuffled(self, element: Element) -> bool:
        others = self.certain | self.touched | {element}
        return bool(channel_count(element, self.counter) or all_channels(element, others, self.counter))

    def _every_nth(self, element: Element, stride: int) -> Expr:
        first, size = self.consecutive(element, 1, Active()), element.type.size
        channel, length = place_among(element, self.certain | self.touched, stride)
        if length < stride and (size >= 4 or size * self.lanes <= BLOCK_BYTES):  # any shuffle of these is quick
            return picked(consecutive_vectors(first, (self.lanes - 1) * stride + 1)[::stride])
        return deinterleaved(replace(first, offset=first.offset - channel * size), stride, channel, stride - length)

    def _gather(self, value: Expr, active: Active) -> Expr:
        if value.type == TRUTH:
            return self._nonzero(self._gather(Cast(self._integers.element, value), active))
        if not any(isinstance(node, Element) or division_may_trap(node) for node in walk(value)):
            active = Active()
        vector_type, zero = self.type_of(value.type), Const(value.type, 0)
        is_look_up = isinstance(value, Element) and self.counter not in value.variables
        most = _MOST_SCATTERED if value in self.rare else self.lanes if is_look_up else MOST_LANES_SPELT_OUT
        if not self._loops_over_lanes(value, active, most):
            lanes = (select(self._lane_runs(active, n), self.lane(value, n), zero) for n in range(self.lanes))
            return Lanes(vector_type, tuple(lanes))
        if active.mask is None and (value, active) in self.gathered:
            return self.gathered[value, active]
        gathered = self.gathered[value, active] = self.names.variable("gathered", vector_type)

        def insert(lane: IndexLike) -> Block:
            here = Binary(self._integers.mask, Op.EQUAL, self._ramp(1), self._in_all_lanes(index(lane)))
            return (Assign(gathered, blend(here, Broadcast(vector_type, self.lane(value, lane)), gathered)),)

        self._gathers.extend((Assign(gathered, Const(vector_type, 0)), *self.each_lane(value, active, insert)))
        return gathered

    def _may_fault(self, value: Expr) -> bool:
        return any(
            division_may_trap(node)
            or (isinstance(node, Element) and not node.array.readable and not self._exists(node))
            for node in walk(value)
        )

    def _exists(self, element: Element) -> bool:
        """Whether every lane accesses it, another member of its struct, or one element on each side."""
        if element in self.touched:
            return True
        if element.array.has_structs and any(are_members(element, other) for other in self.touched | self.certain):
            return True
        gaps = [gap for other in self.touched | self.certain if (gap := distance(element, other)) is not None]
        return bool(gaps) and min(gaps) <= 0 <= max(gaps) and len(find(element, Element)) == 1

    def _remainder(self, value: Poly) -> tuple[int, Poly] | None:
        """The period and the constant, if the value is `(counter + ...) % period + constant`."""
        if (value.variables & self.varying) != {self.counter} or self._may_fault(value):
            return None
        for atom in value.children:
            if (
                isinstance(atom, Binary)
                and atom.op is Op.FLOOR_DIVIDE
                and index(atom.left).slope(self.counter) == index(1)
            ):
                period = index(atom.right).value or 0
                rest = value - index(atom.left) + index(atom) * period
                if 0 < period <= _LONGEST_PERIOD and rest.value is not None:
                    return period, rest
        return None

    def _remainders(self, first: Poly, period: int, vector: Vector) -> Expr:
        """From the first lane's, which is less than the period."""
        steps = Lanes(vector, tuple(Const(vector.element, lane % period) for lane in range(self.lanes)))
        sums = binary(Op.ADD, Broadcast(vector, convert(first, vector.element)), steps)
        within_period = Binary(vector.mask, Op.LESS, sums, Const(vector, period))
        return blend(within_period, sums, binary(Op.SUBTRACT, sums, Const(vector, period)))

    def _remainder_test(self, op: Op, value: Poly) -> Expr | None:
        """Compares the value with zero, if it is a remainder and a constant."""
        if (found := self._remainder(value)) is None:
            return None
        (period, rest), integers = found, self._integers
        first, other = value - rest, min(max(-rest.constant, -1), period)
        if op not in (Op.EQUAL, Op.NOT_EQUAL) or not 0 <= other < period:
            return Binary(integers.mask, op, self._remainders(first, period, integers), Const(integers, other))
        if period == 2 and op is Op.NOT_EQUAL:
            op, other = Op.EQUAL, 1 - other
        wanted = tuple(Const(integers.element, (other - lane) % period) for lane in range(self.lanes))
        return Binary(integers.mask, op, self._in_all_lanes(first), Lanes(integers, wanted))

    def _slope(self, value: Poly) -> Poly | None:
        return None if (value.variables & self.varying) - {self.counter} else value.slope(self.counter)

    @property
    def _integers(self) -> Vector:
        return Vector(Kind.SIGNED, self.lane_size, self.lanes)

    @property
    def _test_limit(self) -> int:
        return self._integers.element.limits[1]

    def _nonzero(self, integers: Expr) -> Expr:
        return Binary(self._integers.mask, Op.NOT_EQUAL, integers, Const(self._integers, 0))

    def _ramp_test(self, op: Op, start: Poly, slope: int) -> Expr:
        """Compares `start + slope * lane` with zero. A start beyond the lanes' reach is clamped, to fit their type."""
        reach = abs(slope) * self.lanes + 1
        bound = maximum(minimum(-start, reach), -reach)
        return Binary(self._integers.mask, op, self._ramp(slope), self._in_all_lanes(bound))

    def _ramp(self, slope: int) -> Expr:
        return Lanes(self._integers, tuple(Const(self._integers.element, slope * lane) for lane in range(self.lanes)))

    def _in_all_lanes(self, value: Poly) -> Expr:
        return Broadcast(self._integers, convert(value, self._integers.element))


def resized(mask: Expr, size: int) -> Expr:
    assert isinstance(mask.type, Vector)
    return mask if mask.type.size == size else Cast(replace(mask.type, size=size), mask)


def resized_like(value: Expr, other: Expr) -> Expr:
    return resized(value, other.type.size) if value.type.kind is Kind.TRUTH else value


def blend(mask: Expr, then: Expr, otherwise: Expr) -> Expr:
    return Select(then.type, resized(mask, then.type.size), then, resized_like(otherwise, then))


def both(first: Expr, second: Expr) -> Expr:
    return Binary(first.type, Op.AND, first, resized(second, first.type.size))


def opposite(mask: Expr) -> Expr:
    return Unary(mask.type, UnaryOp.NOT, mask)


def within(active: Active, mask: Expr) -> Active:
    return replace(active, mask=mask if active.mask is None else both(active.mask, mask))
