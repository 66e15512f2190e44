"""What a block reads and writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from typing import Any

from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Node, Tree, find, map_nodes
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    Break,
    For,
    If,
    Invoke,
    Local,
    Place,
    Reduce,
    Repeat,
    Statement,
    Workspace,
)


def statements(block: Block) -> Iterator[Statement]:
    """Every statement at any depth, parents first."""
    pending = [*block[::-1]]
    while pending:
        yield (statement := pending.pop())
        pending += inner_statements(statement)[::-1]


def inner_statements(statement: Statement) -> Block:
    return tuple(child for child in statement.children if isinstance(child, Statement))


def rewrite_statements(block: Block, rule: Callable[[Any], Statement | Block]) -> Block:
    """Like `rewrite`, but it passes over expressions."""

    def visit(node: Node) -> Any:
        return rule(node.map_children(visit)) if isinstance(node, Statement) else node

    return map_nodes(block, visit)


def with_blocks(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    """With each of its own blocks changed. It does not look into a kernel or a `Workspace`."""
    if isinstance(statement, If):
        return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    return replace(statement, body=change(statement.body)) if isinstance(statement, For | Repeat | Local) else statement


def targets(statement: Statement) -> tuple[Place, ...]:
    """What the statement itself sets, apart from the statements inside it."""
    match statement:
        case Assign():
            return (statement.target,)
        case Reduce():
            return statement.targets
        case For():
            return (statement.counter,)
        case Local():
            return (statement.base,)
        case Invoke(result=Var() as result):
            return (result,)
    return ()


def operands(statement: Statement) -> list[Expr]:
    """What the statement itself evaluates. That includes the address of a store, but not its element."""
    expressions = [child for child in statement.children if isinstance(child, Expr)]
    if not isinstance(statement, Reduce):
        for target in targets(statement):
            expressions.remove(target)
            expressions += [child for child in target.children if isinstance(child, Expr)]
    return expressions


def assigned(block: Block) -> set[Var]:
    return {target for s in statements(block) for target in targets(s) if isinstance(target, Var)}


def stores(block: Block) -> list[Element]:
    return [target for s in statements(block) for target in targets(s) if isinstance(target, Element)]


def loads(block: Block) -> list[Element]:
    return [element for s in statements(block) for element in find(tuple(operands(s)), Element)]


def mentioned(tree: Tree) -> set[Var]:
    if isinstance(tree, Expr):
        return set(tree.variables)
    return set().union(*map(mentioned, tree if isinstance(tree, tuple) else tree.children))


def breaks_out(block: Block) -> bool:
    """Whether a `Break` in the block leaves the loop around it."""
    return any(
        isinstance(s, Break) or (not isinstance(s, For | Repeat) and breaks_out(inner_statements(s))) for s in block
    )


def live_before(block: Block, after: Set[Var] = frozenset(), at_break: Set[Var] = frozenset()) -> set[Var]:
    """The variables whose values on entry the block, or what follows it, may read."""
    live = set(after)
    for statement in reversed(block):
        inner = inner_statements(statement)
        match statement:
            case Break():
                live = set(at_break)
            case If():
                live = live_before(statement.then, live, at_break) | live_before(statement.otherwise, live, at_break)
            case Workspace():
                live = live_before(statement.body, live, at_break) | live_before(statement.fallback, live, at_break)
            case For():
                live |= live_before(inner) - {statement.counter}
            case Repeat():
                live = live_before(inner, at_break=live)
            case _:
                live = live_before(inner, live, at_break).difference(targets(statement))
        live.update(*(operand.variables for operand in operands(statement)))
    return live
