"""Reads each directive of a unit, and checks it against the statement that it marks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.slots import BoundSlot, bind_slots, declared_in
from mdhcc.frontend.sparse.binding import BoundTensor, bind_tensors
from mdhcc.frontend.syntax.directives import Directive, is_directive, parse_directive
from mdhcc.frontend.syntax.tokens import Token, hash_lines
from mdhcc.frontend.syntax.trees import LOOPS, Annotated, Node, Range
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+((?:mdh|scop|endscop)(?![\w$]).*)", re.MULTILINE)


@dataclass(frozen=True)
class Mark:
    """A directive that is well formed, with what it marks."""

    pragma: Token
    directive: Directive
    site: Site
    slots: Mapping[Node, BoundSlot]
    tensors: tuple[BoundTensor, ...]


def directive_lines(text: str) -> Iterator[tuple[int, str]]:
    """The offset and the text, after `#pragma`, of each directive."""
    return ((match.start(1), match[1]) for match in hash_lines(_DIRECTIVE, text))


def read_mark(pragma: Token, bindings: Bindings) -> Mark | None:
    """None for the `endscop` of a range."""
    directive = parse_directive(pragma)
    site = _site(pragma, bindings)
    if site.node.closing and site.node.closing.offset == pragma.offset:
        return None
    _check_statement(pragma, directive, site.node)
    for name in directive.names:
        if not (bindings.named(name.value, site) or declared_in(name.value, site.node, site, bindings)):
            raise SourceError(name.location, f"'{name.value}' is not declared", "name an array that the region uses")
    slots, tensors = bind_slots(directive.slots, site, bindings), bind_tensors(directive.sparse, site, bindings)
    return Mark(pragma, directive, site, slots, tensors)


def check_range(site: Site, bindings: Bindings) -> None:
    """Refuse a `scop` range that braces around it would change."""
    statement = site.node.statement
    if not isinstance(statement, Range):
        return
    parent = next(node for node in reversed(site.ancestors) if not isinstance(node, c_ast.Label))
    has_construct = not all(map(is_directive, site.node.pragmas))
    is_body = not isinstance(parent, c_ast.Compound | c_ast.Case | c_ast.Default) or has_construct
    if is_body and len(statement.block_items) != 1:
        message = "only the first statement of this range belongs to the construct above it"
        raise UnmodelledError(site.node.pragmas[-1].location, message, "put braces around the range")
    declared = [bindings.local.get(item) for item in statement.block_items]
    for symbol in bindings.local.values():
        is_inside = site.holds(symbol.offset) or symbol in declared
        if is_inside and max(symbol.mentions, default=0) > site.node.end:
            message = f"'{symbol.name}' is declared in the range and used after 'endscop'"
            where = bindings.file.source.location(max(symbol.offset, site.start), symbol.name)
            raise UnmodelledError(where, message, "declare it before '#pragma scop'")


def _site(pragma: Token, bindings: Bindings) -> Site:
    item = bindings.file.item_at(pragma.offset)
    if item is None or not item.is_function or pragma.offset < item.outline[0][1]:
        raise SourceError(pragma.location, "this directive is outside any function", "put it just before a loop")
    bindings.function(item)
    for site in reversed(bindings.sites.values()):  # those of its own function are the latest
        if any(token and token.offset == pragma.offset for token in [*site.node.pragmas, site.node.closing]):
            return site
    raise SourceError(pragma.location, "no statement can stand where this directive is", "put it just before a loop")


def _check_statement(pragma: Token, directive: Directive, node: Annotated) -> None:
    word = pragma.location.token
    if word == "endscop":
        raise SourceError(pragma.location, "this 'endscop' closes no 'scop'", "put both in the same block")
    if word == "scop" and node.closing is None:
        raise SourceError(pragma.location, "this 'scop' has no 'endscop' in its block", "add '#pragma endscop'")
    if directive.data:
        if node.statement is None:
            raise SourceError(pragma.location, "no statement follows this directive", "put it before a '{ block }'")
        return
    if not isinstance(node.statement, (*LOOPS, c_ast.Compound)):
        hint = "put it just before a loop, or before a '{ block }' of loops"
        raise SourceError(pragma.location, "no loop or block follows this directive", hint)
    earlier = [token for token in node.pragmas if is_directive(token) and token.offset < pragma.offset]
    if any(not parse_directive(token).data for token in earlier):
        raise SourceError(pragma.location, "this statement has a directive already", "join the two into one")
