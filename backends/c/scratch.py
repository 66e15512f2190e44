"""Gives each `Local` its place: on the stack if it is small, or else in the memory of its `Workspace`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.backends.ir import Parallel
from mdhcc.polyhedral.machine import CACHE_LINE, THREADS
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, rewrite_statements
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    If,
    Local,
    Reservation,
    Statement,
    Workspace,
)

WORKER = Var(INDEX, "worker")
"""Inside a `Parallel`, the thread's number."""


@dataclass(frozen=True, eq=False)
class Abort(Statement):
    """Ends the program, as the user's array would have done by overflowing the stack."""


def place_locals(block: Block) -> Block:
    """Every plain `Local` that is left is small and of a constant size."""
    return _Placer(Names("w")).block(block, None)


def _own_size(local: Local) -> Poly:
    return index(0) if local.is_small else (maximum(local.size, 0) + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE


def _size(block: Block) -> Poly:
    """Statements that follow each other use the same memory."""
    sizes = [size for size in map(_statement_size, block) if size.value != 0]
    return maximum(*sizes) if sizes else index(0)


def _statement_size(statement: Statement) -> Poly:
    match statement:
        case Workspace():
            return _size(statement.fallback)
        case Local() if not isinstance(statement, Reservation):
            return _own_size(statement) + _size(statement.body)
        case Parallel():
            return maximum(statement.threads, 1) * _size(statement.body)
    return _size(inner_statements(statement))


def _with_known_teams(block: Block) -> Block:
    """A team whose size is chosen later may be the largest."""
    late = assigned(block)
    return rewrite_statements(
        block,
        lambda s: replace(s, threads=index(THREADS)) if isinstance(s, Parallel) and s.threads.variables & late else s,
    )


def _advanced(pointer: Expr, distance: Poly) -> Expr:
    return Binary(POINTER, Op.ADD, pointer, distance)


@dataclass(frozen=True)
class _Placer:
    names: Names

    def block(self, block: Block, free: Expr | None) -> Block:
        """`free` is where the workspace's unused memory starts."""
        return tuple(placed for statement in block for placed in self._statement(statement, free))

    def _statement(self, statement: Statement, free: Expr | None) -> Block:
        match statement:
            case Workspace():
                return self._reserved(statement.body, self.block(statement.fallback, free))
            case Local() if not isinstance(statement, Reservation) and not statement.is_small:
                if free is None:
                    return self._alone(statement)
                rest = _advanced(statement.base, _own_size(statement))
                return (Assign(statement.base, free), *self.block(statement.body, rest))
            case Parallel() if free is not None and (share := _size(statement.body)).value != 0:
                own = self.names.variable("share", POINTER)
                start = Assign(own, _advanced(free, share * WORKER))
                return (replace(statement, body=(start, *self.block(statement.body, own))),)
        if not inner_statements(statement):
            return (statement,)
        return (statement.map_children(lambda c: self._statement(c, free) if isinstance(c, Statement) else c),)

    def _reserved(self, body: Block, fallback: Block) -> Block:
        size = _size(_with_known_teams(body))
        if size.value == 0:
            return self.block(body, None)
        base = self.names.variable("workspace", POINTER)
        return (_reservation(base, size, self.block(body, base), fallback),)

    def _alone(self, local: Local) -> Block:
        fallback = () if local.optional else (Abort(),)
        return (_reservation(local.base, _own_size(local), self.block(local.body, None), fallback),)


def _reservation(base: Var, size: Poly, body: Block, fallback: Block) -> Reservation:
    granted = binary(Op.NOT_EQUAL, base, Const(POINTER, 0))
    return Reservation(Array(base.name, Storage.PADDED), base, size, (If(granted, body, fallback),))
