"""Holds a slot against its loop: what is proven false is an error, and what cannot be decided is trusted."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access, owner
from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.operators import LAST
from mdhcc.polyhedral.analysis.witnesses import explain
from mdhcc.polyhedral.model.dataflow import assigned, mentioned
from mdhcc.polyhedral.model.diagnostics import NOWHERE, SourceError
from mdhcc.polyhedral.model.directives import ClaimedReduction, Slot
from mdhcc.polyhedral.model.expressions import Binary, Cast, Expr, Op, Var, negation
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Array
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.statements import Assign, Place, Reduce, Require

_SPELLINGS = {
    "+": {"+", "-"},
    "*": {"*", "/"},
    "min": {"min"},
    "max": {"max"},
    "&": {"&", "&&"},
    "|": {"|", "||"},
    "^": {"^"},
    "&&": {"&&", "&", LAST},
    "||": {"||", "|", LAST},
}
"""For each operator of a slot, those with which the body may apply it. `if (x) found = 1` is an `||`."""
_LARGE = 1 << 20
"""A slot is false, and not just untrue of some sizes, if it fails whenever the loops are this long."""


@dataclass
class SlotCheck:
    slot: Slot
    scratch: Set[str]
    """The arrays of a `temp` clause, which the iterations may well reuse."""
    assumptions: list[Require] = field(default_factory=list)
    """What the sizes must be for the slot to hold."""
    has_trusted: bool = False

    @cached_property
    def claims(self) -> dict[Var | Array, ClaimedReduction]:
        return {owner(target): claim for claim in self.slot.reductions for target in claim.targets}

    def trusts(self, conflict: Conflict, dependences: Dependences) -> bool:
        """Whether the slot settles the conflict: only data, or pointers of unknown reach, could bring it about."""
        first, second = conflict.first.place, conflict.second.place
        if conflict.exact or isinstance(first, Var) or isinstance(second, Var):
            return False
        if conflict.joins_arrays:
            is_settled = frozenset([first.array, second.array]) not in dependences.site.twins
        else:
            is_still = first == second and _stands_still(conflict.first, dependences)
            is_settled = first.array not in self.claims and not is_still
        self.has_trusted |= is_settled
        return is_settled

    def trusts_variable(self, variable: Var, dependences: Dependences) -> bool:
        """Whether an iteration that may seem to inherit the variable can be taken not to."""
        own = [access for access in dependences.accesses if access.place == variable]
        if variable in self.claims or variable in dependences.site.live or not own[0].writes:
            return False
        return not any(a.writes and a.reads for a in own) and dependences.flow(variable) is None

    def unsettled(self, conflicts: Iterable[Conflict], dependences: Dependences) -> list[Conflict]:
        """Those that the loop has to respect. Raises `SourceError` for one that disproves the slot."""
        conflicts = list(conflicts)
        for conflict in conflicts:
            self._check_operator(conflict.first)
            self._check_operator(conflict.second)
        return [
            conflict
            for conflict in conflicts
            if self._allows(conflict, dependences) or self._stays(conflict, dependences)
        ]

    def _check_operator(self, access: Access) -> None:
        claim = self.claims.get(owner(access.place))
        if claim is None or claim.operator not in _SPELLINGS or not access.writes:
            return
        foreign = _operators_applied(access) - _SPELLINGS[claim.operator]
        if foreign:
            name = min(foreign)
            deed = "overwrites it" if name == LAST else f"applies '{name}' to it"
            raise SourceError(
                claim.location if access.statement.origin == NOWHERE else access.statement.origin,
                f"the slot of loop '{self.slot.counter}' reduces '{claim.spelling}' with '{claim.operator}', "
                f"but this statement {deed}",
                f"write '{name}:{claim.spelling}'"
                if name in _SPELLINGS
                else "leave out the slots to have them inferred",
            )

    def _allows(self, conflict: Conflict, dependences: Dependences) -> bool:
        """Whether the conflict is one that the slot announces."""
        place = conflict.first.place
        if str(owner(place)) in self.scratch:
            return True
        updates = [access.reduction for access in (conflict.first, conflict.second)]
        if all(update and self._announces(update, dependences) for update in updates):
            return True
        plain = [a for a in dependences.accesses if owner(a.place) == owner(place) and not a.reduction]
        unrecognised = any(a.writes and any(b.place == a.place and not b.writes for b in plain) for a in plain)
        return owner(place) in self.claims and unrecognised

    def _announces(self, update: Reduce, dependences: Dependences) -> bool:
        if update.operator.name == LAST or any(owner(target) in self.claims for target in update.targets):
            return True
        # The slot may name the element in which an accumulator ends.
        ends = (
            claim
            for place, claim in self.claims.items()
            if isinstance(place, Array) and place not in dependences.effects.arrays
        )
        return isinstance(update.targets[0], Var) and any(claim.operator == update.operator.name for claim in ends)

    def _stays(self, conflict: Conflict, dependences: Dependences) -> bool:
        """False for a conflict that an assumption on the sizes rules out."""
        place = conflict.first.place
        proof = dependences.flow(place) if isinstance(place, Var) else conflict
        if proof is None or proof.pairs is None or not proof.exact:
            return True
        sizes = proof.pairs.params()
        with limited():
            if _large_sizes(proof, dependences).is_subset(sizes):
                raise self._refutation(proof, dependences)
            if isinstance(place, Var) or conflict.is_reduction:
                return True
            condition = dependences.parameters.condition(sizes)
            if not dependences.site.is_static(condition) or condition.variables - dependences.site.parameters:
                self.has_trusted = True  # data decide
                return False
            claim = f"no iteration of '{self.slot.counter}' needs another's '{owner(place)}'"
            self.assumptions.append(Require(negation(condition), "dependence", claim))
            return False
        return True

    def _refutation(self, conflict: Conflict, dependences: Dependences) -> SourceError:
        place, counter = conflict.first.place, self.slot.counter
        update, claim = conflict.first.reduction, self.claims.get(owner(place))
        hint = "leave out the slots to have them inferred"
        if claim and not conflict.second.writes and update:
            hint = f"if the running value is needed, write 'scan({claim.operator}):{claim.spelling}'"
        elif conflict.is_reduction and update:
            hint = f"if the loop is a reduction, add '{update.operator.name}:{update.targets[0]}' to its slot"
        promise = f"only reduce into '{claim.spelling}'" if claim else f"are independent in '{owner(place)}'"
        message = (
            f"the slot says that the iterations of loop '{counter}' {promise}, but {explain(conflict, dependences)}"
        )
        return SourceError(self.slot.location, message, hint)


def _stands_still(access: Access, dependences: Dependences) -> bool:
    """Whether every iteration of the loop sweeps the same places."""
    invariant = dependences.parameters.is_invariant
    sweeping = {loop.counter for loop in access.loops[1:] if invariant(loop.start) and invariant(loop.stop)}
    return not mentioned(access.place) & assigned((dependences.loop,)) - sweeping


def _operators_applied(access: Access) -> set[str]:
    """Those between a place's old value and its new one, where they are plain to see."""
    if access.reduction:
        travels = access.place != access.reduction.targets[0]
        return set() if travels else {access.reduction.operator.name}
    return _operators_above(access.place, access.statement.value) if isinstance(access.statement, Assign) else set()


def _operators_above(place: Place, value: Expr) -> set[str]:
    match value:
        case Cast(operand=operand):
            return _operators_above(place, operand)
        case Binary(op=op, left=left, right=right) if value.type == left.type:
            sides = [side for side in (left, right) if place in walk(side)]
            if len(sides) == 1:
                return {op.value} | _operators_above(place, sides[0])
    return set()


def _large_sizes(conflict: Conflict, dependences: Dependences) -> isl.Set:
    """The values of the parameters for which both accesses happen, in loops that are as long as they can be."""
    found = []
    for access in (conflict.first, conflict.second):
        points, space = dependences.domain(access.path).points, dependences.iterations(access.path)
        for loop in dependences.loops_around(access.path):
            longer = points.intersect(space.where(compare(Op.GREATER_EQUAL, loop.extent, _LARGE)).points)
            points = points if longer.is_empty() else longer
        found.append(points.params())
    return found[0].intersect(found[1])
