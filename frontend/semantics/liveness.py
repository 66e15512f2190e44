"""Where a function may read the value that one of its variables has."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.syntax.trees import LOOPS, Annotated, Foreign, Node, descendants, operands

_JUMPS = (c_ast.Goto, c_ast.Break, c_ast.Continue, Foreign)


@dataclass(frozen=True)
class _Exits:
    """Whether the variable is live where each way out of a statement leads."""

    next: bool
    at_break: bool = True
    at_continue: bool = True


def is_read_after(symbol: Symbol, site: Site, bindings: Bindings) -> bool:
    liveness = _Liveness(symbol, bindings, site)
    liveness.before(site.function.body, _Exits(next=False))
    return liveness.after_region is not False


def is_read_first(symbol: Symbol, scope: list[Node], bindings: Bindings) -> bool:
    """Whether the statements that are a variable's whole scope may read it before they assign it."""
    return _Liveness(symbol, bindings).before(c_ast.Compound(scope), _Exits(False, at_break=False, at_continue=False))


class _Liveness:
    def __init__(self, symbol: Symbol, bindings: Bindings, site: Site | None = None) -> None:
        self._symbol, self._bindings = symbol, bindings
        self._region = site.node if site else None
        self._around = set(site.ancestors if site else ())
        self.after_region: bool | None = None
        """Stays None for a region inside a statement expression."""

    def before(self, node: Node | None, exits: _Exits) -> bool:
        match node:
            case None:
                return exits.next
            case Annotated():
                return self._annotated(node, exits)
            case c_ast.Compound() | c_ast.DeclList() | c_ast.ExprList() | c_ast.Label():
                return self._sequence(operands(node), exits)
            case c_ast.Case() | c_ast.Default():
                return self._sequence(node.stmts, exits)
            case c_ast.If():
                branches = [self.before(branch, exits) for branch in (node.iftrue, node.iffalse)]
                return self._may_read(node.cond) or any(branches)
            case c_ast.Switch():
                self.before(node.stmt, replace(exits, at_break=exits.next))
            case c_ast.Break():
                return exits.at_break
            case c_ast.Continue():
                return exits.at_continue
            case c_ast.Return():
                return self._may_read(node)
            case _ if isinstance(node, LOOPS):
                return self._loop(node, exits)
            case c_ast.Assignment(op="=", lvalue=c_ast.ID() as name) if self._is_symbol(name):
                return self._may_read(node.rvalue)
            case c_ast.Decl() if self._is_symbol(node):
                return False
        return exits.next or self._may_read(node)

    def _annotated(self, node: Annotated, exits: _Exits) -> bool:
        if node is self._region:
            self.after_region = self.after_region or exits.next
        constructs = [pragma for pragma in node.pragmas if pragma.value.startswith(("omp", "acc"))]
        if not constructs:
            return self.before(node.statement, exits) or self._is_in_clause(node)
        # A clause may read the variable, and an assignment in the construct may be to a private copy.
        inside = self.before(node.statement, _Exits(next=True) if node in self._around else exits)
        return inside or exits.next or self._is_in_clause(node)

    def _is_in_clause(self, node: Annotated) -> bool:
        """Whether a pragma that is evaluated at run time names the variable."""
        lines = ([token.value for token in pragma.source.pragma_tokens(pragma)] for pragma in node.pragmas)
        evaluated = (words for words in lines if words[0] in ("omp", "acc") or words[:2] == ["mdh", "data"])
        return any(self._symbol.name in words for words in evaluated)

    def _sequence(self, nodes: list[Node], exits: _Exits) -> bool:
        for node in reversed(nodes):
            exits = replace(exits, next=self.before(node, exits))
        return exits.next

    def _loop(self, node: Node, exits: _Exits) -> bool:
        def body(at_test: bool) -> bool:
            at_step = self.before(getattr(node, "next", None), replace(exits, next=at_test))
            return self.before(node.stmt, _Exits(at_step, exits.next, at_step))

        at_test = exits.next or self._may_read(node.cond)
        at_body = body(at_test)
        if at_body and not at_test and node in self._around:
            body(at_test=True)
        return self.before(getattr(node, "init", None), replace(exits, next=at_test or at_body))

    def _is_symbol(self, node: Node) -> bool:
        return self._bindings.local.get(node) is self._symbol

    def _may_read(self, root: Node | None) -> bool:
        return any(self._is_symbol(node) or isinstance(node, _JUMPS) for node in descendants(root))
