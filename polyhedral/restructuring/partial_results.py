"""Where each part of a loop gathers its share of a reduction, and how the shares reach the targets in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.operators import gathering, is_filled, merging
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var, select
from mdhcc.polyhedral.model.indices import IndexLike, Poly, index, maximum
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.scalars import POINTER, Kind, Scalar
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    Combine,
    For,
    If,
    Local,
    Operator,
    Place,
    Reduce,
    SharedLoop,
)
from mdhcc.polyhedral.restructuring.reach import Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting
from mdhcc.polyhedral.restructuring.shared_targets import Column

MOST_PARTS = 128
"""So many partial results of any type fit on the stack."""
_TYPICAL_COPY = 512


def check_cuttable(operator: Operator, name: str, setting: Setting) -> None:
    if setting.exact and not operator.exact:
        raise InapplicableError(f"it would regroup the floating-point arithmetic on '{name}', which 'exact' forbids")
    if any(start.type.kind in (Kind.TRUTH, Kind.INDEX) for start in operator.start):
        raise InapplicableError(f"memory cannot hold a partial result for '{name}'")


def threaded_around(site: Site) -> str | None:
    """Why a loop that stands here cannot have a team."""
    for outer in site.loops:
        if outer.combine is not Combine.SERIAL or isinstance(outer, SharedLoop):
            return f"the threads go to loop '{outer.counter}' around it"
    return None


class Shelf:
    """Holds the values of some variables for each part, on the stack."""

    def __init__(self, fields: tuple[Var, ...], setting: Setting) -> None:
        self.fields = fields
        self._arrays = [Array(setting.names.name("shelf"), Storage.LOCAL, readable=True) for _ in fields]

    def of(self, part: IndexLike) -> tuple[Element, ...]:
        return tuple(
            Element(field.type, array, Var(POINTER, array.name), index(part) * field.type.size, (index(part),))
            for field, array in zip(self.fields, self._arrays, strict=True)
        )

    def store(self, part: IndexLike) -> Block:
        return tuple(map(Assign, self.of(part), self.fields))

    def load(self, part: IndexLike) -> Block:
        return tuple(map(Assign, self.fields, self.of(part)))

    def around(self, block: Block) -> Block:
        for field, array in zip(self.fields, self._arrays, strict=True):
            block = (Local(array, Var(POINTER, array.name), index(MOST_PARTS * field.type.size), block),)
        return block


class Slots(Shelf):
    """A partial result for each part, which gathers it in variables and stores it at its end."""

    def __init__(self, targets: tuple[Place, ...], operator: Operator, setting: Setting) -> None:
        super().__init__(tuple(setting.names.variable("partial", start.type) for start in operator.start), setting)
        self.targets, self.operator = targets, operator

    def begin(self) -> Block:
        return tuple(map(Assign, self.fields, self.operator.start))

    def gather(self, update: Reduce) -> Reduce:
        return replace(update, targets=self.fields, operator=gathering(self.operator))

    def merge(self, part: IndexLike) -> Block:
        return self.merge_of(self.of(part))

    def merge_of(self, partial: tuple[Expr, ...]) -> Block:
        if all(isinstance(target, Var) for target in self.targets):
            return (Reduce(self.targets, partial, merging(self.operator)),)
        return merged_if_filled(self.targets, partial, self.operator)


@dataclass(frozen=True)
class _Field:
    """One field of the partial results in a copy."""

    array: Array
    type: Scalar
    unit: int
    own: Var
    """Where position zero would lie in one part's copy."""

    def at(self, position: Poly) -> Element:
        return Element(self.type, self.array, self.own, position * self.unit, (position,))


class Copies:
    """For each part but the first, a partial result for every position in a range of some arrays."""

    def __init__(
        self, columns: Sequence[Column], positions: Mapping[Reduce, Poly], operator: Operator, setting: Setting
    ) -> None:
        self._columns, self._positions, self._operator, self._setting = columns, positions, operator, setting
        self.like_targets = operator.gather == operator.update
        """The loop gathers into a copy as it would update the targets: only the addresses differ."""
        self._first, self._count = setting.counter("first"), setting.counter("count")
        names = setting.names
        units = [column.unit for column in columns] if self.like_targets else [s.type.size for s in operator.start]
        self._fields = [
            _Field(
                Array(names.name("copy"), readable=True, spelling=str(columns[0].element.array)), start.type, unit, own
            )
            for start, unit in zip(operator.start, units, strict=True)
            for own in [names.variable("own", POINTER)]
        ]

    def measure(self, span: Span) -> Block:
        return Assign(self._first, span.first), Assign(self._count, maximum(span.last + 1 - self._first, 0))

    @property
    def size(self) -> Poly:
        """Of one part's copy, in bytes, once it is measured."""
        return sum(map(self._size, self._fields), index(0))

    def point(self, memory: Expr, start: Poly, is_first: Expr | None = None) -> Block:
        """Aim at the copy that starts so many bytes into the memory, or else at the targets for the first part."""
        block: Block = ()
        for number, field in enumerate(self._fields):
            own: Expr = Binary(POINTER, Op.ADD, memory, start - index(self._first) * field.unit)
            if is_first is not None and self.like_targets:
                own = select(
                    is_first, Binary(POINTER, Op.ADD, self._columns[number].base, self._columns[number].shift), own
                )
            block += (Assign(field.own, own),)
            start += self._size(field)
        return block

    def clear(self) -> Block:
        position = self._setting.counter("copy.clear")
        body = tuple(
            Assign(f.at(index(position)), start) for f, start in zip(self._fields, self._operator.start, strict=True)
        )
        return (self._over(position, index(0), index(self._count), body),)

    def gather(self, update: Reduce) -> Reduce:
        position = self._positions[update]
        if not self.like_targets:
            targets = tuple(field.at(position) for field in self._fields)
            return replace(update, targets=targets, operator=gathering(self._operator))
        pairs = zip(update.targets, self._fields, strict=True)
        rebased = (replace(t, base=f.own, offset=position * f.unit) for t, f in pairs if isinstance(t, Element))
        return replace(update, targets=tuple(rebased))

    def merge(self, share: Var, shares: Var) -> Block:
        """One share of the copy that is aimed at. What no iteration has touched may not exist."""
        counter, start, stop = map(self._setting.counter, ("copy.merge", "from", "to"))
        position = index(counter)
        targets = tuple(
            Element(
                c.element.type,
                replace(c.element.array, readable=False),
                c.base,
                c.shift + position * c.unit,
                (position,),
            )
            for c in self._columns
        )
        body = merged_if_filled(targets, tuple(field.at(position) for field in self._fields), self._operator)
        return (
            Assign(start, index(self._count) * share // shares),
            Assign(stop, index(self._count) * (index(share) + 1) // shares),
            self._over(counter, index(start), index(stop), body),
        )

    def _size(self, field: _Field) -> Poly:
        return (index(self._count) * field.unit + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE

    def _over(self, counter: Var, start: Poly, stop: Poly, body: Block) -> For:
        return For(counter, start + self._first, stop + self._first, body, Combine.CONCATENATE, typical=_TYPICAL_COPY)


def merged_if_filled(targets: tuple[Place, ...], partial: tuple[Expr, ...], operator: Operator) -> Block:
    return (If(is_filled(operator, partial), (Reduce(targets, partial, merging(operator)),)),)
