"""MLIR's loops have no `break`. So one sets a flag, under which the rest of its loop is skipped."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.model.dataflow import breaks_out, rewrite_statements
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Var, negation
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Break, Combine, For, If, Local, Repeat, Statement, guarded


def with_flags(block: Block, names: Names) -> Block:
    """The only `Break` that is left is in the last statement of a `Repeat`, which tests the flag."""

    def rule(loop: Statement) -> Statement | Block:
        if not (isinstance(loop, Repeat) or (isinstance(loop, For) and breaks_out(loop.body))):
            return loop
        flag = names.variable("goes on", TRUTH)
        body = _flagged(loop.body, flag)
        if isinstance(loop, For):
            return Assign(flag, TRUE), replace(loop, body=guarded(flag, body), combine=Combine.SERIAL)
        return Assign(flag, TRUE), Repeat((*body, If(negation(flag), (Break(),))))

    return rewrite_statements(block, rule)


def _flagged(block: Block, flag: Var) -> Block:
    for number, statement in enumerate(block):
        if not breaks_out((statement,)):
            continue
        match statement:
            case If():
                statement = replace(
                    statement, then=_flagged(statement.then, flag), otherwise=_flagged(statement.otherwise, flag)
                )
            case Local():
                statement = replace(statement, body=_flagged(statement.body, flag))
            case Break():
                return *block[:number], Assign(flag, FALSE)
        return *block[:number], statement, *guarded(flag, _flagged(block[number + 1 :], flag))
    return block
