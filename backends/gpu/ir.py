"""What kernels and their host code add to the loop IR."""

from __future__ import annotations

from dataclasses import dataclass, field

from mdhcc.polyhedral.gpu.products import Format
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import IndexLike, Poly, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, Scalar
from mdhcc.polyhedral.model.statements import Block, For, Statement

GROUP, ITEM = Var(INDEX, "group"), Var(INDEX, "item")
"""The work-group's number, and the work-item's within it."""

LOCAL_MEMORY = Array("local", Storage.PADDED)
"""All that a work-group shares."""


def element_at(array: Array, value_type: Scalar, offset: IndexLike) -> Element:
    return Element(value_type, array, Var(POINTER, array.name), index(offset))


@dataclass(frozen=True, eq=False)
class Digit(Expr):
    """`number / weight % base`, of values that are not negative. With no base, the whole quotient."""

    number: Poly
    weight: Poly
    base: Poly | None
    wide: bool
    """Else they fit in 32 bits, which divide far faster."""

    def __str__(self) -> str:
        return f"digit({self.number}, {self.weight}, {self.base})"


def digit(number: IndexLike, weight: IndexLike, base: IndexLike | None, wide: bool = False) -> Poly:
    number, weight, modulus = index(number), index(weight), None if base is None else index(base)
    if modulus == index(1):
        return index(0)
    if number.value is not None and weight.value and modulus is not None and modulus.value:
        return index(number.value // weight.value % modulus.value)
    return number if weight.value == 1 and modulus is None else index(Digit(INDEX, number, weight, modulus, wide))


@dataclass(frozen=True, eq=False)
class Swizzled(Expr):
    """An offset into rows of 128 bytes, with each row's chunks permuted by its number modulo eight."""

    offset: Poly

    def __str__(self) -> str:
        return f"swizzled({self.offset})"


@dataclass(frozen=True, eq=False)
class IsAligned(Expr):
    """That an element's address and some strides are all multiples of `width`. It reads nothing."""

    element: Element
    strides: tuple[Poly, ...]
    width: int


@dataclass(frozen=True, eq=False)
class Aligned(Element):
    """An element that lies `lead` bytes past a multiple of `width`, so that its neighbours can share one access."""

    lead: Poly = field(kw_only=True)
    width: int = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class FromLane(Expr):
    """A value as the lane so much further on has it. Every lane of the warp must ask."""

    value: Var
    distance: int


@dataclass(frozen=True, eq=False)
class Unrolled(For):
    times: int = 0
    """Zero unrolls it whole."""


@dataclass(frozen=True, eq=False)
class Barrier(Statement):
    is_full: bool = False
    """It orders the accesses to global memory too."""


@dataclass(frozen=True, eq=False)
class Copy(Statement):
    """From global to local memory. Both addresses are multiples of the width."""

    target: Element
    source: Element
    width: int
    asynchronous: bool


@dataclass(frozen=True, eq=False)
class CommitCopies(Statement):
    """Closes a batch of the work-item's asynchronous copies."""


@dataclass(frozen=True, eq=False)
class AwaitCopies(Statement):
    pending: int
    """The latest batches, which need not have arrived."""
    for_tensor_cores: bool = False
    """They are about to read local memory for themselves."""


@dataclass(frozen=True, eq=False)
class LoadFragments(Statement):
    """A warp loads four matrices of eight rows of 16 bytes. Each lane names one row, and gets a word of each."""

    words: tuple[Var, ...]
    row: Element
    transposed: bool
    format: Format


@dataclass(frozen=True, eq=False)
class WarpProduct(Statement):
    """Adds to a 16 by 8 block the product of fragments that are 32 bytes deep."""

    totals: tuple[Var, ...]
    left: tuple[Var, ...]
    right: tuple[Var, ...]
    formats: tuple[Format, ...]


@dataclass(frozen=True, eq=False)
class SwizzledMatrix(Expr):
    """How tensor cores find a factor in local memory."""

    start: Element
    panel_bytes: int
    transposed: bool
    """The reduction runs down its rows."""


@dataclass(frozen=True, eq=False)
class GroupProducts(Statement):
    """Four warps start to add products, each 32 bytes deep, to a block of 64 rows."""

    totals: tuple[Var, ...]
    pairs: tuple[tuple[SwizzledMatrix, SwizzledMatrix], ...]
    formats: tuple[Format, ...]


@dataclass(frozen=True, eq=False)
class AwaitProducts(Statement):
    pending: int
    totals: tuple[Var, ...] = ()
    """What may be read afterwards."""


@dataclass(frozen=True)
class Kernel:
    body: Block
    items: int
    local_bytes: int
    occupancy: int
    values: tuple[Var, ...]
    arrays: tuple[Array, ...]
    aliased: frozenset[Array]
    """Those that may overlap another, where one of the two is written."""


@dataclass(frozen=True, eq=False)
class Launch(Statement):
    kernel: Kernel = field(compare=False)
    values: tuple[Var, ...]
    groups: Poly
    bands: Poly
    """Equal runs of consecutive groups."""
    reaches: tuple[tuple[Poly, Poly], ...]
    """For each array, where the first band's accesses end, and how much further each next one's do; or zeros."""


@dataclass(frozen=True, eq=False)
class Allocate(Statement):
    """Memory on the device alone, until the region ends."""

    array: Array
    size: Poly


SLOT = 8
"""Bytes for each variable that a kernel hands back."""


@dataclass(frozen=True, eq=False)
class Receive(Statement):
    array: Array
    variables: tuple[Var, ...]
