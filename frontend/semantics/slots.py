"""Ties a directive's slots to their loops, and the names in them to their declarations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.syntax.directives import OPERATORS, ReductionText, SlotText, operator_hint
from mdhcc.frontend.syntax.parser import Parser
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.trees import Node, descendants, is_loop, is_same_text, names_in, operands, written
from mdhcc.polyhedral.model.diagnostics import Location, SourceError, UnmodelledError


@dataclass(frozen=True)
class BoundReduction:
    text: ReductionText
    target: Node
    assignments: tuple[Node, ...]
    """The lvalues that the loop assigns, and that are spelt like the target."""
    function: Symbol | None


@dataclass(frozen=True)
class BoundSlot:
    reductions: tuple[BoundReduction, ...]
    location: Location


def bind_slots(slots: Sequence[SlotText], site: Site, bindings: Bindings) -> dict[Node, BoundSlot]:
    """Each slot, by its loop."""
    bound: dict[Node, BoundSlot] = {}
    scope = site.node.statement
    if (depth := _depth(scope)) < len(slots):
        message = f"the directive has {_count(len(slots), 'slot')}, but the nest has {_count(depth, 'loop')}"
        raise SourceError(slots[depth].location, message, "give one slot for each loop, outermost first")
    for position, slot in enumerate(slots):
        loop = _next_loop(scope, slots[position:])
        bound[loop] = BoundSlot(tuple(_bind(text, loop, site, bindings) for text in slot.reductions), slot.location)
        scope = loop.stmt
    return bound


def declared_in(name: str, root: Node | None, site: Site, bindings: Bindings) -> Symbol | None:
    """What a name in a directive means: what the code under `root` means by it, or else what is in scope."""
    nodes = (node for node in descendants(root) if isinstance(node, c_ast.ID | c_ast.Decl) and node.name == name)
    return next(filter(None, (bindings.symbol(node, name) for node in nodes)), None) or bindings.named(name, site)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _outermost_loops(node: Node | None) -> Iterator[Node]:
    if is_loop(node):
        yield node
    elif node is not None:
        for part in operands(node):
            yield from _outermost_loops(part)


def _depth(node: Node | None) -> int:
    return max((1 + _depth(loop.stmt) for loop in _outermost_loops(node)), default=0)


def _next_loop(scope: Node, slots: Sequence[SlotText]) -> Node:
    """The first loop that the slots can mean: it is deep enough, and it has the variables that they reduce into."""
    deep_enough = [loop for loop in _outermost_loops(scope) if _depth(loop) >= len(slots)]
    targets = [text.target.tokens for slot in slots for text in slot.reductions]
    wanted = {token.value for tokens in targets for token in tokens if token.type == "ID"}
    fitting = (loop for loop in deep_enough if wanted <= {getattr(node, "name", None) for node in _words(loop)})
    return next(fitting, deep_enough[0])


def _words(loop: Node) -> list[Node]:
    members = [node.field for node in descendants(loop) if isinstance(node, c_ast.StructRef)]
    return names_in(loop) + members


def _bind(text: ReductionText, loop: Node, site: Site, bindings: Bindings) -> BoundReduction:
    function = None
    if text.operator.value not in OPERATORS:
        function = declared_in(text.operator.value, loop, site, bindings)
        if function is None or not function.is_variable:
            raise SourceError(text.operator.location, f"unknown operator '{text.operator.value}'", operator_hint())
    target = _parse(text.target, site, bindings)
    for name in names_in(target):
        symbol = declared_in(name.name, loop, site, bindings) or declared_in(name.name, site.node, site, bindings)
        if symbol is None:
            raise SourceError(name.coord.location, f"'{name.name}' is not declared", "name what the loop updates")
        bindings.local[name] = symbol
    lvalues = filter(None, map(written, descendants(loop.stmt)))
    return BoundReduction(text, target, tuple(lvalue for lvalue in lvalues if is_same_text(lvalue, target)), function)


def _parse(target: Phrase, site: Site, bindings: Bindings) -> Node:
    def is_typedef(name: str) -> bool:
        symbol = declared_in(name, site.node, site, bindings)
        return symbol is not None and isinstance(symbol.declaration, c_ast.Typedef)

    try:
        return Parser(target.tokens, is_typedef).expression()
    except UnmodelledError:
        raise target.error(f"'{target.text}' is not an lvalue", "separate several reductions with ';'") from None
