"""Puts the values of variables into their uses, so that each store's whole computation can be seen at once.

Loads, and whatever else may change or trap, get variables of their own, which are assigned once. So an expression made
of those may stand anywhere below. The result shares its parts: a walk that does not remember them may take for ever.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field, replace

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.narrow.bounds import Ranges
from mdhcc.backends.lowering.narrow.lookups import with_index_as_data
from mdhcc.backends.lowering.narrow.spellings import canonical
from mdhcc.polyhedral.analysis.effects import Effects, is_pure
from mdhcc.polyhedral.lockstep import Shortcut, fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Const, Expr, Select, Var, division_may_trap, select
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement
from mdhcc.polyhedral.operands import evaluated_children


@dataclass
class Inliner:
    context: Context
    changing: Set[Var]
    """The variables that the whole block assigns."""
    varying: Set[Var]
    ranges: Ranges = field(default_factory=Ranges)
    _values: dict[Expr, Expr] = field(default_factory=dict)
    """What variables and elements are known to hold."""
    _settled: dict[Expr, bool] = field(default_factory=dict)
    _written: list[Statement] = field(default_factory=list)

    def block(self, block: Block) -> Block:
        outer, self._written = self._written, []
        for statement in block:
            self._statement(statement)
        result, self._written = tuple(self._written), outer
        return result

    def is_settled(self, value: Expr) -> bool:
        """Whether it may be evaluated anywhere below, with the same result."""
        if value not in self._settled:
            changes = isinstance(value, Element) or value in self.changing or division_may_trap(value)
            self._settled[value] = not changes and all(
                self.is_settled(c) for c in value.children if isinstance(c, Expr)
            )
        return self._settled[value]

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Assign(target=target) if fits_in_lanes(target.type):
                value = self._inlined(statement.value)
                self._assign(target, self._named(value, str(target)) if isinstance(target, Var) else value)
                return
            case Reduce():
                statement = replace(statement, operands=tuple(map(self._inlined, statement.operands)))
            case If():
                condition = statement.condition
                if not isinstance(statement, Shortcut):
                    condition = self._inlined(condition)
                    if self._became_selections(statement, condition):
                        return
                then, otherwise = self._aside(statement.then), self._aside(statement.otherwise)
                self._forget((statement,))
                self._written.append(replace(statement, condition=condition, then=then, otherwise=otherwise))
                return
            case For():
                self._forget((statement,))
                self._written.append(replace(statement, body=self._aside(statement.body)))
                return
        self._forget(
            (Reduce(statement.targets, (), statement.operator) if isinstance(statement, Reduce) else statement,)
        )
        self._written.append(statement)

    def _assign(self, target: Var | Element, value: Expr) -> None:
        self._forget((Assign(target, Const(target.type, 0)),))
        self._written.append(Assign(target, value))
        if self.is_settled(value) and not (isinstance(target, Element) and _is_indirect(target)):
            self._values[target] = value

    def _aside(self, block: Block) -> Block:
        before = dict(self._values)
        result = self.block(block)
        self._values = before
        return result

    def _forget(self, block: Block) -> None:
        effects = Effects.of(block, self.context.twins)
        self._values = {place: value for place, value in self._values.items() if not effects.reach(place)}

    def _became_selections(self, branch: If, condition: Expr) -> bool:
        """Where all that its sides do is to compute."""
        variables = sorted(assigned((branch,)), key=lambda variable: variable.name)
        if not is_pure((branch,)) or not all(fits_in_lanes(variable.type) for variable in variables):
            return False
        for variable in variables:
            if not all(variable in _surely_assigned(side) for side in (branch.then, branch.otherwise)):
                self._inlined(variable)
        before, outcomes = self._values, []
        for side in (branch.then, branch.otherwise):
            self._values = dict(before)
            is_free = assigned(self.block(side)) <= set(variables)
            outcomes.append(self._values)
            self._values = before
            if not is_free:
                return False
        condition = self._named(condition, "condition")
        for variable in variables:
            self._assign(variable, canonical(select(condition, *(each[variable] for each in outcomes)), self.ranges))
        return True

    def _inlined(self, value: Expr, certain: bool = True) -> Expr:
        """A load that is not `certain` to happen stays where it is."""
        if value in self._values:
            return self._values[value]
        if not fits_in_lanes(value.type) or isinstance(value, Const):
            return value
        if isinstance(value, Element | Var):
            if (isinstance(value, Var) and value not in self.changing) or (isinstance(value, Element) and not certain):
                return value
            source = with_index_as_data(value, self.varying, self._index) if isinstance(value, Element) else value
            self._values[value] = self._named(source, str(value.array if isinstance(value, Element) else value))
            return self._values[value]
        sure = evaluated_children(value)
        result = value.map_children(lambda child: self._inlined(child, certain and child in sure))
        if isinstance(result, Select):
            result = select(result.condition, result.then, result.otherwise)
        return canonical(result, self.ranges)

    def _index(self, value: Expr) -> Expr:
        return self._variable(self._inlined(value), "index")

    def _named(self, value: Expr, hint: str) -> Expr:
        return value if self.is_settled(value) else convert(self._variable(value, hint), value.type)

    def _variable(self, value: Expr, hint: str) -> Var:
        is_narrower = value.type.is_integer and self.ranges(value).narrowest().size < value.type.size
        variable = self.context.names.variable(hint, self.ranges(value).narrowest() if is_narrower else value.type)
        if value.type.is_integer:
            self.ranges.assume(variable, self.ranges(value))
        self._written.append(Assign(variable, convert(value, variable.type)))
        return variable


def _is_indirect(element: Element) -> bool:
    """A store to it may change its own address."""
    return len(find(element, Element)) > 1


def _surely_assigned(block: Block) -> set[Var]:
    found: set[Var] = set()
    for statement in block:
        if isinstance(statement, If):
            found |= _surely_assigned(statement.then) & _surely_assigned(statement.otherwise)
        else:
            found |= assigned((statement,))
    return found
