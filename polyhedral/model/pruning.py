"""Removes the assignments that nothing needs, and the loops and conditions that are then empty."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace

from mdhcc.polyhedral.model.expressions import Expr, Var, negation
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Invoke, Local, Reduce, Repeat, Statement

Live = frozenset[Var]


def prune(block: Block, after: Set[Var]) -> tuple[Block, Live]:
    """Also gives the variables that are read before they are assigned."""
    return _Pruning().block(block, frozenset(after), frozenset())


def _reads(parts: Iterable[object]) -> Live:
    return frozenset().union(*(part.variables for part in parts if isinstance(part, Expr)))


class _Pruning:
    def __init__(self) -> None:
        self._tops: dict[int, Live] = {}
        """What was live at the top of each loop when it was last visited: the set only grows."""

    def block(self, block: Block, live: Live, at_break: Live) -> tuple[Block, Live]:
        kept = []
        for statement in reversed(block):
            result, live = self._statement(statement, live, at_break)
            kept += [result] if result else []
        return tuple(reversed(kept)), live

    def _statement(self, statement: Statement, live: Live, at_break: Live) -> tuple[Statement | None, Live]:
        match statement:
            case Assign(target=Var() as target, value=value):
                needed = target in live and target != value
                return (statement, live - {target} | value.variables) if needed else (None, live)
            case Reduce(targets=targets) if all(isinstance(target, Var) and target not in live for target in targets):
                return None, live
            case Break():
                return statement, at_break
            case If():
                return self._branches(statement, live, at_break)
            case For() | Repeat():
                return self._loop(statement, live)
            case Local():
                body, live = self.block(statement.body, live, at_break)
                return replace(statement, body=body) if body else None, (live | _reads(statement.children)) - {
                    statement.base
                }
            case Invoke():
                return statement, live - {statement.result} | _reads((statement.function, *statement.arguments))
        return statement, live | _reads(statement.children)

    def _branches(self, statement: If, live: Live, at_break: Live) -> tuple[If | None, Live]:
        then, first = self.block(statement.then, live, at_break)
        otherwise, second = self.block(statement.otherwise, live, at_break)
        if not then and not otherwise:
            return None, live
        if then or type(statement) is not If:  # the sides of another kind may not change places
            statement = replace(statement, then=then, otherwise=otherwise)
        else:
            statement = replace(statement, condition=negation(statement.condition), then=otherwise, otherwise=())
        return statement, first | second | statement.condition.variables

    def _loop(self, loop: For | Repeat, after: Live) -> tuple[For | Repeat | None, Live]:
        top = self._tops.get(id(loop), frozenset()) | (after if isinstance(loop, For) else frozenset())
        while True:
            body, live = self.block(loop.body, top, after)
            live -= {loop.counter} if isinstance(loop, For) else set()
            if live <= top:
                break
            top |= live
        self._tops[id(loop)] = top
        if isinstance(loop, Repeat):
            return replace(loop, body=body), top
        return (replace(loop, body=body), top | _reads((loop.start, loop.stop))) if body else (None, after)
