"""C expressions that stand in a clause, and mean what they would just before the region."""

from __future__ import annotations

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.syntax.parser import Parser
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.trees import Node, descendants, location, written
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError


def clause_expression(phrase: Phrase, site: Site, bindings: Bindings, hint: str) -> Node:
    """With its names bound. The hint is for what does not parse."""

    def is_typedef(name: str) -> bool:
        symbol = bindings.named(name, site)
        return symbol is not None and isinstance(symbol.declaration, c_ast.Typedef)

    if not phrase.tokens:
        raise phrase.error("an expression is missing here", hint)
    try:
        root = Parser(phrase.tokens, is_typedef).expression()
    except UnmodelledError:
        raise phrase.error(f"'{phrase.text}' is not an expression", hint) from None
    for node in descendants(root):
        if written(node):
            raise phrase.error(f"'{phrase.text}' has a side effect", "compute it before the directive")
        if isinstance(node, c_ast.ID | c_ast.IdentifierType):
            _bind(node, site, bindings)
    return root


def _bind(node: Node, site: Site, bindings: Bindings) -> None:
    name = node.name if isinstance(node, c_ast.ID) else node.names[0]
    if symbol := bindings.named(name, site):
        bindings.local[node] = symbol
        symbol.mentions.append(node.coord.offset)
    elif isinstance(node, c_ast.ID) and not name.startswith("__builtin_"):
        raise SourceError(location(node), f"'{name}' is not declared", "declare it before the directive")
