"""A region as typed, flat C: what is left of the syntax tree before anything is known about its loops.

Besides the nodes here it uses the model's `Const`, `Var`, `Binary`, `Unary`, `Select`, `Cast`, `Call`, `Assign`, `If`,
`Break`, `Local` and `Invoke`. All values have C's types: no counter is an index yet. Side effects are statements,
functions are inlined, and a struct is its fields.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from mdhcc.polyhedral.model.diagnostics import NOWHERE, Location
from mdhcc.polyhedral.model.directives import ClaimedReduction, Clauses
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.statements import Block, Fold, Statement
from mdhcc.polyhedral.model.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Advance(Expr):
    """`pointer + count * stride`, which is one subscript, or one step of pointer arithmetic."""

    pointer: Expr
    count: Expr
    """Of any integer type."""
    stride: Expr
    """In bytes, as `int64` arithmetic: a constant, or a product with the extents of a variable-length array."""
    extent: Expr | None = None
    """How many elements the declaration gives this dimension, if it gives any."""


@dataclass(frozen=True, eq=False)
class Member(Expr):
    """The address of a struct's field."""

    pointer: Expr
    offset: int
    spelling: str = field(default="", compare=False)


@dataclass(frozen=True, eq=False)
class Entry(Expr):
    """Stands for the address of a sparse array's entry, which has none."""

    notation: Var
    coordinates: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Memory(Expr):
    """The scalar at an address: a load as an operand, a store as an assignment's target."""

    address: Expr
    origin: Location = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class Claim:
    """A directive's slot. Its reductions' targets are variables or `Memory`."""

    reductions: tuple[ClaimedReduction, ...]
    location: Location


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    """Any C loop, after its initialisation: `for (;;) { test; if (!condition) break; body; step; }`."""

    test: Block
    """The side effects of the condition."""
    condition: Expr
    body: Block
    step: Block
    """Where a `Continue` goes."""
    claim: Claim | None = field(default=None, compare=False)
    tests_last: bool = False
    """It is a `do`: the test follows the step."""

    @property
    def iteration(self) -> Block:
        """The statements of one, in order."""
        return self.body + self.step + self.test if self.tests_last else self.test + self.body + self.step


@dataclass(frozen=True, eq=False)
class Continue(Statement):
    pass


@dataclass(frozen=True, eq=False)
class Inlined(Statement):
    """A function's body. The statements before it assign the parameters."""

    function: str
    body: Block


@dataclass(frozen=True, eq=False)
class Return(Statement):
    """Leaves the nearest `Inlined`, whose result has been assigned."""


@dataclass(frozen=True, eq=False)
class Combination(Statement):
    """`x = FUNC(x, e)`, a field at a time, under a slot that names `FUNC`. Extraction makes it a `Reduce`."""

    function: str
    targets: tuple[Expr, ...]
    """Variables or `Memory`."""
    operands: tuple[Expr, ...]
    fold: Fold
    """Its state and operands are the two parameters. Its body ends by copying the result to the state."""


@dataclass(frozen=True)
class LoweredTensor:
    tensor: Tensor
    """With no shape yet."""
    extents: tuple[Expr | None, ...]
    inputs: tuple[Capture, ...]
    outputs: tuple[Capture, ...]


@dataclass(frozen=True)
class LoweredRegion:
    location: Location
    inputs: tuple[Capture, ...]
    """The outside variables that the body mentions, and the addresses of the outside arrays and objects."""
    body: Block
    outputs: tuple[Capture, ...]
    """The outside variables that the body assigns, and that something after the region may read."""
    objects: frozenset[Expr] = frozenset()
    """The inputs that are addresses of declared objects: they are not null, and no two of them overlap."""
    facts: tuple[str, ...] = ()
    clauses: Clauses = Clauses()  # noqa: RUF009 (immutable)
    declared_sizes: tuple[tuple[Expr, Expr], ...] = ()
    """The inputs that are declared as arrays, parameters too, each with its size in bytes as `int64` arithmetic."""
    entry_values: tuple[tuple[Var, int], ...] = ()
    """The inputs that the body assigns, and that are sure to begin as these numbers."""
    tensors: tuple[LoweredTensor, ...] = ()
    changed: tuple[Capture, ...] = ()
    """The outside variables that the body assigns, whether or not they are outputs."""
    text: str = ""
    """Its tokens, without pragmas. Tuning records know it by them."""
    end: Location = NOWHERE
