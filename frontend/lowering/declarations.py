"""Declarations inside a region, and the objects that they initialise."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering import bulk
from mdhcc.frontend.lowering.accesses import converted, store
from mdhcc.frontend.lowering.initialisers import entries
from mdhcc.frontend.lowering.operands import Object, Split, Stored, subobject
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.liveness import is_read_first
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Array, Function, UnsupportedError
from mdhcc.frontend.semantics.values import Value, cast, number
from mdhcc.frontend.syntax.trees import Node, names_in
from mdhcc.polyhedral.input_limits import MAX_STATEMENTS
from mdhcc.polyhedral.model.diagnostics import LimitError
from mdhcc.polyhedral.model.expressions import Expr

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def execute_items(cx: Context, items: Sequence[Node], then: Sequence[Node] = ()) -> None:
    """Lower the declarations and statements of a block. `then` is the rest of their scope."""
    for position, item in enumerate(items):
        if isinstance(item, c_ast.Decl):
            with cx.at(item):
                _declare(cx, item, [*items[position + 1 :], *then])
        else:
            cx.execute(item)


def define(cx: Context, symbol: Symbol, value: Value | Split) -> None:
    """Declare a variable, with its first value."""
    value = converted(value, cx.types.of_symbol(symbol))
    if not cx.variables.alias(symbol, value):
        store(cx, cx.variables.declare(symbol), value)


def compound_literal(cx: Context, node: Node) -> Split:
    ctype = cx.types.of(node.type)
    if not types.can_split(ctype):
        raise UnsupportedError("mdhcc does not model this compound literal", "declare a variable instead")
    cx.sizes.declare(node.type)
    literal = cx.out.fresh(ctype, "literal")
    _initialise(cx, literal, node.init)
    return literal


def _declare(cx: Context, node: Node, scope: list[Node]) -> None:
    if not node.name:
        cx.sizes.declare(node)
    if not node.name or "extern" in node.storage or isinstance(cx.types.of(node), Function):
        return
    symbol, ctype = cx.bindings.local[node], cx.types.of(node)
    if "cleanup" in symbol.attributes:
        raise UnsupportedError(f"mdhcc does not model the 'cleanup' of '{symbol.name}'")
    if symbol.is_static and not ("const" in ctype.qualifiers and node.init):
        message = f"the 'static' variable '{symbol.name}' cannot be reached from outside its block"
        raise UnsupportedError(message, "declare it before the region, or at file scope")
    cx.sizes.declare(node)
    if symbol.is_static and cx.variables.needs_memory(symbol):
        _set_up_table(cx, symbol)
    elif node.init is None:
        _start_afresh(cx, symbol, scope)
    elif isinstance(node.init, c_ast.InitList) or isinstance(ctype, Array) or _mentions(cx, node.init, symbol):
        _initialise(cx, cx.variables.declare(symbol), node.init)
    else:
        define(cx, symbol, cx.rvalue(node.init))


def _mentions(cx: Context, node: Node, symbol: Symbol) -> bool:
    return any(cx.bindings.local.get(name) is symbol for name in names_in(node))


def _set_up_table(cx: Context, symbol: Symbol) -> None:
    if symbol not in cx.tables:
        with cx.out.aside(is_scope=False) as statements:
            _initialise(cx, cx.variables.declare(symbol), symbol.declaration.init)
        cx.tables[symbol] = statements


def _start_afresh(cx: Context, symbol: Symbol, scope: list[Node]) -> None:
    """Any value will do. With none, a variable assigned under a condition would seem to outlive an iteration."""
    target = cx.variables.declare(symbol)
    if isinstance(target, Split) and is_read_first(symbol, scope, cx.bindings):
        _clear(cx, target.parts)


def _clear(cx: Context, variables: Sequence[Expr]) -> None:
    for variable in variables:
        cx.out.assign(variable, cast(variable.type, number(types.INT, 0).expr))


def _initialise(cx: Context, target: Object, initialiser: Node) -> None:
    parts = [(reduce(subobject, path, target), expr) for path, expr in entries(cx, target.type, initialiser)]
    if len(parts) > MAX_STATEMENTS:
        message = f"the initialiser's elements make over {MAX_STATEMENTS} statements"
        raise LimitError(cx.out.origin, message, "declare the table before the region, or at file scope")
    if isinstance(target, Stored):
        extents = {(part.address, types.size_of(part.type)) for part, _ in parts if isinstance(part, Stored)}
        is_plain = not isinstance(types.innermost(target.type), types.Record)
        if not (is_plain and parts and sum(size for _, size in extents) == types.size_of(target.type)):
            bulk.clear(cx, target)
    else:
        given = {variable for part, _ in parts if isinstance(part, Split) for variable in part.parts}
        _clear(cx, [variable for variable in target.parts if variable not in given])
    for part, expr in parts:
        store(cx, part, cx.rvalue(expr))
