"""The state of the walk through a region: what each variable is known to hold, and where the walk stands."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps
from typing import Any, TypeVar

from mdhcc.frontend.extraction.algebra import as_data, as_wrapping_data, atoms, leaves
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.invariants import Invariants, may_trap
from mdhcc.frontend.extraction.values import (
    Access,
    Address,
    Integer,
    Position,
    Reference,
    Value,
    accesses_in,
    expression_of,
)
from mdhcc.frontend.lowered import Advance, Loop, Member, Memory
from mdhcc.polyhedral.model.directives import Slot
from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, rewrite, walk
from mdhcc.polyhedral.model.scalars import INDEX, INT64, POINTER
from mdhcc.polyhedral.model.statements import Assign, Block

E = TypeVar("E", bound=Expr)
R = TypeVar("R")
MAX_NODES = 2000
"""In one known value. A chain of assignments can double it at each link."""


@dataclass(frozen=True)
class Reliance:
    """A load has been moved, on the bet that nothing stores to its element meanwhile."""

    load: Access
    nest: tuple[Loop, ...]
    """The loops in which the source has it."""
    during: Loop | None = None
    """The loop before which it now stands. None for the whole region."""


@dataclass
class Ledger:
    """What a walk collects."""

    names: Names
    invariants: Invariants
    unsteady: frozenset[Memory]
    """The loads on which an earlier walk lost its bet."""
    outputs: frozenset[Var]
    row_lengths: Mapping[Loop, tuple[Poly, ...]]
    """For the loops that an earlier walk found to run through several rows of an array."""
    fixed: set[Var] = field(default_factory=set)
    """Counters and snapshots: they keep their values while anything known mentions them."""
    reliances: list[Reliance] = field(default_factory=list)
    calls: list[tuple[Loop, ...]] = field(default_factory=list)
    """The loops around each call of an unseen function."""
    slots: list[Slot] = field(default_factory=list)
    loop_names: list[str] = field(default_factory=list)
    breaks: list[tuple[Loop, dict[Var, Value]]] = field(default_factory=list)
    """The loop that each `Break` leaves, and what is known there."""
    snapshots: dict[Var, tuple[Integer, Domain]] = field(default_factory=dict)
    """The values that some were taken of, and where."""
    answers: dict[Hashable, Any] = field(default_factory=dict)
    """For `remembered`."""

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes back what has been collected since."""
        mark = self.invariants.mark()
        lengths: list[tuple[list[Any], int]] = [(self.reliances, len(self.reliances))]
        lengths += [(self.slots, len(self.slots)), (self.loop_names, len(self.loop_names))]

        def rewind() -> None:
            self.invariants.rewind(mark)
            self.answers.clear()
            for items, length in lengths:
                del items[length:]

        return rewind

    def counter(self, spelling: str) -> Var:
        """The second loop over `i` is called `i2`."""
        spellings = (f"{spelling}{number if number > 1 else ''}" for number in itertools.count(1))
        self.loop_names.append(next(name for name in spellings if name not in self.loop_names))
        counter = self.names.variable(self.loop_names[-1], INDEX)
        self.fixed.add(counter)
        return counter


