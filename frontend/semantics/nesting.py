"""How control enters and leaves an annotated statement."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Site
from mdhcc.frontend.syntax.trees import LOOPS, Annotated, Foreign, Node, descendants, leaves_loop, operands

CASE_LABELS = (c_ast.Case, c_ast.Default)


def jumps_in(site: Site) -> Iterator[Node]:
    """The `case` labels and the `goto`s by which the statement can be entered, other than at its start."""
    yield from outer_cases(site.node)
    labels = _labels(site.node)
    for node in descendants(site.function.body):
        if isinstance(node, c_ast.Goto) and node.name in labels and not site.holds(node.coord.offset):
            yield node


def indirect_jumps(site: Site) -> Iterator[Node]:
    """The function's `&&label` and `asm goto`, which may lead anywhere."""
    labels = _labels(site.function.body)
    for node in descendants(site.function.body):
        if isinstance(node, Foreign) and labels & {node.coord.value, *(name.name for name in node.names)}:
            yield node


def may_reach_end(site: Site) -> bool:
    """A `continue` counts as the statement's end."""
    last = site.node.statement
    while isinstance(last, c_ast.Compound) and last.block_items:
        last = last.block_items[-1]
    return not isinstance(last, c_ast.Return | c_ast.Goto | c_ast.Break) or leaves_loop(site.node, (c_ast.Continue,))


def ends_iteration(site: Site) -> bool:
    """Whether nothing follows the statement in the body of the nearest loop."""
    for parent, child in _outwards(site):
        if isinstance(parent, LOOPS):
            return True
        is_last = type(parent) is c_ast.Compound and child is parent.block_items[-1]
        if not (is_last or isinstance(parent, c_ast.If | c_ast.Label | Annotated)):
            break
    return False


def ends_open_if(site: Site) -> bool:
    """Whether an `else` after the statement would belong to an `if` before it."""
    for parent, _ in _outwards(site):
        if isinstance(parent, c_ast.If) and parent.iffalse is None:
            return True
        if isinstance(parent, c_ast.Compound | c_ast.DoWhile):
            break
    return False


def _outwards(site: Site) -> list[tuple[Node, Node]]:
    return list(pairwise((*site.ancestors, site.node)))[::-1]


def _labels(root: Node) -> set[str]:
    return {node.name for node in descendants(root) if isinstance(node, c_ast.Label)}


def outer_cases(node: Node) -> Iterator[Node]:
    """The labels in a statement that belong to a `switch` around it."""
    if isinstance(node, CASE_LABELS):
        yield node
    elif not isinstance(node, c_ast.Switch):
        for part in operands(node):
            yield from outer_cases(part)
