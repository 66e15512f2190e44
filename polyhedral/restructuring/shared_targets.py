"""The places into which the iterations of a reduction loop reduce together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.analysis.accesses import Access, owner
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.model.expressions import Binary, Op, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, Kind, Scalar
from mdhcc.polyhedral.model.statements import AtomicUpdate, Operator, Reduce, Statement
from mdhcc.polyhedral.restructuring.setting import InapplicableError


@dataclass(frozen=True)
class SharedTarget:
    """Updates that may meet each other, and that nothing else in the loop meets."""

    accesses: tuple[Access, ...]
    """One for each update, to its first target."""

    @property
    def updates(self) -> list[Reduce]:
        return [access.reduction for access in self.accesses if access.reduction]

    @property
    def operator(self) -> Operator:
        return self.updates[0].operator

    def __str__(self) -> str:
        return str(owner(self.accesses[0].place))


@dataclass(frozen=True)
class Column:
    """Where one of the targets lies: at `base + shift + unit * position`."""

    element: Element
    base: Var
    shift: Poly
    unit: int


def shared_targets(dependences: Dependences) -> list[SharedTarget]:
    """The loop is a reduction. Any other conflict in it is one that a slot has ruled out."""
    firsts = {a.reduction: a for a in dependences.accesses if a.reduction and a.place == a.reduction.targets[0]}
    groups: dict[Reduce, frozenset[Reduce]] = {}
    pending = [conflict for conflict in dependences.carried() if conflict.is_reduction]
    while pending:
        conflict = pending.pop()
        sides = {access.reduction: access for access in (conflict.first, conflict.second) if access.reduction}
        for access in (access for update, access in sides.items() if update not in groups):
            pending += _meetings(access, dependences)
        joined = frozenset(sides).union(*(groups.get(update, ()) for update in sides))
        groups |= dict.fromkeys(joined, joined)
    ordered = dict.fromkeys(groups[update] for update in firsts if update in groups)
    updates = [a for a in dependences.accesses if a.reduction and a.place == a.reduction.targets[0]]
    return [SharedTarget(tuple(access for access in updates if access.reduction in group)) for group in ordered]


def _meetings(update: Access, dependences: Dependences) -> list[Conflict]:
    """Those within one iteration."""
    others = (access for access in dependences.in_memory if owner(access.place) == owner(update.place))
    found = [conflict for other in others if (conflict := dependences.conflict(update, other, later=False))]
    if not all(conflict.is_reduction for conflict in found):
        raise InapplicableError(f"it does more with '{owner(update.place)}' than to reduce into it")
    return found


def is_fixed(target: SharedTarget, dependences: Dependences) -> bool:
    """Whether all the updates go to the same places."""
    places = target.updates[0].targets
    addresses = tuple(part for place in places for part in place.children)
    return all(update.targets == places for update in target.updates) and not dependences.effects.reach(addresses)


def laid_out(target: SharedTarget, dependences: Dependences) -> tuple[list[Column], dict[Reduce, Poly]]:
    """A column for each target of an update, and each update's position in the columns."""
    columns, positions = [], list[list[Poly]]()
    for places in zip(*(update.targets for update in target.updates), strict=True):
        elements = [place for place in places if isinstance(place, Element)]
        base = elements[0].base if len(elements) == len(places) else None
        if not isinstance(base, Var) or dependences.effects.reach(base) or any(e.base != base for e in elements):
            raise InapplicableError(f"the elements of '{owner(places[0])}' do not lie in one block of memory")
        first = elements[0]
        shift = _fixed_part(first.offset, dependences)
        unit = math.gcd(*(coefficient for e in elements for _, coefficient in (e.offset - shift).terms))
        if unit < first.type.size or any(element.type != first.type for element in elements):
            raise InapplicableError(f"the elements of '{first.array}' are not evenly spaced")
        columns.append(Column(first, base, shift, unit))
        positions.append([(element.offset - shift) // unit for element in elements])
    if any(own != positions[0] for own in positions):
        raise InapplicableError(f"what travels with '{target}' is laid out differently")
    return columns, dict(zip(target.updates, positions[0], strict=True))


def _fixed_part(offset: Poly, dependences: Dependences) -> Poly:
    return Poly(offset.type, tuple(term for term in offset.terms if not dependences.effects.reach(term[0])))


def atomic_updates(targets: Sequence[SharedTarget]) -> dict[Statement, Statement]:
    """For all their updates, or else for none."""
    found: dict[Statement, Statement] = {}
    for update in (update for target in targets for update in target.updates):
        match update:
            case Reduce(targets=(Element() as place,), operands=(value,)) if _has_atomic(update.operator, place.type):
                address = Binary(POINTER, Op.ADD, place.base, place.offset)
                found[update] = AtomicUpdate(address, value, Op(update.operator.name), origin=update.origin)
            case _:
                return {}
    return found


def _has_atomic(operator: Operator, held: Scalar) -> bool:
    names = ("+", "&", "|", "^") if held.is_integer else ("+",) * (held.kind is Kind.FLOAT)
    return operator.name in names and operator.commutative and held.size <= INDEX.size
