"""C statements."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowered import Continue, Return
from mdhcc.frontend.lowering import assignments, combinations, declarations, loops, switches
from mdhcc.frontend.lowering.accesses import refuse_volatile, store
from mdhcc.frontend.lowering.operands import Stored
from mdhcc.frontend.semantics import openmp
from mdhcc.frontend.semantics.types import UnsupportedError
from mdhcc.frontend.syntax.directives import says_exact, says_sparse
from mdhcc.frontend.syntax.trees import LOOPS, STEPS, Annotated, Node, Range
from mdhcc.polyhedral.model.expressions import Const
from mdhcc.polyhedral.model.statements import Break

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def execute(cx: Context, node: Node) -> None:
    match node:
        case Range():
            declarations.execute_items(cx, node.block_items)
        case c_ast.Compound():
            with cx.out.scope():
                declarations.execute_items(cx, node.block_items or [])
        case Annotated():
            _annotated(cx, node)
        case _ if isinstance(node, LOOPS):
            loops.loop(cx, node)
        case c_ast.If():
            _if(cx, node)
        case c_ast.Switch():
            switches.switch(cx, node)
        case c_ast.Break() | c_ast.Continue() | c_ast.Return() | c_ast.Goto():
            _jump(cx, node)
        case c_ast.Case() | c_ast.Default():
            raise UnsupportedError("mdhcc does not model a 'case' label that is not directly in its 'switch'")
        case c_ast.Label():
            declarations.execute_items(cx, [node.stmt] if node.stmt else [])
        case c_ast.Typedef():
            cx.sizes.declare(node)
        case c_ast.EmptyStatement() | c_ast.StaticAssert():
            pass
        case _:
            _for_effect(cx, node)


def _for_effect(cx: Context, node: Node) -> None:
    match node:
        case c_ast.Assignment():
            if not combinations.combine(cx, node):
                assignments.assign(cx, node, is_used=False)
        case c_ast.UnaryOp() if node.op in STEPS:
            assignments.step(cx, node, is_used=False)
        case c_ast.ExprList():
            declarations.execute_items(cx, node.exprs)
        case _:
            if isinstance(unused := cx.evaluate(node), Stored):
                refuse_volatile(unused.type)


def _annotated(cx: Context, node: Annotated) -> None:
    if node is not cx.site.node and any(map(says_sparse, node.pragmas)):
        raise UnsupportedError("these loops have a 'sparse' clause, and so need a region of their own")
    cx.is_exact |= any(map(says_exact, node.pragmas))
    construct = openmp.superseded(node, is_region=node is cx.site.node)
    if construct and node.statement:
        with cx.at(node.statement):
            loops.openmp_loop(cx, node, construct)
    elif node.statement:
        cx.execute(node.statement)


def _if(cx: Context, node: Node) -> None:
    condition = cx.condition(node.cond)
    branches = []
    for branch, is_then in ((node.iftrue, True), (node.iffalse, False)):
        is_dead = isinstance(condition, Const) and bool(condition.value) != is_then
        with cx.out.aside() as statements:
            if branch and not is_dead:
                cx.execute(branch)
        branches.append(statements)
    cx.out.branch(condition, *branches)


def _jump(cx: Context, node: Node) -> None:
    around = cx.around
    match node:
        case c_ast.Break() if around.break_leaves is None:
            cx.out.emit(Break())
        case c_ast.Break():
            hint = "let the loop run to its end, and skip the rest with a condition"
            raise UnsupportedError(f"'break' leaves {around.break_leaves} early", hint)
        case c_ast.Continue() if around.may_continue:
            cx.out.emit(Continue())
        case c_ast.Continue():
            raise UnsupportedError("'continue' leaves the region", "mark the loop that it continues")
        case c_ast.Return() if around.result is not None:
            if node.expr and around.result.parts:
                store(cx, around.result, cx.rvalue(node.expr))
            elif node.expr:
                cx.execute(node.expr)
            cx.out.emit(Return())
        case c_ast.Return():
            raise UnsupportedError("'return' leaves the region", "keep the result in a variable, and return after it")
        case _:
            raise UnsupportedError("mdhcc does not model 'goto'", "use 'if' or 'continue' instead")
