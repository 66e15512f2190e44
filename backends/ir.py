"""The loop IR: the model's statements and expressions, and these for vectors, threads and scratch memory.

`Binary`, `Unary`, `Select`, `Cast` and `Call` work lane by lane on operands of `Vector` types, all with as many lanes.
On vectors, `Select`, `&&` and `||` evaluate every operand. An `Element` of a vector type is that many consecutive
elements, at any alignment. A `Const` of a vector type has its value in every lane.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import TRUTH, Kind, Scalar
from mdhcc.polyhedral.model.statements import Block, Statement

BLOCK_BYTES = 16
"""Most instructions move lanes only within each block of a register."""


@dataclass(frozen=True)
class Vector(Scalar):
    """Lanes of integers, `float`s, `double`s or truths: a power of two of them. One that is printed fits a register.

    Truths make a mask. Its `size` is that of the values that it compares or selects; a `Cast` changes it.
    """

    lanes: int

    @property
    def element(self) -> Scalar:
        return TRUTH if self.kind is Kind.TRUTH else Scalar(self.kind, self.size)

    @property
    def mask(self) -> Vector:
        return Vector(Kind.TRUTH, self.size, self.lanes)

    def __str__(self) -> str:
        return f"{self.kind}{8 * self.size}x{self.lanes}"


class Narrow(StrEnum):
    """The functions of `Call`s on narrow integer lanes, which have no scalar form."""

    AVERAGE = "average"
    """Of unsigned lanes, rounded up."""
    ADD_SATURATED = "add_saturated"
    SUBTRACT_SATURATED = "subtract_saturated"
    MULTIPLY_HIGH = "multiply_high"
    """The upper half of a product of 16-bit lanes."""
    SATURATE = "saturate"
    """Signed lanes, clamped to a type of half their size. On registers, it takes two and joins them block by block."""
    SHORTEN = "shorten"
    """Likewise, where they fit already."""
    TWO_PRODUCTS = "two_products"
    """`a * b + c * d` in 32 bits, of signed 16-bit lanes."""
    NEIGHBOUR_PRODUCTS = "neighbour_products"
    """The sum of any number of those, where `c` is `a` from its second lane on, and all lanes share `b` and `d`."""
    PRODUCT_TOTALS = "product_totals"
    """32-bit lanes with the same total as the products of signed 16-bit ones. On registers, neighbours are added."""
    BYTE_DISTANCES = "byte_distances"
    """32-bit lanes with the same total as the absolute differences of unsigned bytes."""


def vector_of(expr: Expr) -> Vector:
    assert isinstance(expr.type, Vector), f"{expr} is no vector"
    return expr.type


@dataclass(frozen=True, eq=False)
class Reinterpret(Expr):
    """A vector's bits as another type of the same size. A lane of a mask is -1 or 0."""

    operand: Expr


@dataclass(frozen=True, eq=False)
class Broadcast(Expr):
    value: Expr


@dataclass(frozen=True, eq=False)
class Lanes(Expr):
    """A vector made of scalars."""

    values: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Joined(Expr):
    """A vector made of shorter ones in memory, which have 8 or 16 bytes each."""

    parts: tuple[Element, ...]


@dataclass(frozen=True, eq=False)
class Lane(Expr):
    vector: Expr
    position: Poly


@dataclass(frozen=True, eq=False)
class Shuffle(Expr):
    """Lanes picked from two vectors of one type, counting on through the second."""

    first: Expr
    second: Expr
    positions: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class AnyLane(Expr):
    mask: Expr


@dataclass(frozen=True, eq=False)
class Masked(Expr):
    """A vector's load, or its store in a `MaskedStore`, that touches only the mask's lanes. The others read as zero."""

    element: Element
    mask: Expr


@dataclass(frozen=True, eq=False)
class MaskedStore(Statement):
    target: Masked
    value: Expr


@dataclass(frozen=True, eq=False)
class MultiplyAdd(Expr):
    """`left * right + addend`, rounded once where the machine can. No other product and sum may be fused."""

    left: Expr
    right: Expr
    addend: Expr


@dataclass(frozen=True, eq=False)
class GridArithmetic(Expr):
    """An index that a function in the runtime's `grid.h` computes."""

    function: str
    arguments: tuple[Poly, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True, eq=False)
class OnHost(Expr):
    """An address, once the host's copy is current of any array there that a `data` block keeps on a device."""

    address: Expr


@dataclass(frozen=True, eq=False)
class Hold(Statement):
    """Keeps a vector in a register, where the host compiler would load it again for each use."""

    variable: Var


@dataclass(frozen=True, eq=False)
class Insert(Statement):
    """Changes one lane of a vector that has been assigned."""

    variable: Var
    position: int
    value: Expr


@dataclass(frozen=True, eq=False)
class Prefetch(Statement):
    element: Element


@dataclass(frozen=True, eq=False)
class Routine(Statement):
    """Is compiled apart from the loops around it, so that it has all the registers. Variables flow in and out."""

    body: Block


@dataclass(frozen=True, eq=False)
class Parallel(Statement):
    """Runs its body for each `part` in `range(parts)`, in any order, on up to `threads` threads, and waits for all.

    Variables flow in, and none flows out. With one thread, no team is started.
    """

    part: Var
    parts: Poly
    threads: Poly
    body: Block
    dynamic: bool = False
    """Parts differ in cost, so each goes to whichever thread is free. Else a thread always gets the same parts."""
