"""A region of the user's program, in the model."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from mdhcc.polyhedral.model.diagnostics import NOWHERE, Location
from mdhcc.polyhedral.model.directives import Clauses, Slot
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Array, Twins
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.model.tensors import Assembly, Tensor, View


@dataclass(frozen=True)
class Capture:
    """Ties a variable of the model to C text that means something where the region stands."""

    variable: Var
    text: str
    entries: tuple[Const, ...] = ()
    """What the array at this address holds, if it is a small `const` table of integers."""


@dataclass(frozen=True)
class Hull:
    """Bounds on the bytes of an array that the region touches, counted from its base. They need not be tight."""

    array: Array
    reach: Expr
    """Unless this holds, it touches none."""
    first: Poly
    stop: Poly
    fits: Expr
    """That the bounds can be computed in 64 bits."""


@dataclass(frozen=True)
class Scop:
    """Generated code sees none of the user's declarations: all that it needs comes in through `inputs`."""

    location: Location
    inputs: tuple[Capture, ...]
    """Evaluated before the region, where they must be harmless: values of variables, and addresses."""
    guard: Block
    """Runs first and writes no array. It computes the invariants, and `Require`s what the model assumes.

    The indices that it or `inputs` define and that `body` never assigns are the region's parameters.
    """
    body: Block
    outputs: tuple[Capture, ...] = ()
    """Lvalues that take their variable's last value. One that the body may leave unassigned is an input too."""
    facts: tuple[str, ...] = ()
    """Constant C conditions, such as a struct's size, that the model has baked in. The host compiler checks them."""
    twins: Twins = frozenset()
    slots: tuple[Slot, ...] = ()
    clauses: Clauses = Clauses()  # noqa: RUF009 (immutable)
    hulls: tuple[Hull, ...] = ()
    """For the arrays whose subscripts have bounds, in terms of what the guard leaves behind."""
    tensors: tuple[Tensor, ...] = ()
    """The sparse arrays. The body has their dense notation until `polyhedral.sparse` has rewritten it."""
    views: tuple[View, ...] = ()
    assemblies: tuple[Assembly, ...] = ()
    is_trusting: bool = False
    """Whether a slot has settled what analysis could not. The model may then be wrong for inputs but the user's."""
    has_original: bool = True
    """Whether the user's own loops run where a `Require` fails."""

    @staticmethod
    def around(block: Block, live: Set[Var], twins: Twins) -> Scop:
        """Some statements by themselves, for the steps that work on whole regions."""
        return Scop(NOWHERE, (), (), block, tuple(Capture(variable, "") for variable in live), twins=twins)


@dataclass(frozen=True)
class StatedRegion:
    """One that was never C."""

    scop: Scop
    text: str
    """Says all that it computes. The report shows this, and tuning records know the region by it."""

    @property
    def location(self) -> Location:
        return self.scop.location

    @property
    def end(self) -> Location:
        return Location(self.location.file, len(self.text.splitlines()))
