"""Structured statements. Variables need no declaration: each lives from an assignment to its last use."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from mdhcc.polyhedral.model.diagnostics import NOWHERE, Location
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import Node
from mdhcc.polyhedral.model.scalars import Scalar

Place = Var | Element


@dataclass(frozen=True, eq=False)
class Statement(Node):
    origin: Location = field(default=NOWHERE, compare=False, kw_only=True)


Block = tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Assign(Statement):
    target: Place
    value: Expr


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expr
    then: Block
    otherwise: Block = ()


def guarded(condition: Expr, then: Block, otherwise: Block = ()) -> Block:
    """`If`, unless the condition is known or nothing depends on it."""
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    return (If(condition, then, otherwise),) if then or otherwise else ()


class Combine(Enum):
    """How the results of a loop's iterations are joined, while the loops around it stand still."""

    SERIAL = auto()
    """They are not: each may need the one before. This is all that is known before analysis."""
    CONCATENATE = auto()
    """The iterations are independent, and every variable that they assign is private to one."""
    REDUCE = auto()
    """They meet only in the targets of `Reduce` statements, which nothing else in the loop touches."""


@dataclass(frozen=True, eq=False)
class For(Statement):
    """Counts upwards from `start` to just below `stop`, which are evaluated once. Only the loop sets its counter."""

    counter: Var
    """An index of this loop's own. Its spelling, unique in the region, is the loop's name in a schedule."""
    start: Poly
    stop: Poly
    body: Block
    combine: Combine = Combine.SERIAL
    step: int = 1
    """One in a Scop. Tiling makes larger steps."""
    as_written: Poly | None = field(default=None, compare=False)
    """The value of the user's counter, where this one has renumbered it. Only for messages."""
    typical: int | None = field(default=None, compare=False)
    """How many iterations to plan for, where mdhcc has cut the loop into tiles of about that size."""
    spread: int = field(default=1, compare=False)
    """How many times as long as `typical` they often are."""
    whole: tuple[Poly, Poly] | None = field(default=None, compare=False)
    """Its start and stop before it was cut into tiles. Only for telling the grid's edges from its interior."""

    @property
    def extent(self) -> Poly:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class SharedLoop(For):
    """A loop over parts, from zero, which a team runs in any order. Variables flow in, and none flows out.

    It stays `SERIAL`, so that no nest takes it in. The nests inside get threads only while it runs on one.
    """

    threads: Poly = field(kw_only=True)
    dynamic: bool = field(default=False, kw_only=True)
    """Parts differ in cost."""
    is_lean: bool = field(default=False, kw_only=True)
    """The nests inside never get threads, and have few versions: there are many of them, each of a known shape."""


@dataclass(frozen=True, eq=False)
class ScanLoop(For):
    """A serial loop that lanes may share: its iterations meet only in reductions, which may be regrouped."""

    running: tuple[tuple[Var, ...], ...] = field(kw_only=True)
    """The targets that it may also read. What is reduced into them depends on none of them."""


@dataclass(frozen=True, eq=False)
class Repeat(Statement):
    """Runs its body until a `Break`: any loop that has no counter."""

    body: Block


@dataclass(frozen=True, eq=False)
class Break(Statement):
    """Leaves the nearest `For` or `Repeat`."""


LARGEST_ON_STACK = 4608
"""In bytes."""


@dataclass(frozen=True, eq=False)
class Local(Statement):
    """An array that lives for one run of `body`."""

    array: Array
    base: Var
    size: Poly
    """In bytes. It depends only on the region's parameters."""
    body: Block
    optional: bool = False
    """With no memory for the array, the body does not run."""

    @property
    def is_small(self) -> bool:
        """Whether it lies on the stack."""
        return self.size.value is not None and self.size.value <= LARGEST_ON_STACK


@dataclass(frozen=True, eq=False)
class Reservation(Local):
    """A `Local` on the heap, of any size, whose body always runs. With no memory or none `wanted`, its base is null."""

    wanted: Expr = field(default=TRUE, kw_only=True)


@dataclass(frozen=True, eq=False)
class Workspace(Statement):
    """Reserves memory for all the `Local`s of its body at once, or else runs the fallback.

    Their sizes are known on entry. Each thread has its own copy of those that a team runs. All are aligned to cache
    lines.
    """

    body: Block
    fallback: Block


@dataclass(frozen=True, eq=False)
class Invoke(Statement):
    """Calls a function whose effects are unknown, through a pointer. Only a slot's word makes its loop parallel."""

    function: Var
    arguments: tuple[Expr, ...]
    returns: Scalar | None
    result: Var | None = None


@dataclass(frozen=True, eq=False)
class AtomicUpdate(Statement):
    """Joins a value to the one at an address, where other threads may do likewise. Its loops get no schedule."""

    address: Expr
    value: Expr
    op: Op
    """`+`, or on integers `&`, `|` or `^`."""


@dataclass(frozen=True, eq=False)
class Require(Statement):
    """Part of the guard: unless the condition holds, the region runs as written.

    One may also end the body, if that has changed nothing where the condition fails.
    """

    condition: Expr
    reason: str
    """One word for the trace, such as `overlap`, `stride` or `wrap`."""
    claim: str = field(default="", compare=False)
    """What is tested, in the user's terms, for the report."""


@dataclass(frozen=True)
class Fold:
    """Statements that update `state` from `operands`. They touch no memory, and any other variable is a temporary."""

    state: tuple[Var, ...]
    operands: tuple[Var, ...]
    body: Block
    """Where an operand often leaves the state as it is, this is a single `If` with no other branch."""

    def applied(self, state: tuple[Place, ...], operands: tuple[Expr, ...]) -> Block:
        return substitute(self.body, dict(zip(self.state + self.operands, state + operands, strict=True)))


@dataclass(frozen=True)
class Operator:
    """A reduction, and how to cut it into consecutive parts.

    To `update` the targets with each operand of a part in turn is the same as to `gather` those operands into a
    partial result that begins as `start`, and then to `merge` that into the targets. A part may be empty. A partial
    result may have more fields than the targets, such as a flag that stands in for a missing identity element.
    """

    name: str
    """As a slot spells it."""
    update: Fold
    start: tuple[Const, ...]
    gather: Fold
    merge: Fold
    join: Fold
    """Extends a partial result by that of the next part."""
    commutative: bool
    """Operands may come in any order. The folds are then all the same, and `start` is the identity."""
    exact: bool
    """Regrouping changes no bit of the result."""

    def reorders(self, exact: bool) -> bool:
        """Whether operands may come in any order, in a region that is `exact` or not."""
        return self.commutative and (self.exact or not exact)


@dataclass(frozen=True, eq=False)
class Reduce(Statement):
    """Evaluates the operands, none of which reads a target, and then updates the targets with them."""

    targets: tuple[Place, ...]
    operands: tuple[Expr, ...]
    operator: Operator
