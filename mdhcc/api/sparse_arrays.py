"""SciPy's sparse arrays, as operands and as results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdhcc.api.operands import Array, is_sparse
from mdhcc.frontend.notation.layouts import Compression, Layout
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.runtime.loader import ffi, libc

ROLES = ("pos", "crd", "values")
RESULT = Compression("csr", np.dtype(np.int64))


def prepared(name: str, value: Any, dtype: DType) -> Any:
    """In CSR, CSC or COO, with this dtype. Those are not copied. Raises `ValueError` for storage of the wrong size."""
    if value.format not in ("csr", "csc", "coo") or (value.format == "csr" and value.ndim != 2):
        value = value.tocsr() if value.ndim == 2 else value.tocoo()
    if value.dtype != dtype:
        value = value.copy()
        value.sum_duplicates()  # in their own type, in which two truths are still one
        value = value.astype(dtype)
    *indices, data = parts(value)
    if not all(each.dtype == indices[0].dtype for each in indices) or not all(map(_is_plain, [*indices, data])):
        value = value.copy()
    if value.format != "coo":
        try:
            value.check_format(full_check=False)
        except ValueError as error:
            raise ValueError(f"{name!r} is damaged: {error}") from None
    elif any(each.shape != data.shape for each in indices):
        raise ValueError(f"{name!r} is damaged: its coordinates and its values differ in number")
    return value


def parts(value: Any) -> list[Array]:
    """The values come last."""
    return [*(value.coords if value.format == "coo" else (value.indptr, value.indices)), value.data]


def _is_plain(array: Array) -> bool:
    return array.flags.c_contiguous and array.flags.aligned


def layout_of(value: Any) -> Layout:
    return Layout(value.dtype, value.shape, compression=Compression(value.format, part(value, "crd", 0).dtype))


def part(value: Any, role: str, axis: int) -> Array:
    if not is_sparse(value):
        found: Array = value
    elif role == "crd":
        found = value.coords[axis] if value.format == "coo" else value.indices
    else:
        found = value.indptr if role == "pos" else value.data
    return found


def adopted(shape: Sequence[int], dtype: DType, addresses: Mapping[str, int]) -> Any:
    """Compressed rows that a kernel has allocated."""
    from scipy.sparse import csr_array

    def owned(role: str, element: DType, count: int) -> Array:
        memory = ffi.gc(ffi.cast("char *", addresses[role]), libc.free)
        return np.frombuffer(ffi.buffer(memory, count * element.itemsize), element) if count else np.empty(0, element)

    pos = owned("pos", RESULT.indices, shape[0] + 1)
    return csr_array((owned("values", dtype, int(pos[-1])), owned("crd", RESULT.indices, int(pos[-1])), pos), shape)
