"""Sparse arrays: the storage that a `sparse` clause names, level by level."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import StrEnum

from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.scalars import Scalar

MOST_DIMENSIONS = 8
"""As in `runtime/include/tensors.h`."""


class Kind(StrEnum):
    """How a level gives each position of the level above its children, each with a position and a coordinate."""

    DENSE = "dense"
    """Child `c` of `q` lies at `q * size + c`."""
    COMPRESSED = "compressed"
    """They lie from `pos[q]` to just below `pos[q + 1]`, and `crd` has their coordinates."""
    SINGLETON = "singleton"
    """The one child lies at `q`."""
    HASHED = "hashed"
    """They lie in `size` buckets from `q * size`, each in the first free one from `c % size`. A free one holds -1."""
    RANGE = "range"
    """Like a dense level, for the rows that meet diagonal `q`."""
    OFFSET = "offset"
    """The one child lies at `q`. Its coordinate is that of the range, plus the diagonal's entry in `crd`."""


@dataclass(frozen=True)
class Axis:
    """What a level's coordinate says of the array's."""

    dimension: int | None
    """None where the level only numbers slots or diagonals."""
    block: int = 1
    is_within: bool = False
    """It is the remainder by `block`, and not the quotient."""

    @property
    def weight(self) -> int:
        return 1 if self.is_within else self.block


@dataclass(frozen=True)
class Buffer:
    """One of the arrays of a format."""

    base: Var
    type: Scalar
    length: int | None = None
    """As declared."""

    def __getitem__(self, position: Poly) -> Element:
        array = Array(self.base.name, spelling=str(self.base))
        return Element(self.type, array, self.base, position * self.type.size, (position,))


@dataclass(frozen=True)
class Level:
    kind: Kind
    axis: Axis
    size: Var | int | None = None
    """The children of a position, where the clause gives their number."""
    pos: Buffer | None = None
    crd: Buffer | None = None
    spelling: tuple[str, ...] = ()
    """Of its size and its arrays."""
    size_type: Scalar | None = None
    """That of the user's variable, where the region chooses the size."""


@dataclass(frozen=True)
class Tensor:
    name: str
    notation: Var
    """The base of the elements that stand for its entries. It has no value."""
    levels: tuple[Level, ...]
    values: Buffer
    location: Location
    is_new: bool = False
    """The region allocates its arrays, and fills them."""
    shape: tuple[Poly, ...] = ()
    open: frozenset[int] = field(default_factory=frozenset)
    """The dimensions of no declared length. Their `shape` is as far as the loops reach; entries may lie beyond."""

    @property
    def pattern(self) -> Hashable:
        """Tensors that agree in this have their entries at the same positions."""
        return tuple((level.kind, level.axis, level.spelling) for level in self.levels), self.shape

    @property
    def order(self) -> tuple[int, ...] | None:
        """Each level's dimension, if the format is plain: one whole dimension to a level, which can be searched."""
        dimensions = tuple(level.axis.dimension for level in self.levels if level.axis.dimension is not None)
        is_plain = all(level.kind in (Kind.DENSE, Kind.COMPRESSED, Kind.HASHED) for level in self.levels)
        return dimensions if is_plain and len(self.levels) == len(self.shape) == len(dimensions) else None

    def size(self, level: Level) -> Poly:
        """Of a level whose positions all have as many children."""
        if level.size is not None:
            return index(level.size)
        axis = level.axis
        assert axis.dimension is not None
        return index(axis.block) if axis.is_within else (self.shape[axis.dimension] + axis.block - 1) // axis.block

    @property
    def variables(self) -> list[Var]:
        """Those that lead to its storage."""
        buffers = [*(each for level in self.levels for each in (level.pos, level.crd) if each), self.values]
        return [each.base for each in buffers] + [level.size for level in self.levels if isinstance(level.size, Var)]


@dataclass(frozen=True)
class View:
    """An operand as the body needs it. Between the guard and the body, it is checked, and copied if it has to be."""

    source: Tensor
    form: Tensor
    """The source itself, or another format with variables of its own."""
    ordered: int = 0
    """In so many levels, the coordinates under each position have to ascend."""
    is_updated: bool = False
    """The body stores to it, so no copy can stand in."""
    is_unique: bool = False
    """Even where they need not ascend, no two entries may have the same coordinates."""


@dataclass(frozen=True)
class Assembly:
    """A new tensor. The body gathers its entries in fibres, which run along the last of `order`."""

    tensor: Tensor
    order: tuple[int, ...]
    index_type: Scalar
    """Of the coordinates along a fibre."""
    handle: Var
    """For the runtime's functions."""
    may_sum: bool
    """A fibre's terms may be summed before they meet the entry's other terms, which can change its rounding."""
