"""Gives each integer that the body uses as an index a variable of type `INDEX`, which the guard defines."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace
from typing import Any

from mdhcc.polyhedral.model.expressions import Cast, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import T, rewrite_once
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, For


class Parameters:
    def __init__(self, invariants: Set[Var], names: Names) -> None:
        self._invariants, self._names = invariants, names
        self._indices: dict[Cast, Var] = {}

    @property
    def definitions(self) -> Block:
        return tuple(Assign(variable, index(value)) for value, variable in self._indices.items())

    def inserted(self, tree: T) -> T:
        return rewrite_once(tree, self._rule)

    def _rule(self, node: Any) -> Any:
        if isinstance(node, For) and node.as_written:
            return replace(node, as_written=self.inserted(node.as_written))
        if isinstance(node, Cast) and node.type == INDEX and node.operand in self._invariants:
            if node not in self._indices:
                self._indices[node] = self._names.variable(str(node.operand), INDEX)
            return self._indices[node]
        return node
