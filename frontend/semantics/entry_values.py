"""The number that a variable holds whenever a region begins, as after `int t = 0;`."""

from __future__ import annotations

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.syntax.trees import Annotated, Foreign, Node, descendants, operands, written

_WAYS_IN = (c_ast.Label, c_ast.Case, c_ast.Default, Foreign, Annotated)
"""A jump may pass over the statements before these, and a pragma may change what they do."""


def entry_value(symbol: Symbol, site: Site, bindings: Bindings) -> int | None:
    """For a variable that only its name reaches. It looks back through straight code for a single digit."""

    def is_symbol(node: Node | None) -> bool:
        return node is not None and bindings.local.get(node) is symbol

    if any(pragma.value.startswith(("omp", "acc")) for pragma in site.node.pragmas):
        return None
    for statement in _preceding(site):
        match statement:
            case c_ast.Decl() if is_symbol(statement):
                return _digit(statement.init)
            case c_ast.Assignment(op="=") if is_symbol(statement.lvalue):
                return _digit(statement.rvalue)
        for node in descendants(statement):
            if isinstance(node, _WAYS_IN) or any(map(is_symbol, descendants(written(node)))):
                return None
    return None


def _preceding(site: Site) -> list[Node]:
    """What runs just before the region, the latest first."""
    found: list[Node] = []
    inner: Node = site.node
    for outer in reversed(site.ancestors):
        if isinstance(outer, c_ast.If) and inner is not outer.cond:
            found.append(outer.cond)
        elif type(outer) is c_ast.Compound:
            items = operands(outer)
            found += reversed(items[: items.index(inner)])
        else:
            break
        inner = outer
    return found


def _digit(node: Node | None) -> int | None:
    """Every integer type but `_Bool` holds one, in any base."""
    return int(node.value) if isinstance(node, c_ast.Constant) and node.value in set("0123456789") else None
