"""What keeps a region off a device."""

from __future__ import annotations

from collections.abc import Iterator

from mdhcc.polyhedral.gpu import library
from mdhcc.polyhedral.gpu.costs import kernel_runs, work
from mdhcc.polyhedral.model.dataflow import assigned, operands, statements, targets
from mdhcc.polyhedral.model.diagnostics import NOWHERE, UnmodelledError
from mdhcc.polyhedral.model.expressions import Binary, Call, Const, Expr, Op, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Node, find
from mdhcc.polyhedral.model.scalars import INT32, Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, Invoke, Local, Reduce, Statement
from mdhcc.polyhedral.nests import loop_name

_LONG = 1000
"""Statements. Fewer are not worth the transfers that a run on the CPU may cause in a `data` block."""


def check(scop: Scop) -> None:
    """Raises `UnmodelledError` at the first obstacle."""
    for assembly in scop.assemblies:
        raise UnmodelledError(assembly.tensor.location, f"only the host can assemble '{assembly.tensor.name}'")
    changing = assigned(scop.body) - {local.base for local in find(scop.body, Local)}
    for statement in statements(scop.body):
        for obstacle in _obstacles(statement, changing, scop.clauses.exact):
            raise UnmodelledError(scop.location if statement.origin == NOWHERE else statement.origin, obstacle)


def check_parallelism(placed: Block, scop: Scop) -> None:
    """Raises `UnmodelledError` if one work-item would do most of the work, unless a clause asks for the device."""
    shares = [(kernel, runs * work(kernel.body)) for kernel, runs in kernel_runs(placed)]
    serial = [(kernel, share) for kernel, share in shares if not kernel.nest.loops and work(kernel.body) >= _LONG]
    if not scop.clauses.target and 2 * sum(share for _, share in serial) > sum(share for _, share in shares):
        loop = find(max(serial, key=lambda pair: pair[1])[0], For)[:1]
        subject = f"loop '{loop_name(loop[0])}'" if loop else "a loop"
        message = f"{subject} must keep its order, so one work-item would do most of the work"
        raise UnmodelledError(loop[0].origin if loop and loop[0].origin != NOWHERE else scop.location, message)


def _obstacles(statement: Statement, changing: set[Var], exact: bool) -> Iterator[str]:
    if isinstance(statement, Invoke):
        yield f"the function '{statement.function}' exists only on the host"
    own: tuple[Node, ...] = (*operands(statement), *(() if isinstance(statement, Local) else targets(statement)))
    values = find(own + (statement.operator.update.body if isinstance(statement, Reduce) else ()), Expr)
    tested = [value.left for value in values if _is_zero_test(value) and isinstance(value, Binary)]
    for value in values:
        if value.type.kind is Kind.COMPLEX or value.type.size > 8:
            yield f"devices have no {'complex numbers' if value.type.kind is Kind.COMPLEX else 'long double'}"
        elif isinstance(value, Call):
            yield from _of_call(value.function, exact, only_tested=values.count(value) == tested.count(value))
        elif isinstance(value, Element):
            yield from _of_access(value, changing)


def _is_zero_test(value: Expr) -> bool:
    return isinstance(value, Binary) and value.op in (Op.EQUAL, Op.NOT_EQUAL) and value.right == Const(INT32, 0)


def _of_call(function: str, exact: bool, only_tested: bool) -> Iterator[str]:
    if function not in library.EXACT | library.APPROXIMATE | library.SPELT_OUT:
        yield f"the function '{function}' exists only on the host"
    if exact and function in library.APPROXIMATE:
        yield f"a device rounds '{function}' in its own way, and the region is exact"
    if function in library.SIGN_BITS and not only_tested:
        yield "the value of 'signbit' differs on a device, unless it is only tested"


def _of_access(element: Element, changing: set[Var]) -> Iterator[str]:
    if not isinstance(element.base, Var) or element.base in changing:
        yield f"'{element.array}' is reached through pointers that the loops load or change"
    if any(coefficient % element.type.size for _, coefficient in element.offset.terms):
        yield f"the elements of '{element.array}' may be misaligned"
