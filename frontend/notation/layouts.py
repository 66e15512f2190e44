"""How an argument lies in memory, as far as a kernel is built for that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.model.signatures import DType


@dataclass(frozen=True)
class Compression:
    format: str
    """`csr`, `csc` or `coo`."""
    indices: DType


@dataclass(frozen=True)
class Layout:
    """A length or a stride of None is known only at run time."""

    dtype: DType
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...] = ()
    """In bytes, unless there is an `order`."""
    order: tuple[int, ...] | None = None
    """The axes from the slowest to the fastest, if it has no gaps."""
    compression: Compression | None = None

    @staticmethod
    def of(dtype: DType, shape: Sequence[int], strides: Sequence[int]) -> Layout:
        order = dense_order(dtype, shape, strides)
        return Layout(dtype, tuple(shape), () if order is not None else tuple(strides), order)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape, where all of it is known."""
        return tuple(length for length in self.shape if length is not None)

    @property
    def steps(self) -> tuple[int, ...]:
        """Likewise, the strides."""
        if self.order is not None:
            return strides_in(self.order, self.dtype, self.lengths)
        return tuple(stride for stride in self.strides if stride is not None)

    def freeing(self, axes: Sequence[int]) -> Layout:
        """With any length along these axes, and then with any strides but those that vectors depend on."""
        shape = tuple(None if axis in axes else length for axis, length in enumerate(self.shape))
        size = self.dtype.itemsize
        strides = tuple(each if each is None or abs(each) <= size or each % size else None for each in self.strides)
        return replace(self, shape=shape, strides=strides)

    def __str__(self) -> str:
        """Tuning records depend on this text."""
        placing = f"order {_listed(self.order)}" if self.order is not None else f"strides {_listed(self.strides)}"
        if self.compression:
            placing = f"{self.compression.format} with {self.compression.indices} indices"
        return f"{self.dtype}{_listed(self.shape)}, {placing}"


def dense_order(dtype: DType, shape: Sequence[int], strides: Sequence[int]) -> tuple[int, ...] | None:
    """C's order, wherever that fits."""
    axes = range(len(shape))
    for order in (axes, sorted(axes, key=lambda axis: -strides[axis])):
        expected = strides_in(order, dtype, shape)
        if 0 in shape or all(shape[axis] == 1 or strides[axis] == expected[axis] for axis in axes):
            return tuple(order)
    return None


def strides_in(order: Sequence[int], dtype: DType, shape: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), dtype.itemsize
    for axis in reversed(order):
        strides[axis], stride = stride, stride * shape[axis]
    return tuple(strides)


def _listed(numbers: Sequence[int | None]) -> str:
    return f"[{', '.join('any' if each is None else str(each) for each in numbers)}]"
