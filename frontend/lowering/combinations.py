"""`x = FUNC(x, e)` under a slot that names `FUNC`. Once inlined, nothing would show which values make up `e`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowered import Combination, Memory
from mdhcc.frontend.lowering.accesses import converted, load, places, store
from mdhcc.frontend.lowering.inlining import definition_of, inline
from mdhcc.frontend.lowering.operands import Reference, parts_of
from mdhcc.frontend.semantics.symbols import Symbol, parameters
from mdhcc.frontend.semantics.types import Function
from mdhcc.frontend.syntax.trees import Node, is_same_text
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.statements import Fold, Invoke, Local

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_BEYOND_VARIABLES = (Memory, Invoke, Local, Reference)


def combine(cx: Context, node: Node) -> bool:
    """Lower an assignment as a `Combination`, if it is one. Says whether it is."""
    function = _operator(cx, node)
    if function is None:
        return False
    with cx.out.aside() as effects:
        target = cx.lvalue(node.lvalue)
    ctype = target.type.plain
    is_operator = cx.types.of_symbol(function) == Function(ctype, (ctype, ctype))
    fold = _fold(cx, function) if is_operator and not effects else None
    if fold is None:
        return False
    cx.called.append(function.name)
    cx.assigned[node.lvalue] = target
    operands = parts_of(converted(cx.rvalue(node.rvalue.args.exprs[1]), ctype))
    cx.out.emit(Combination(function.name, places(cx, target), tuple(map(cx.out.copied, operands)), fold))
    return True


def _operator(cx: Context, node: Node) -> Symbol | None:
    match node.rvalue:
        case c_ast.FuncCall(name=c_ast.ID() as name, args=c_ast.ExprList(exprs=[first, _])) if node.op == "=":
            symbol = cx.bindings.symbol(name, name.name) if is_same_text(first, node.lvalue) else None
            return symbol if symbol in cx.around.operators else None
    return None


def _fold(cx: Context, function: Symbol) -> Fold | None:
    """None unless the function works on nothing but its parameters."""
    definition, ctype = definition_of(cx, function), cx.types.of_symbol(function)
    if definition is None or definition in cx.around.functions or len(parameters(definition)) != 2:
        return None
    assert isinstance(ctype, Function)
    state, operand, result = (cx.out.fresh(ctype.returns, hint) for hint in ("state", "operand", function.name))
    with cx.out.aside() as statements:
        store(cx, state, inline(cx, definition, [load(cx, state), load(cx, operand)], result))
    body = tuple(statements)
    if any(isinstance(part, _BEYOND_VARIABLES) or part in cx.variables.outside for part in walk(body)):
        return None
    return Fold(tuple(find(state.parts, Var)), tuple(find(operand.parts, Var)), body)
