"""The loads and stores of a loop, each with the loops and conditions under which it happens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from mdhcc.polyhedral.analysis.operators import LAST
from mdhcc.polyhedral.analysis.sites import Path, loops_on
from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, operands, statements, targets
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var, negation
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.statements import Block, For, If, Local, Place, Reduce, Repeat, Statement


@dataclass(frozen=True)
class Access:
    place: Place
    writes: bool
    path: Path
    """From the loop that is analysed, inwards."""
    regular: bool
    """It happens wherever its path says: no `Break` can skip it."""
    statement: Statement = field(compare=False)
    position: tuple[int, ...]
    """Of its statement: one number for each block on the way, so that these sort as the source does."""

    @property
    def loops(self) -> list[For]:
        return loops_on(self.path)

    @property
    def reduction(self) -> Reduce | None:
        """The statement, if this is one of its targets."""
        return self.statement if self.writes and isinstance(self.statement, Reduce) else None

    @property
    def reads(self) -> bool:
        """Whether what the place held before matters."""
        return not self.writes or (self.reduction is not None and self.reduction.operator.name != LAST)

    def may_precede(self, other: Access) -> bool:
        """Whether it may come before the other's first instance in an iteration."""
        if self.position < other.position:
            return True
        shares_a_loop = any(loop in other.loops for loop in self.loops[1:])
        return shares_a_loop and len(other.path) > len(other.loops)


def owner(place: Place) -> Var | Array:
    return place.array if isinstance(place, Element) else place


def accesses(loop: For) -> list[Access]:
    """To variables too, but not to arrays that are local to the loop. A statement's reads precede its writes."""
    return accesses_in(loop.body, (loop,))


def accesses_in(block: Block, path: Path = ()) -> list[Access]:
    """Likewise, for a block at the end of a path."""
    private = {statement.array for statement in statements(block) if isinstance(statement, Local)}
    found = dict.fromkeys(_in_block(block, path, not breaks_out(block), ()))
    return [access for access in found if not (isinstance(access.place, Element) and access.place.array in private)]


def _in_block(block: Block, path: Path, regular: bool, outer: tuple[int, ...]) -> Iterator[Access]:
    for number, statement in enumerate(block):
        position = (*outer, number)
        for place, read_path in _evaluated(statement, path):
            yield Access(place, False, read_path, regular, statement, position)
        for target in targets(statement):
            yield Access(target, True, path, regular, statement, position)
        match statement:
            case If(condition=condition):
                yield from _in_block(statement.then, (*path, condition), regular, (*position, 0))
                yield from _in_block(statement.otherwise, (*path, negation(condition)), regular, (*position, 1))
            case For(body=body):
                yield from _in_block(body, (*path, statement), regular and not breaks_out(body), position)
            case _:
                certain = regular and not isinstance(statement, Repeat)
                yield from _in_block(inner_statements(statement), path, certain, position)


def _evaluated(statement: Statement, path: Path) -> Iterator[tuple[Place, Path]]:
    expressions = operands(statement)
    if isinstance(statement, Reduce):  # That it reads its targets is part of writing them.
        addresses = [part for target in statement.targets for part in target.children if isinstance(part, Expr)]
        expressions = [*statement.operands, *addresses]
    for expr in expressions:
        yield from _reads(expr, path)


def _reads(expr: Expr, path: Path) -> Iterator[tuple[Place, Path]]:
    if isinstance(expr, Var | Element):
        yield expr, path
    parts: list[tuple[Expr, Path]]
    match expr:
        case Select(condition=condition, then=then, otherwise=otherwise):
            parts = [(condition, path), (then, (*path, condition)), (otherwise, (*path, negation(condition)))]
        case Binary(op=Op.AND | Op.OR, left=left, right=right):
            parts = [(left, path), (right, (*path, left if expr.op is Op.AND else negation(left)))]
        case _:
            parts = [(child, path) for child in expr.children if isinstance(child, Expr)]
    for part, part_path in parts:
        yield from _reads(part, part_path)
