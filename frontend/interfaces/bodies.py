"""A function's whole body as a region, only to learn what it touches. It is never run."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import Inlined
from mdhcc.frontend.lowering import declarations
from mdhcc.frontend.lowering.accesses import store
from mdhcc.frontend.lowering.context import Context
from mdhcc.frontend.lowering.operands import NOTHING, Stored
from mdhcc.frontend.lowering.region import lower
from mdhcc.frontend.lowering.variables import Variables
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Function, UnsupportedError, can_split, leaves
from mdhcc.frontend.syntax.trees import Foreign, Node, descendants, is_expression, location, written
from mdhcc.polyhedral.model.diagnostics import LocatedError, UnmodelledError
from mdhcc.polyhedral.model.directives import Clauses
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.scop import Scop

_MOST_NODES = 5000
"""Beyond this, extraction would hold up the build."""


def body_model(bindings: Bindings, target: Target, site: Site) -> Scop | None:
    """Of as many of its first statements as can be modelled."""
    try:
        region = lower(bindings, target, site, {}, location(site.node), Clauses(), kind=_Lenient)
        return extract(region, in_order=True) if sum(1 for _ in walk(region.body)) <= _MOST_NODES else None
    except (LocatedError, UnsupportedError, RecursionError):
        return None


class _Exposed(Variables):
    """A call that is passed over may change whatever has an address. In memory, that has no known value."""

    def needs_memory(self, symbol: Symbol) -> bool:
        if super().needs_memory(symbol) or symbol.addressings:
            return True
        return any("[" in leaf.name for leaf in leaves(self._cx.types.of_symbol(symbol)))


class _Lenient(Context):
    """Takes unseen functions at their word, and passes over calls such as those of `printf` and `assert`."""

    variables_kind = _Exposed

    def execute(self, node: Node) -> None:
        if node is self.site.node:
            self._whole(self.site.function.body.block_items or [])
            return
        try:
            with self.out.aside(is_scope=False) as statements:
                super().execute(node)
        except UnmodelledError:
            if not is_expression(node) or any(map(_may_change_course, descendants(node))):
                raise
        else:
            self.out.extend(statements)

    def _whole(self, items: list[Node]) -> None:
        """The result is stored, or else the loads that it comes from would be dead."""
        ctype = self.types.of(self.site.function.decl)
        assert isinstance(ctype, Function)
        result = self.out.fresh(ctype.returns, "result") if can_split(ctype.returns) else NOTHING
        around = replace(self.around, result=result, in_loop=True, under_slot=True)
        with self.within(around), self.out.aside() as body:
            for position, item in enumerate(items):
                try:
                    with self.out.aside(is_scope=False) as statements:
                        declarations.execute_items(self, [item], then=items[position + 1 :])
                except UnmodelledError:
                    break
                self.out.extend(statements)
        self.out.emit(Inlined(self.site.function.decl.name, tuple(body)))
        if result.parts:
            store(self, Stored(result.type, self.variables.capture("result", POINTER, "")), result)


def _may_change_course(node: Node) -> bool:
    is_address = isinstance(node, c_ast.UnaryOp) and node.op == "&"
    return bool(written(node)) or is_address or isinstance(node, Foreign | c_ast.Return | c_ast.Goto | c_ast.Break)
