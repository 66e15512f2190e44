"""C expressions. Their side effects are emitted as statements, and what is left is returned."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowered import Entry
from mdhcc.frontend.lowering import assignments, calls, choices, declarations, operators
from mdhcc.frontend.lowering.accesses import converted, store
from mdhcc.frontend.lowering.operands import NOTHING, Operand, Split, Stored, address_of, dereference, subobject
from mdhcc.frontend.semantics import complex_numbers, half_arithmetic, literals, types, values
from mdhcc.frontend.semantics.declarators import adjusted
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Array, Half, Pointer, Record, UnsupportedError, Void
from mdhcc.frontend.semantics.values import Value, convert, from_truth, negated, number
from mdhcc.frontend.syntax.trees import STEPS, Foreign, Node, StatementExpression, is_expression
from mdhcc.polyhedral.model.expressions import Op, UnaryOp
from mdhcc.polyhedral.model.scalars import POINTER

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def evaluate(cx: Context, node: Node) -> Operand:
    match node:
        case c_ast.ID() | c_ast.ArrayRef() if entry := cx.tensors.entry(node):
            return entry
        case c_ast.ID():
            return _name(cx, node)
        case c_ast.Constant():
            return _literal(cx, node)
        case c_ast.ArrayRef():
            return dereference(_binary(cx, Op.ADD, node.name, node.subscript))
        case c_ast.StructRef():
            return _member(cx, node)
        case c_ast.UnaryOp():
            return _unary(cx, node)
        case c_ast.BinaryOp(op="&&" | "||"):
            return choices.logical(cx, node)
        case c_ast.BinaryOp() if node.op != "...":
            return _binary(cx, Op(node.op), node.left, node.right)
        case c_ast.TernaryOp():
            return choices.conditional(cx, node)
        case c_ast.GenericSelection():
            return cx.evaluate(choices.generic_choice(cx, node))
        case c_ast.Assignment():
            return assignments.assign(cx, node, is_used=True)
        case c_ast.Cast():
            return _cast(cx, node)
        case c_ast.FuncCall():
            return calls.call(cx, node)
        case c_ast.ExprList():
            return _comma(cx, node)
        case c_ast.CompoundLiteral():
            return declarations.compound_literal(cx, node)
        case StatementExpression():
            return _statement_expression(cx, node)
        case Foreign():
            raise UnsupportedError(f"mdhcc does not model {node.what}")
    raise UnsupportedError("mdhcc does not model this expression")


def _name(cx: Context, node: Node) -> Operand:
    symbol = cx.bindings.symbol(node, node.name)
    if node.name in ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"):
        raise UnsupportedError(f"mdhcc does not model '{node.name}'", "keep it in a variable before the region")
    if symbol is None or isinstance(symbol.declaration, c_ast.Typedef):
        raise UnsupportedError(f"mdhcc finds no declaration of '{node.name}'")
    if not symbol.is_variable:
        return _enumerator(cx, symbol)
    if known := cx.judge.constant_variable(symbol):
        return cx.variables.constant(symbol, known.expr)
    return cx.variables.object(symbol)


def _enumerator(cx: Context, symbol: Symbol) -> Value:
    found, ctype = cx.types.enumerator(symbol), cx.types.of_enumerator(symbol)
    if found is None or not isinstance(ctype, types.Arithmetic) or ctype.scalar.wrap(found) != found:
        raise UnsupportedError(f"mdhcc cannot work out the value of '{symbol.name}'", "assign it to a variable first")
    return number(ctype, found)


def _literal(cx: Context, node: Node) -> Operand:
    if node.type == "number":
        return literals.numeric_literal(node.value, cx.target)
    if node.type == "char":
        return literals.character_literal(node.value, cx.target)
    if node.type != "string":
        raise UnsupportedError("mdhcc does not model a wide or a raw string")
    return Stored(Array(cx.target.char, None), cx.variables.capture("string", POINTER, node.value))


def _binary(cx: Context, op: Op, left: Node, right: Node) -> Value:
    return operators.apply(cx, op, *cx.out.in_order([partial(cx.value, left), partial(cx.value, right)]))


def _comma(cx: Context, node: Node) -> Value | Split:
    for effect in node.exprs[:-1]:
        cx.execute(effect)
    last = cx.rvalue(node.exprs[-1])
    return half_arithmetic.after_comma(last) if isinstance(last, Value) and isinstance(last.type, Half) else last


def _member(cx: Context, node: Node) -> Operand:
    whole = dereference(cx.value(node.name)) if node.type == "->" else cx.lvalue(node.name)
    if not isinstance(whole.type, Record):
        raise types.unusable(whole.type)
    path = whole.type.path_to(node.field.name)
    if not path:
        raise UnsupportedError(f"mdhcc finds no member '{node.field.name}'")
    if isinstance(whole, Stored):
        cx.sizes.rely_on(whole.type)
    for position in path:
        whole = subobject(whole, position)
    return whole


def _unary(cx: Context, node: Node) -> Operand:
    match node.op:
        case op if op in STEPS:
            return assignments.step(cx, node, is_used=True)
        case "*":
            return dereference(cx.value(node.expr))
        case "&":
            target = cx.lvalue(node.expr)
            if isinstance(address_of(target), Entry):
                raise UnsupportedError("an entry of a sparse array has no address", "pass its value")
            return Value(Pointer(target.type), address_of(target))
        case "!":
            return from_truth(negated(cx.condition(node.expr)))
        case "+" | "-" | "~":
            return _signed(cx, node.op, cx.value(node.expr))
        case "real" | "imag":
            return complex_numbers.part(cx.value(node.expr), imaginary=node.op == "imag")
    return _measure(cx, node)


def _signed(cx: Context, op: str, operand: Value) -> Value:
    if isinstance(operand.type, Half) and op != "~":
        return operand if op == "+" else half_arithmetic.negated(operand)
    if op == "+":
        return convert(operand, values.promoted(operand.type))
    return operators.negate(cx, operand) if op == "-" else values.unary(UnaryOp.COMPLEMENT, operand)


def _measure(cx: Context, node: Node) -> Value:
    """`sizeof` or `_Alignof`."""
    is_type = isinstance(node.expr, c_ast.Typename)
    ctype = cx.types.of(node.expr) if is_type else cx.judge.type_of(node.expr)
    if node.op != "sizeof":
        if not is_type:
            raise UnsupportedError("mdhcc does not model the alignment of an expression")
        return number(types.UNSIGNED_LONG, types.alignment_of(ctype))
    if isinstance(ctype, Array):
        (cx.sizes.declare if is_type else cx.sizes.check_operand)(node.expr)
    return convert(Value(types.LONG, cx.sizes.of(ctype)), types.UNSIGNED_LONG)


def _cast(cx: Context, node: Node) -> Operand:
    ctype = cx.types.of(node.to_type)
    if isinstance(ctype, Void):
        cx.execute(node.expr)
        return NOTHING
    cx.sizes.declare(node.to_type)
    return converted(cx.rvalue(node.expr), ctype)


def _statement_expression(cx: Context, node: Node) -> Split:
    items = node.block_items or []
    if not items or not is_expression(items[-1]):
        cx.execute(node)
        return NOTHING
    with cx.out.scope():
        declarations.execute_items(cx, items[:-1], then=items[-1:])
        last = cx.rvalue(items[-1])
        if isinstance(last.type, Void):
            return NOTHING
        result = cx.out.fresh(adjusted(last.type), "value")
        store(cx, result, last)
    return result
