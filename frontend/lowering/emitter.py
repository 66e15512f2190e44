"""Collects lowered statements, and keeps values safe from the side effects that are hoisted above their use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar, cast

from mdhcc.frontend.lowered import Advance, Combination, Entry, Member, Memory
from mdhcc.frontend.lowering.operands import Operand, Reference, Split, map_expressions
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import CType, leaves, scalar_of
from mdhcc.frontend.syntax.trees import Node as Syntax
from mdhcc.frontend.syntax.trees import location
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, find, walk
from mdhcc.polyhedral.model.statements import Assign, Block, If, Invoke, Local, Place, Statement

Result = TypeVar("Result", bound=Operand)


class Emitter:
    def __init__(self, node: Syntax) -> None:
        self.names = Names("c")
        self.node = node
        """What is being lowered."""
        self._statements: list[Statement] = []

    @property
    def origin(self) -> Location:
        return location(self.node)

    def emit(self, statement: Statement) -> None:
        self._statements.append(replace(statement, origin=self.origin))

    def extend(self, statements: Sequence[Statement]) -> None:
        self._statements += statements

    def assign(self, target: Expr, value: Expr) -> None:
        """In the lowered form, a target is a variable or `Memory`."""
        self.emit(Assign(cast(Place, target), value))

    def branch(self, condition: Expr, then: Sequence[Statement], otherwise: Sequence[Statement] = ()) -> None:
        if isinstance(condition, Const):
            self.extend(then if condition.value else otherwise)
        elif then or otherwise:
            self.emit(If(condition, tuple(then), tuple(otherwise)))

    @contextmanager
    def aside(self, is_scope: bool = True) -> Iterator[list[Statement]]:
        """Collect statements in a list of their own. In a scope, a `Local` gets those after it as its body."""
        outer, collected = self._statements, list[Statement]()
        self._statements = collected
        try:
            yield collected
        finally:
            self._statements = outer
        for at, statement in reversed(list(enumerate(collected))) if is_scope else ():
            if isinstance(statement, Local) and not statement.body:
                rest = tuple(collected[at + 1 :])
                collected[at:] = [replace(statement, body=rest)] if rest else []

    @contextmanager
    def scope(self) -> Iterator[None]:
        with self.aside() as statements:
            yield
        self.extend(statements)

    def fresh(self, ctype: CType, hint: str, owner: Symbol | None = None) -> Split:
        variables = (self.names.variable(hint + leaf.name, scalar_of(leaf.type)) for leaf in leaves(ctype))
        return Split(ctype, tuple(variables), owner)

    def copied(self, expr: Expr) -> Var:
        copy = self.names.variable(str(expr) if isinstance(expr, Var) else "value", expr.type)
        self.assign(copy, expr)
        return copy

    def shared(self, expr: Expr) -> Expr:
        """The same value, in a form that is cheap to mention several times."""
        return expr if isinstance(expr, Var | Const | Reference) else self.copied(expr)

    def kept(self, expr: Expr, will_change: Callable[[Node], bool], copies: dict[Expr, Expr] | None = None) -> Expr:
        """The value that `expr` has now. An address keeps its subscripts. Calls with the same `copies` share them."""
        copies = {} if copies is None else copies
        if not any(map(will_change, walk(expr))):
            return expr
        if isinstance(expr, Advance | Member | Entry):
            return expr.map_children(lambda child: self.kept(child, will_change, copies))
        if expr not in copies:
            copies[expr] = self.copied(expr)
        return copies[expr]

    def in_order(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        """Evaluate operands one after the other. Each result holds once the side effects of all have run."""
        blocks, results = [], []
        for step in steps:
            with self.aside() as block:
                results.append(step())
            blocks.append(block)
        for position, block in enumerate(blocks):
            self.extend(block)
            if later := tuple(statement for other in blocks[position + 1 :] for statement in other):
                results[position] = self._kept_across(results[position], later)
        return results

    def _kept_across(self, operand: Result, later: Block) -> Result:
        changes = _changed_by(later)
        return cast(Result, map_expressions(operand, lambda expr: self.kept(expr, changes)))


def assigned_in(block: Block) -> set[Expr]:
    """The variables and the `Memory` that the statements assign."""
    combined = {target for combination in find(block, Combination) for target in combination.targets}
    return combined | {assignment.target for assignment in find(block, Assign)}


def _changed_by(block: Block) -> Callable[[Node], bool]:
    targets = assigned_in(block)
    stores = bool(find(block, Invoke)) or any(isinstance(target, Memory) for target in targets)
    return lambda node: stores if isinstance(node, Memory) else isinstance(node, Var) and node in targets
