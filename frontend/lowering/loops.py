"""Loops, with what slots and OpenMP's clauses say about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowered import Loop
from mdhcc.frontend.lowering import claims, declarations
from mdhcc.frontend.lowering.accesses import load, store
from mdhcc.frontend.lowering.overflow import with_plain_steps
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.openmp import LoopConstruct
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Array, UnsupportedError
from mdhcc.frontend.semantics.values import Value, from_truth, truth
from mdhcc.frontend.syntax.trees import Annotated, Node, descendants, is_loop, leaves_loop
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.statements import Statement

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def loop(cx: Context, node: Node, per_iteration: Sequence[Symbol] = ()) -> None:
    """Each iteration gets its own copy of the variables in `per_iteration`."""
    if not is_loop(node) and not leaves_loop(node.stmt):
        cx.execute(node.stmt)
        return
    with cx.out.scope():
        if initialisation := getattr(node, "init", None):
            items = initialisation.decls if isinstance(initialisation, c_ast.DeclList) else [initialisation]
            declarations.execute_items(cx, items, then=[node.cond, node.stmt, node.next])
        _iterate(cx, node, per_iteration)


def _iterate(cx: Context, node: Node, per_iteration: Sequence[Symbol]) -> None:
    slot = cx.slots.get(node)
    calls_before = len(cx.called)
    around = cx.around
    if slot:
        named = frozenset(filter(None, (reduction.function for reduction in slot.reductions)))
        around = replace(around, under_slot=True, operators=around.operators | named)
    with cx.within(replace(around, break_leaves="a loop's header", may_continue=False)):
        test, condition = _test(cx, node.cond)
        with cx.out.aside() as step:
            if following := getattr(node, "next", None):
                cx.execute(following)
    is_outermost = is_loop(node) and not around.in_loop
    holds_loops = any(map(is_loop, descendants(node.stmt)))
    break_leaves = "a slotted loop" if slot else "the outermost loop" if is_outermost and not holds_loops else None
    inside = replace(around, break_leaves=break_leaves, may_continue=True, in_loop=around.in_loop or is_outermost)
    with cx.out.aside() as body, cx.within(inside):
        for symbol in per_iteration:
            cx.variables.declare(symbol)
        cx.execute(node.stmt)
    claim = claims.claim(cx, slot, tuple(body), cx.called[calls_before:]) if slot else None
    lowered = Loop(tuple(test), condition, tuple(body), tuple(step), claim, isinstance(node, c_ast.DoWhile))
    cx.out.emit(with_plain_steps(lowered) if cx.target.signed_overflow_wraps else lowered)


def _test(cx: Context, node: Node | None) -> tuple[list[Statement], Expr]:
    with cx.out.aside() as effects:
        condition = cx.condition(node) if node else TRUE
    return effects, condition


def openmp_loop(cx: Context, node: Annotated, construct: LoopConstruct) -> None:
    """The serial loop, on copies of the variables that the construct makes private."""
    private, first_private = (_symbols(cx, node, names) for names in (construct.private, construct.first_private))
    arrays = [symbol for symbol in private if _is_large(cx, symbol)]
    with cx.variables.restored(private + first_private), cx.out.scope():
        for symbol in first_private:
            if _is_large(cx, symbol):
                raise UnsupportedError(f"mdhcc does not model the 'firstprivate' copy of '{symbol.name}'")
            declarations.define(cx, symbol, load(cx, cx.variables.object(symbol)))
        for symbol in private:
            if symbol not in arrays:
                cx.variables.declare(symbol)
        loop(cx, node.statement, per_iteration=arrays)
    for symbol in _symbols(cx, node, construct.truths):
        target = cx.variables.object(symbol)
        if not isinstance(value := load(cx, target), Value) or not isinstance(value.type, types.Arithmetic):
            raise UnsupportedError(f"mdhcc does not model a logical reduction of the array '{symbol.name}'")
        store(cx, target, from_truth(truth(value)))


def _is_large(cx: Context, symbol: Symbol) -> bool:
    ctype = cx.types.of_symbol(symbol)
    return isinstance(ctype, Array) or not types.can_split(ctype)


def _symbols(cx: Context, node: Annotated, names: Sequence[str]) -> list[Symbol]:
    found = [cx.bindings.named(name, cx.bindings.sites[node]) for name in names]
    for name, symbol in zip(names, found, strict=True):
        if symbol is None or not symbol.is_variable:
            raise UnsupportedError(f"mdhcc finds no declaration of '{name}', which an OpenMP clause names")
    return list(filter(None, found))
