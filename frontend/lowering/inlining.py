"""Puts the body of one of the unit's functions in place of a call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mdhcc.frontend.lowered import Inlined, Memory, Return
from mdhcc.frontend.lowering import declarations
from mdhcc.frontend.lowering.operands import Split
from mdhcc.frontend.semantics.symbols import Symbol, parameters
from mdhcc.frontend.semantics.types import Record, UnsupportedError
from mdhcc.frontend.semantics.values import Value
from mdhcc.frontend.syntax.trees import Node, location
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.nodes import find, rewrite, walk
from mdhcc.polyhedral.model.statements import Assign, Statement

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_MAX_SUBSTITUTED = 40
"""The most nodes that a call may turn into, where it turns into one expression."""


def definition_of(cx: Context, function: Symbol) -> Node | None:
    """None unless the body that a call runs is in this unit."""
    is_seen = function.definitions and function.is_unique
    return cx.bindings.function(function.definitions[-1]) if is_seen else None


def inline(cx: Context, definition: Node, arguments: Sequence[Value | Split], result: Split) -> Value | Split:
    declared = parameters(definition)
    around = replace(cx.around, functions=(*cx.around.functions, definition), result=result, may_continue=False)
    with cx.out.aside() as statements:
        for declaration, argument in zip(declared, arguments, strict=True):
            declarations.define(cx, cx.bindings.local[declaration], argument)
        passing = len(statements)
        for declaration in declared:
            cx.sizes.declare(declaration)
        has_lengths = len(statements) > passing
        with cx.within(around):
            body = _body(cx, definition)
        cx.out.emit(Inlined(definition.decl.name, tuple(body)))
    if not has_lengths and (expr := _as_expression(statements, result)) is not None:
        return Value(result.type, expr)
    cx.out.extend(statements)
    return result


def _body(cx: Context, definition: Node) -> list[Statement]:
    """A refusal points at the call that is in the region."""
    try:
        with cx.out.aside() as body:
            cx.execute(definition.body)
    except UnmodelledError as error:
        if len(cx.around.functions) > 2 or error.location == location(cx.site.node):
            raise
        where = f"{error.location.file}:{error.location.line}"
        raise UnsupportedError(f"{error.message} (at {where}, through '{definition.decl.name}')", error.hint) from None
    return body[:-1] if body and isinstance(body[-1], Return) else body


def _as_expression(statements: list[Statement], result: Split) -> Expr | None:
    """A function such as `min` or `index_of` stays an expression, so that it can be a bound or a subscript."""
    match statements:
        case [*passing, Inlined(body=[Assign(target=target, value=value)])] if (target,) == result.parts:
            passed: dict[object, Expr] = {step.target: step.value for step in passing if isinstance(step, Assign)}
            is_plain = len(passed) == len(passing) and not find(tuple(passing), Memory)
            if is_plain and not isinstance(result.type, Record):
                expr = rewrite(value, lambda node: passed.get(node, node))
                return expr if sum(1 for _ in walk(expr)) <= _MAX_SUBSTITUTED else None
    return None
