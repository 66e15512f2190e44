"""The first part of the guard: invariants, each computed only where the loops would, and the assumptions made."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Set

from mdhcc.frontend.extraction.algebra import holds
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.values import Assumption, Reference
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Var, any_of, division_may_trap, negation
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Require, Statement, guarded

Mark = tuple[int, int, int]


def may_trap(value: Expr) -> bool:
    """Whether it loads, or divides integers by what may be 0 or -1."""
    nodes = (node for node in find(value, Expr) if node.type != INDEX)  # an index is divided only by a positive one
    return any(isinstance(node, Reference) or division_may_trap(node) for node in nodes)


def requirement(domain: Domain, condition: Expr, reason: str, claim: str) -> Block:
    """A test that fails only if the domain may be reached."""
    condition = any_of(condition, negation(domain.reach))
    return () if condition == TRUE else (Require(condition, reason, claim),)


class Invariants:
    def __init__(self, inputs: Iterable[Var], objects: Set[Expr], names: Names) -> None:
        """The inputs are those that the region never assigns."""
        self.parameters, self.objects = set(inputs), objects
        self._given, self._names = set(self.parameters), names
        self._variables: dict[Hashable, Var] = {}
        self._safe: dict[Expr, bool] = {}
        self._definitions: list[tuple[Var, Domain]] = []
        self._in_order: list[Statement] = []
        self._last: list[Statement] = []
        """Tests on parameters that are defined later than their first use."""

    @property
    def statements(self) -> Block:
        return tuple(dict.fromkeys(self._in_order + self._last))

    def mark(self) -> Mark:
        return len(self._definitions), len(self._in_order), len(self._last)

    def rewind(self, mark: Mark) -> None:
        del self._definitions[mark[0] :], self._in_order[mark[1] :], self._last[mark[2] :]

    def is_invariant(self, value: Expr) -> bool:
        if not value.variables <= self.parameters:
            return False
        if value not in self._safe:
            self._safe[value] = not may_trap(value)
        return self._safe[value]

    def copy_of(self, variable: Var) -> Var:
        """A parameter that keeps the value that an input has on entry."""
        copy = self.variable(variable, str(variable))
        self._given.add(copy)
        self._in_order.append(Assign(copy, variable))
        return copy

    def variable(self, value: Expr, spelling: str) -> Var:
        """The parameter for a value, defined or not."""
        key = (value.type, value.access.address.pointer) if isinstance(value, Reference) else value
        if key not in self._variables:
            self._variables[key] = self._names.variable(spelling, value.type)
            self.parameters.add(self._variables[key])
        return self._variables[key]

    def define(self, variable: Var, value: Expr, domain: Domain) -> bool:
        """Have the guard compute a value if the domain is reached, unless that is unsafe."""
        if self._is_settled(variable, domain):
            return True
        if not self._is_decidable(domain) or not self.are_settled(value, domain):
            return False
        if may_trap(value) and not domain.is_certain and not self._is_variable(value):
            return False
        if domain.reach != TRUE and all(variable != other for other, _ in self._definitions):
            self._in_order.append(Assign(variable, Const(variable.type, 0)))
        self._definitions.append((variable, domain))
        self._in_order += guarded(domain.reach, (Assign(variable, value),))
        return True

    def assume(self, assumptions: Iterable[Assumption], domain: Domain) -> bool:
        """Have the guard test them all. False, and nothing done, if one is beyond it or would always fail."""
        margins = {a: domain.least(a.margin) for a in assumptions if not domain.proves(a.margin)}
        if any(margin is None or domain.proves(-margin - 1) for margin in margins.values()):
            return False
        for assumption, margin in margins.items():
            assert margin is not None
            ready = self._is_decidable(domain) and self.are_settled(margin, domain)
            tests = requirement(domain, holds(margin), assumption.reason, assumption.claim)
            (self._in_order if ready else self._last).extend(tests)
        return True

    def are_settled(self, value: Expr, domain: Domain) -> bool:
        """Whether the guard, so far, has computed the value's parameters whenever the domain is reached."""
        return all(self._is_settled(variable, domain) for variable in value.variables & self.parameters)

    def _is_variable(self, value: Expr) -> bool:
        """Whether it loads a declared variable or a member of one, which is always there."""
        place = value.access.address if isinstance(value, Reference) else None
        return place is not None and place.base in self.objects and not place.steps

    def _is_settled(self, variable: Var, domain: Domain) -> bool:
        defined = (where for other, where in self._definitions if other == variable)
        return variable in self._given or any(map(domain.implies_reach, defined))

    def _is_decidable(self, domain: Domain) -> bool:
        return all(self.are_settled(condition, domain) for condition in domain.facts + domain.tests)
