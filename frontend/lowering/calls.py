"""Function calls: the unit's functions are inlined, the library's are known, and the rest are invoked."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering import builtins
from mdhcc.frontend.lowering.accesses import converted, load
from mdhcc.frontend.lowering.inlining import definition_of, inline
from mdhcc.frontend.lowering.operands import NOTHING, Operand, Split
from mdhcc.frontend.semantics import library, types
from mdhcc.frontend.semantics.symbols import Symbol, parameters
from mdhcc.frontend.semantics.types import Function, Pointer, UnsupportedError, Void
from mdhcc.frontend.semantics.values import Value
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Invoke

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def call(cx: Context, node: Node) -> Operand:
    arguments = list(node.args or [])
    if isinstance(node.name, c_ast.ID) and node.name.name.startswith("__builtin_"):
        return builtins.call_known(cx, node.name.name.removeprefix("__builtin_"), arguments)
    if isinstance(node.name, c_ast.ID) and node.name.name.startswith("__tg_") and cx.target.is_clang:
        return builtins.call_overloaded(cx, node.name.name.removeprefix("__tg_"), arguments)
    callee = cx.value(node.name)
    if not isinstance(callee.type, Pointer) or not isinstance(ctype := callee.type.target, Function):
        raise types.unusable(callee.type)
    symbol = cx.variables.function_at(callee.expr)
    if cx.is_dry:
        return _result(cx, "result", ctype)
    if symbol is None:
        return _invoke(cx, str(callee.expr) if isinstance(callee.expr, Var) else "", callee.expr, ctype, arguments)
    cx.called.append(symbol.name)
    if _is_from_library(symbol):
        if _is_known(cx, symbol, ctype):
            return builtins.call_known(cx, symbol.name, arguments)
        _refuse_if_ordered(symbol, ctype)
    if definition := definition_of(cx, symbol):
        if definition not in cx.around.functions:
            return _inline(cx, definition, ctype, arguments)
        if not cx.around.under_slot or ("inline" in definition.decl.funcspec and not symbol.is_static):
            raise UnsupportedError(f"'{symbol.name}' is recursive", "write it as a loop")
    return _invoke(cx, symbol.name, callee.expr, ctype, arguments)


def _is_from_library(symbol: Symbol) -> bool:
    """glibc's headers give some functions a body that is only for inlining."""
    return not symbol.definitions or "gnu_inline" in symbol.attributes


def _is_known(cx: Context, symbol: Symbol, ctype: Function) -> bool:
    """An assembler name leads to another function, except where glibc's leads to a variant for finite numbers."""
    if "asm" in symbol.attributes and cx.target.macros.get("__FINITE_MATH_ONLY__") != "1":
        return False
    name, pure = symbol.name, library.pure_function(symbol.name, cx.target)
    return cx.target.knows(name) and (name in builtins.BULK or (pure is not None and pure.fits(ctype)))


def _refuse_if_ordered(symbol: Symbol, ctype: Function) -> None:
    if symbol.name in library.ERRNO:
        raise UnsupportedError("'errno' depends on the thread that uses it", "test it outside the region")
    if symbol.name.startswith("__assert"):
        raise UnsupportedError("'assert' may leave the region", "test before the region, or build with -DNDEBUG")
    never_returns = "noreturn" in symbol.attributes or "_Noreturn" in symbol.declaration.funcspec
    if reason := "leaves the region" if never_returns else library.why_ordered(symbol.name, ctype):
        name = symbol.name.removeprefix("__").removesuffix("_chk")
        raise UnsupportedError(f"'{name}' {reason}", "move the call out of the region")


def _result(cx: Context, name: str, ctype: Function) -> Split:
    return NOTHING if isinstance(ctype.returns, Void) else cx.out.fresh(ctype.returns, name)


def _arguments(cx: Context, nodes: list[Node]) -> list[Value | Split]:
    return [load(cx, found) for found in builtins.in_host_order(cx, [partial(cx.rvalue, node) for node in nodes])]


def _invoke(cx: Context, name: str, address: Expr, ctype: Function, nodes: list[Node]) -> Split:
    what = f"'{name}'" if name else "this call through a pointer"
    if not cx.around.under_slot:
        hint = "define the function in this file, or give the loop a slot, as in '#pragma mdh (++)', to vouch for it"
        raise UnsupportedError(f"{what} may have side effects that mdhcc cannot see", hint)
    if ctype.parameters is None or ctype.variadic or len(ctype.parameters) != len(nodes):
        raise UnsupportedError(f"{what} has no fixed list of parameters", "call it through a function that has one")
    if any(isinstance(passed, types.Record) for passed in (ctype.returns, *ctype.parameters)):
        raise UnsupportedError(f"{what} takes or returns a struct by value", "define the function in this file")
    for half in (passed for passed in (ctype.returns, *ctype.parameters) if isinstance(passed, types.Half)):
        raise UnsupportedError(f"{what} takes or returns a '{half.name}'", "define the function in this file")
    function = address if isinstance(address, Var) else cx.out.copied(address)
    passed = map(converted, _arguments(cx, nodes), ctype.parameters)
    arguments = tuple(value.expr for value in passed if isinstance(value, Value))
    result = _result(cx, name or "result", ctype)
    variable = next(iter(find(result.parts, Var)), None)
    cx.out.emit(Invoke(function, arguments, variable.type if variable else None, variable))
    return result


def _inline(cx: Context, definition: Node, ctype: Function, nodes: list[Node]) -> Operand:
    name, declared = definition.decl.name, parameters(definition)
    listed = len(ctype.parameters) if ctype.parameters is not None else len([*(definition.decl.type.args or ())])
    if ctype.variadic or not len(declared) == listed == len(nodes):
        raise UnsupportedError(f"'{name}' has no fixed list of named parameters")
    arguments, result = _arguments(cx, nodes), _result(cx, name, ctype)
    return inline(cx, definition, arguments, result)
