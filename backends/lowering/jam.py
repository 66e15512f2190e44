"""Unroll and jam: copies of a block for several values of a counter, which share its loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.backends.ir import MaskedStore
from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.lockstep import Shortcut, Whole, diverges, varying_variables
from mdhcc.polyhedral.model.dataflow import (
    assigned,
    inner_statements,
    live_before,
    operands,
    rewrite_statements,
    statements,
    stores,
)
from mdhcc.polyhedral.model.expressions import Expr, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.memory import Element, Twins, may_meet
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Invoke, Reduce, Statement

Copy = Mapping[Var, Expr]


def jam(
    block: Block, counter: Var, positions: Sequence[Poly], context: Context, independent: bool, own: Sequence[Copy] = ()
) -> Block:
    """Each copy has its own variables, but for those that flow into the block, unless `own` renames them.

    `independent` copies touch nothing that another one writes, except to reduce.
    """
    copies = [{counter: position, **(own[number] if own else {})} for number, position in enumerate(positions)]
    return jam_copies(block, copies, context.names, independent)


def jam_copies(block: Block, copies: Sequence[Copy], names: Names, independent: bool) -> Block:
    """Like `jam`, for copies that differ in any variables."""
    if len(copies) == 1:
        return substitute(block, copies[0])
    varying = varying_variables(block, copies[0])
    private = sorted((varying & assigned(block)) - live_before(block), key=lambda variable: variable.name)
    if len(block) == 1 and isinstance(block[0], Whole):
        private = []
    renamed = [{**{v: names.variable(str(v), v.type) for v in private}, **copy} for copy in copies]
    return _Jam(renamed, varying, names, independent).block(block)


@dataclass(frozen=True)
class _Jam:
    copies: Sequence[Copy]
    varying: set[Var]
    names: Names
    independent: bool

    def block(self, block: Block) -> Block:
        return tuple(jammed for statement in block for jammed in self._statement(statement))

    def _statement(self, statement: Statement) -> Block:
        if isinstance(statement, Shortcut):
            condition = all_of(*(substitute(statement.condition, copy) for copy in self.copies))
            return (Shortcut(condition, self.block(statement.then), self.block(statement.otherwise)),)
        if not diverges(statement, self.varying):
            return (statement.map_children(lambda c: self._statement(c) if isinstance(c, Statement) else c),)
        copies = tuple(substitute(statement, copy) for copy in self.copies)
        return self._loads_first(copies) if self.independent and _is_store(statement) else copies

    def _loads_first(self, copies: Block) -> Block:
        """The copies can then share loads, and two that overlap store the same values."""
        values: list[Statement] = []
        writes: list[Statement] = []
        for store in copies:
            assert isinstance(store, Assign | MaskedStore)
            if not isinstance(store.value, Var):
                value = self.names.variable("value", store.value.type)
                values.append(Assign(value, store.value))
                store = replace(store, value=value)
            writes.append(store)
        return (*values, *writes)


def _is_store(statement: Statement) -> bool:
    return isinstance(statement, MaskedStore) or (
        isinstance(statement, Assign) and isinstance(statement.target, Element)
    )


def storing_if(condition: Expr, block: Block) -> Block:
    return rewrite_statements(block, lambda each: If(condition, (each,)) if _is_store(each) else each)


def reads_back(block: Block, twins: Twins) -> bool:
    """Whether a copy that skips its stores would go on with stale data, which may be no valid divisor or subscript.

    A store's own operands are skipped with it, and a reduction only passes its old value on.
    """
    written = list[Element]()
    for statement in block:
        written += stores(inner_statements(statement))
        evaluated = (
            each.operands if isinstance(each, Reduce) else tuple(operands(each))
            for each in statements((statement,))
            if not _is_store(each)
        )
        read = find(tuple(value for values in evaluated for value in values), Element)
        if any(may_meet(a, b, twins) for a in read for b in written):
            return True
        written += stores((statement,))
    return False


def may_repeat(block: Block, counter: Var) -> bool:
    """Whether independent copies may overlap: each store must follow all copies' loads, and nothing may accumulate."""
    varying = varying_variables(block, [counter])

    def harmless(statement: Statement) -> bool:
        if _is_store(statement):
            return True
        if not diverges(statement, varying):
            return all(map(harmless, inner_statements(statement)))
        if isinstance(statement, Assign | Reduce | Whole | If | For):
            return not stores((statement,)) and not find(statement, MaskedStore)
        return False

    carried = assigned(block) & live_before(block)
    return not carried and all(map(harmless, block)) and not any(isinstance(s, Invoke) for s in statements(block))
