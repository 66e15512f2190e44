"""An array of a program in the model: its elements, and the parameters that lead to it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mdhcc.frontend.notation.layouts import Layout
from mdhcc.frontend.notation.numbers import MOST_PARTS, Value, leaves, loaded, scalar_of, stored
from mdhcc.polyhedral.model import tensors
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import TRUE, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.scop import Hull
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.polyhedral.model.statements import Assign, Block

_ZERO = (index(0),)


@dataclass(frozen=True)
class Port:
    """A parameter of the kernel's function."""

    variable: Var
    array: str
    role: str
    """`length` or `stride` (in elements) of an axis, `count` of entries, or a pointer: `values`, `pos` or `crd`."""
    axis: int = 0
    dtype: DType | None = None
    """What a pointer points to."""

    @property
    def c_name(self) -> str:
        """No keyword or macro is like it, whatever the user's name."""
        detail = {"values": "", "pos": "pos", "count": "count"}.get(self.role, f"{self.role}{self.axis}")
        return f"{re.sub(r'[^A-Za-z0-9]+', '_', self.array).strip('_') or 'array'}_{detail}"


class Dense:
    def __init__(self, name: str, layout: Layout, shape: Sequence[Poly], is_local: bool, names: Names) -> None:
        self.dtype, self.shape = layout.dtype, shape
        try:
            self._leaves = list(leaves(layout.dtype)) if layout.dtype.itemsize <= 32 * MOST_PARTS else []
        except TypeError as error:
            raise TypeError(f"{name!r} cannot be used: {error}") from None
        if not 0 < len(self._leaves) <= MOST_PARTS:
            raise TypeError(f"an element of {name!r} must hold from 1 to {MOST_PARTS} numbers")
        self.base = names.variable(name, POINTER)
        self.array = Array(names.name(name), Storage.LOCAL if is_local else Storage.SHARED, True, name)
        self.ports = [Port(self.base, name, "values", dtype=layout.dtype)]
        size, order = index(layout.dtype.itemsize), layout.order
        self._is_gapless = order is not None
        if order is not None:
            faster = [order[order.index(axis) + 1 :] for axis in range(len(shape))]
            self._strides = [math.prod((shape[each] for each in axes), start=size) for axes in faster]
            return
        self._strides = []
        for axis, stride in enumerate(layout.strides):
            if stride is None:
                self.ports.append(Port(names.variable(f"{name}_stride{axis}", INDEX), name, "stride", axis))
            self._strides.append(size * self.ports[-1].variable if stride is None else index(stride))

    @property
    def bytes(self) -> Poly:
        return math.prod(self.shape, start=index(self.dtype.itemsize))

    def hull(self, names: Names) -> tuple[Block, Hull]:
        """And the statements before it. Sums of minima get names, since a comparison would multiply them out."""
        spans = [(length - 1) * stride for length, stride in zip(self.shape, self._strides, strict=True)]
        first = index(0) if self._is_gapless else sum((minimum(span, 0) for span in spans), index(0))
        stop = sum(spans if self._is_gapless else (maximum(span, 0) for span in spans), index(self.dtype.itemsize))
        is_filled = all_of(*(compare(Op.GREATER, length, 0) for length in self.shape))
        if self._is_gapless or stop.value is not None:
            return (), Hull(self.array, is_filled, first, stop, TRUE)
        ends = names.variable("first", INDEX), names.variable("stop", INDEX)
        return tuple(map(Assign, ends, (first, stop))), Hull(
            self.array, is_filled, index(ends[0]), index(ends[1]), TRUE
        )

    def load(self, subscripts: Sequence[Poly]) -> Value:
        return Value(self.dtype, tuple(loaded(dtype, element) for dtype, element in self._elements(subscripts)))

    def store(self, subscripts: Sequence[Poly], value: Value) -> Block:
        pairs = zip(self._elements(subscripts), value.parts, strict=True)
        return tuple(Assign(element, stored(dtype, part)) for (dtype, element), part in pairs)

    def whole(self, subscripts: Sequence[Poly]) -> Element:
        """A number as one scalar, even if it is complex."""
        return Element(scalar_of(self.dtype), self.array, self.base, self._offset(subscripts), (*subscripts,) or _ZERO)

    def _offset(self, subscripts: Sequence[Poly]) -> Poly:
        return sum((each * stride for each, stride in zip(subscripts, self._strides, strict=True)), index(0))

    def _elements(self, subscripts: Sequence[Poly]) -> Iterator[tuple[DType, Element]]:
        for number, (start, dtype) in enumerate(self._leaves):
            place = (*subscripts, *[index(number)] * (len(self._leaves) > 1)) or _ZERO
            yield dtype, Element(scalar_of(dtype), self.array, self.base, self._offset(subscripts) + start, place)


class Sparse:
    def __init__(self, name: str, layout: Layout, shape: Sequence[Poly], at: Location, is_new: bool, names: Names):
        assert layout.compression
        self.dtype, self.shape, self.ports = layout.dtype, shape, list[Port]()
        self._name, self._names, self._indices = name, names, layout.compression.indices
        axes = [tensors.Axis(axis) for axis in range(len(shape))]
        if layout.compression.format == "coo":
            self.ports.append(Port(count := names.variable(f"{name}_count", INDEX), name, "count"))
            first, *rest = (self._level(tensors.Kind.SINGLETON, axis) for axis in axes)
            levels = [replace(first, kind=tensors.Kind.COMPRESSED, size=count), *rest]
        else:
            major, minor = axes if layout.compression.format == "csr" else reversed(axes)
            pos = self._buffer("pos", 0, self._indices)
            levels = [tensors.Level(tensors.Kind.DENSE, major), self._level(tensors.Kind.COMPRESSED, minor, pos)]
        notation, values = names.variable(name, POINTER), self._buffer("values", 0, layout.dtype)
        self.tensor = tensors.Tensor(name, notation, tuple(levels), values, at, is_new, tuple(shape))
        self._array = Array(names.name(name), spelling=name)

    def whole(self, subscripts: Sequence[Poly]) -> Element:
        offset = index(0)
        for subscript, length in zip(subscripts, self.shape, strict=True):
            offset = offset * length + subscript
        scalar = self.tensor.values.type
        return Element(scalar, self._array, self.tensor.notation, offset * scalar.size, tuple(subscripts))

    def _level(self, kind: tensors.Kind, axis: tensors.Axis, pos: tensors.Buffer | None = None) -> tensors.Level:
        crd = self._buffer("crd", axis.dimension or 0, self._indices)
        return tensors.Level(kind, axis, None, pos, crd, (crd.base.name,))

    def _buffer(self, role: str, axis: int, dtype: DType) -> tensors.Buffer:
        self.ports.append(Port(self._names.variable(f"{self._name}.{role}", POINTER), self._name, role, axis, dtype))
        return tensors.Buffer(self.ports[-1].variable, scalar_of(dtype))
