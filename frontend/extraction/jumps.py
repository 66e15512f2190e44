"""Turns `Continue` and `Return` into conditions, which leaves `Break` as the only jump."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mdhcc.frontend.lowered import Continue, Inlined, Loop, Return
from mdhcc.polyhedral.model.dataflow import inner_statements, statements
from mdhcc.polyhedral.model.expressions import Const, Op, Var, all_of, binary
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Local, Statement

_NO, _YES = Const(INT32, 0), Const(INT32, 1)


def remove_jumps(block: Block, names: Names) -> Block:
    def without(jump: type[Statement], body: Block) -> Block:
        if not any(isinstance(statement, jump) for statement in statements(body)):
            return body
        flag = names.variable("left", INT32)
        return (Assign(flag, _NO), *_Removal(jump, flag).block(body))

    def rule(node: Any) -> Any:
        match node:
            case Inlined():
                return without(Return, node.body)
            case Loop():
                return replace(node, body=without(Continue, node.body))
            case If(then=(If(then=(Continue() | Return(),), otherwise=()) as inner,), otherwise=()):
                return replace(inner, condition=all_of(node.condition, inner.condition))
        return node

    return rewrite(block, rule)


def first_break(block: Block) -> Break | None:
    """A `Break` that leaves the loop around the block."""
    for statement in block:
        if isinstance(statement, Break):
            return statement
        if not isinstance(statement, Loop) and (found := first_break(inner_statements(statement))):
            return found
    return None


@dataclass(frozen=True)
class _Removal:
    """Every jump sets the flag, but only the shapes that plain nesting cannot express read it."""

    jump: type[Statement]
    flag: Var

    def block(self, block: Block) -> Block:
        position = next((n for n, statement in enumerate(block) if self._may_jump(statement)), None)
        if position is None:
            return block
        return block[:position] + self._followed(block[position], block[position + 1 :])

    def _followed(self, statement: Statement, rest: Block) -> Block:
        match statement:
            case If(then=then, otherwise=otherwise):
                if self._must_jump(then):
                    otherwise, rest = otherwise + rest, ()
                elif self._must_jump(otherwise):
                    then, rest = then + rest, ()
                changed: Block = (replace(statement, then=self.block(then), otherwise=self.block(otherwise)),)
            case Local():
                changed = (replace(statement, body=self.block(statement.body)),)
            case Loop():
                changed = (self._leaving(statement),)
            case _:
                return (Assign(self.flag, _YES),)
        return (*changed, If(binary(Op.EQUAL, self.flag, _NO), self.block(rest))) if rest else changed

    def _leaving(self, loop: Loop) -> Loop:
        """A jump out of loops breaks each in turn."""

        def inside(statement: Any) -> Any:
            if not isinstance(statement, Statement) or not self._may_jump(statement):
                return statement
            if isinstance(statement, self.jump):
                return Assign(self.flag, _YES), Break(origin=statement.origin)
            if isinstance(statement, Loop):
                leave = If(binary(Op.NOT_EQUAL, self.flag, _NO), (Break(origin=statement.origin),))
                return self._leaving(statement), leave
            return statement.map_children(inside)

        return loop.map_children(inside)

    def _may_jump(self, statement: Statement) -> bool:
        return any(isinstance(inner, self.jump) for inner in statements((statement,)))

    def _must_jump(self, block: Block) -> bool:
        return any(
            isinstance(s, self.jump) or (isinstance(s, If) and self._must_jump(s.then) and self._must_jump(s.otherwise))
            for s in block
        )
