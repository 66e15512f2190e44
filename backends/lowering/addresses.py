"""What a loop leaves unchanged of an address is computed before it.

The host compiler would do the same, but a register tile has dozens of long addresses, and that takes it seconds.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from mdhcc.backends.ir import Parallel
from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, statements
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var, division_may_trap
from mdhcc.polyhedral.model.indices import Monomial, Poly, polynomial
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import map_nodes
from mdhcc.polyhedral.model.statements import Assign, Block, For
from mdhcc.polyhedral.model.tables import RingSlot


def hoist_addresses(block: Block, context: Context) -> Block:
    hoisted: set[Var] = set()
    return rewrite_statements(block, lambda s: _Hoister(s, hoisted, context).block() if isinstance(s, For) else s)


class _Hoister:
    """For a loop whose inner loops are done."""

    def __init__(self, loop: For, hoisted: set[Var], context: Context) -> None:
        self._loop, self._hoisted, self._context = loop, hoisted, context
        self._changing = assigned((loop,)) | {s.part for s in statements(loop.body) if isinstance(s, Parallel)}
        self._names: dict[Poly, Var] = {}
        self._shortened: dict[Poly, Poly] = {}

    def block(self) -> Block:
        loop = replace(self._loop, body=map_nodes(self._loop.body, self._visit))
        self._hoisted.update(self._names.values())
        return (*(Assign(variable, value) for value, variable in self._names.items()), loop)

    def _visit(self, node: Any) -> Any:
        match node:
            case For() | Poly() | Var():
                return node
            case Element():
                return replace(node, offset=self._shorten(node.offset), subscripts=())
            case Assign(value=Poly() as value) if node.target in self._hoisted:
                return Assign(node.target, self._shorten(value))
        return node.map_children(self._visit)

    def _shorten(self, offset: Poly) -> Poly:
        """To one term for each product of changing atoms. Constants stay apart, so that neighbours share a name."""
        if offset not in self._shortened:
            factors: dict[Monomial, list[tuple[Monomial, int]]] = defaultdict(list)
            for monomial, coefficient in offset.terms:
                if monomial:
                    fixed = tuple(atom for atom in monomial if self._is_fixed(atom))
                    factors[tuple(atom for atom in monomial if atom not in fixed)].append((fixed, coefficient))
            terms = [(m + n, c) for m, factor in factors.items() for n, c in self._named(factor)]
            self._shortened[offset] = polynomial([*terms, ((), offset.constant)])
        return self._shortened[offset]

    def _named(self, terms: list[tuple[Monomial, int]]) -> list[tuple[Monomial, int]]:
        match terms:
            case [((), _)] | [((Var(),), _)]:
                return terms
        value = polynomial(terms)
        if value not in self._names:
            self._names[value] = self._context.counter("offset")
        return [((self._names[value],), 1)]

    def _is_fixed(self, value: Expr) -> bool:
        """Only what can neither fault nor trap."""
        match value:
            case Var():
                return value not in self._changing
            case RingSlot():
                return self._is_fixed(value.row) and self._changing.isdisjoint(value.variables)
            case Poly() | Binary(op=Op.MIN | Op.MAX | Op.FLOOR_DIVIDE) if not division_may_trap(value):
                return all(isinstance(child, Expr) and self._is_fixed(child) for child in value.children)
        return False
