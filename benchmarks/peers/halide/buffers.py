"""Passes NumPy's arrays to a compiled Halide pipeline."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.workload import Call, aligned

TYPE_CODES = {"i": 0, "u": 1, "f": 2}


class Dimension(ctypes.Structure):
    """`halide_dimension_t`."""

    _fields_ = tuple((name, ctypes.c_int32) for name in ("min", "extent", "stride", "flags"))


class Buffer(ctypes.Structure):
    """`halide_buffer_t`. Its dimensions count from the innermost."""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type_code", ctypes.c_uint8),
        ("type_bits", ctypes.c_uint8),
        ("type_lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(Dimension)),
        ("padding", ctypes.c_void_p),
    )


def view_of(array: np.ndarray, origin: Sequence[int] = ()) -> Buffer:
    axes = zip(origin or [0] * array.ndim, array.shape, array.strides, strict=True)
    dimensions = [Dimension(first, extent, stride // array.itemsize) for first, extent, stride in axes]
    view = Buffer(
        host=array.ctypes.data,
        type_code=TYPE_CODES[array.dtype.kind],
        type_bits=8 * array.itemsize,
        type_lanes=1,
        dimensions=array.ndim,
        dim=(Dimension * array.ndim)(*reversed(dimensions)),
    )
    view.keep_alive = array
    return view


def covering(array: np.ndarray, wanted: Buffer) -> Buffer:
    """Nested sliding windows ask for a few more rows than the algorithm reads. Such an input gets a margin."""
    axes = zip(reversed(wanted.dim[: array.ndim]), array.shape, strict=True)
    margins = [(max(-axis.min, 0), max(axis.min + axis.extent - size, 0)) for axis, size in axes]
    if not np.any(margins):
        return view_of(array)
    return view_of(aligned(np.pad(array, margins)), [-before for before, _ in margins])


def bind(pipeline: Callable[..., int], arrays: Sequence[np.ndarray]) -> Call:
    """A call of the pipeline on these inputs and, last, this output."""
    *inputs, output = arrays
    queries = [view_of(array) for array in inputs]
    for query in queries:
        query.host = None  # which asks for the bounds that the pipeline needs
    pipeline(*map(ctypes.pointer, (*queries, view_of(output))))
    return partial(pipeline, *map(ctypes.pointer, (*map(covering, inputs, queries), view_of(output))))
