"""A kernel as a statement of the host's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Version
from mdhcc.polyhedral.model.dataflow import inner_statements, live_before, operands, with_blocks
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.statements import Block, Statement


@dataclass(frozen=True, eq=False)
class Offloaded(Statement):
    body: Block
    """What it does, in plain loops."""
    nest: GridNest = field(compare=False)
    versions: tuple[Version, ...] = field(default=(), compare=False)


def offloaded(nest: GridNest, source: Statement) -> Offloaded:
    return Offloaded(nest.as_block, nest, origin=source.origin)


def on_one_item(statement: Statement) -> Offloaded:
    return offloaded(GridNest((), (statement,)), statement)


def with_kernels(block: Block, change: Callable[[Offloaded], Statement]) -> Block:
    return tuple(
        change(s) if isinstance(s, Offloaded) else with_blocks(s, lambda inner: with_kernels(inner, change))
        for s in block
    )


def on_the_host(block: Block, around: Block = ()) -> Iterator[tuple[Statement, Block]]:
    """The host's statements and the kernels, each with the statements around it."""
    for statement in block:
        yield statement, around
        if not isinstance(statement, Offloaded):
            yield from on_the_host(inner_statements(statement), (*around, statement))


def kernels_of(block: Block) -> list[Offloaded]:
    return [statement for statement, _ in on_the_host(block) if isinstance(statement, Offloaded)]


def holds_kernels(statement: Statement) -> bool:
    """Whether it is one, too."""
    return any(isinstance(each, Offloaded) for each, _ in on_the_host((statement,)))


def passing(block: Block) -> set[Var]:
    """The variables that pass from one kernel, or one of the host's statements, to another."""
    found: set[Var] = set()
    for statement, _ in on_the_host(block):
        if isinstance(statement, Offloaded):
            found |= live_before(statement.body)
        else:
            found.update(*(value.variables for value in operands(statement)))
    return found