@dataclass(frozen=True)
class Scope:
    ledger: Ledger
    known: dict[Var, Value]
    """The variables themselves still hold these values: their assignments go only once nothing reads them."""
    position: Position
    guessing: bool = False
    """A rehearsal of a loop's body, to see how its variables change. It adds nothing to the guard."""
    hopeful: bool = False
    """Any assumption may be made: whoever uses the value decides whether the guard can test it."""
    copies: int = 1
    """How often the statements here are repeated, once for each phase of the loops that rotate buffers."""

    @property
    def domain(self) -> Domain:
        return self.position.domain

    @property
    def invariants(self) -> Invariants:
        return self.ledger.invariants

    def at(self, **changes: Any) -> Scope:
        """A scope with its own copy of what is known, at a changed position."""
        return replace(self, known=dict(self.known), position=replace(self.position, **changes))

    def is_static(self, value: Expr) -> bool:
        """Whether an index, or a condition on indices, depends only on counters and parameters."""
        return all(leaf.type == INDEX if isinstance(leaf, Var) else self.is_invariant(leaf) for leaf in leaves(value))

    def is_invariant(self, value: Expr) -> bool:
        return self.invariants.is_invariant(value)

    def is_stable(self, value: Expr) -> bool:
        """Whether it may be evaluated at any later point of this iteration instead."""
        return value.variables - self.invariants.parameters <= self.ledger.fixed and not may_trap(value)

    def can_keep(self, value: Value) -> bool:
        """Whether it is worth knowing, and stays true."""
        if isinstance(value, Address) and self.is_row(value.base):
            value = value.offset
        whole = expression_of(value)
        return next(itertools.islice(walk(whole), MAX_NODES, None), None) is None and self.is_stable(whole)

    def stabilised(self, value: Poly, spelling: str) -> tuple[Poly, Block]:
        """An index in terms of snapshots of the data that it reads, and the statements that take them."""
        copies: dict[Expr, Var] = {}
        taken = []
        for atom in atoms(value):
            if not self.is_stable(atom):
                data = atom.operand if isinstance(atom, Cast) else convert(index(atom), INT64)
                copies[atom], statement = self.snapshot(data, spelling)
                taken.append(statement)
        return value.map_children(lambda atom: copies.get(atom, atom)), tuple(taken)

    def is_row(self, base: Expr) -> bool:
        """Whether it loads a pointer from a table, at a place that the counters give."""
        if not isinstance(base, Reference) or base.access.source in self.ledger.unsteady:
            return False
        return self.is_invariant(base.access.address.base) and self.is_static(base.access.address.offset)

    def hoisted(self, value: Expr, spelling: str = "invariant") -> Expr:
        """A parameter with the same value, if there can be one."""
        if isinstance(value, Var | Const) or not value.variables <= self.invariants.parameters:
            return value
        return self._parameter(value, spelling)

    def loaded(self, load: Reference) -> Expr:
        """Likewise for a load, on the bet that the region leaves its element alone."""
        place = load.access.address
        if load.access.source in self.ledger.unsteady or not self.is_invariant(place.pointer):
            return load
        value = self._parameter(load, f"{place.name}[{place.steps[-1][1]}]" if place.steps else place.name)
        if value is not load:
            self.rely_on(load)
        return value

    def _parameter(self, value: Expr, spelling: str) -> Expr:
        variable = self.invariants.variable(value, spelling)
        return variable if self.guessing or self.invariants.define(variable, value, self.domain) else value

    def rely_on(self, value: Expr, during: Loop | None = None) -> None:
        if not self.guessing:
            self.ledger.reliances += [Reliance(load, self.position.nest, during) for load in accesses_in(value)]

    def assume(self, value: Integer) -> bool:
        return self.guessing or self.invariants.assume(value.assumptions, self.domain)

    def snapshot(self, value: Expr, spelling: str) -> tuple[Var, Assign]:
        copy = self.ledger.names.variable(spelling, value.type)
        self.ledger.fixed.add(copy)
        return copy, Assign(copy, value)

    def forget(self, variable: Var, value: Value | None = None) -> Block:
        """All that is known from here on is that the variable holds what it holds now, within that value's bounds."""
        self.known.pop(variable, None)
        if not variable.type.is_integer and variable.type != POINTER:
            return ()
        copy, statement = self.snapshot(variable, str(variable))
        self.known[variable] = value_of(copy)
        if isinstance(value, Integer) and value.exact:
            self.ledger.snapshots[copy] = value, self.domain
        return (statement,)

    def forget_all(self, variables: Iterable[Var]) -> Block:
        return tuple(s for variable in variables if variable in self.known for s in self.forget(variable))

    def learn(self, variable: Var, value: Value) -> Block:
        """Note a value, and see to it that the variable has it."""
        self.known[variable] = value
        return (Assign(variable, as_expression(value, variable)),)

    def data(self, value: Expr) -> Expr:
        """An expression in the model's terms, with the variables that hold invariants or plain indices replaced."""

        def rule(node: Any) -> Any:
            match node:
                case Var() if node in self.known and self._is_plain(self.known[node]):
                    return as_expression(self.known[node], node)
                case Advance(pointer=pointer, count=count, stride=stride):
                    return Binary(POINTER, Op.ADD, pointer, index(count) * stride)
                case Member(pointer=pointer, offset=offset):
                    return Binary(POINTER, Op.ADD, pointer, index(offset))
                case Cast(operand=Poly() as operand):
                    return convert(operand, node.type)
            return node

        return rewrite(value, rule)

    def _is_plain(self, value: Value) -> bool:
        if isinstance(value, Integer) and value.assumptions:
            return False
        if self.is_invariant(expression_of(value)):
            return True
        if not isinstance(value, Integer) or not value.exact:
            return False
        varying = [atom for atom in atoms(value.value) if not self.is_invariant(atom)]
        return all(isinstance(atom, Var) and value.value.slope(atom) is not None for atom in varying)


def remembered(function: Callable[[E, Scope], R]) -> Callable[[E, Scope], R]:
    """A stencil spells the same subscripts over and over. Each load is an access of its own, though."""

    @wraps(function)
    def remembering(value: E, scope: Scope) -> R:
        if _loads(value):
            return function(value, scope)
        known = frozenset((variable, scope.known.get(variable)) for variable in value.variables)
        key = function, value, known, scope.domain, scope.guessing, scope.hopeful
        answers = scope.ledger.answers
        found: R = answers.get(key) or answers.setdefault(key, function(value, scope))
        return found

    return remembering


@lru_cache(maxsize=1 << 12)
def _loads(value: Node) -> bool:
    return isinstance(value, Memory | Reference) or any(map(_loads, value.children))


def value_of(variable: Var) -> Value:
    """That of a variable which stays as it is."""
    if variable.type == POINTER:
        return Address(variable, str(variable))
    return integer_of(variable) if variable.type.is_integer else variable


def integer_of(data: Expr) -> Integer:
    return Integer(index(data), exact=data.type.limits[1].bit_length() < 8 * INDEX.size)


def as_expression(value: Value, variable: Var) -> Expr:
    if isinstance(value, Integer):
        return (as_data if value.exact else as_wrapping_data)(value.value, variable.type)
    return expression_of(value)


class Outside:
    """What exists before a loop or a branch, as opposed to the counters and snapshots made in it."""

    def __init__(self, scope: Scope) -> None:
        self._fixed, self._before = scope.ledger.fixed, set(scope.ledger.fixed)

    def defines(self, value: Expr, *also: Var) -> bool:
        return (value.variables & self._fixed).difference(also) <= self._before
