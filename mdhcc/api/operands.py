"""What Python has for arrays, as NumPy's or as a device's, and never as a copy."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from mdhcc.api.device_arrays import DeviceArray, device_array
from mdhcc.runtime.loader import ffi

Array = np.ndarray[Any, Any]
_DATA_FIELDS = ffi.cast("intptr_t *", object.__basicsize__)


def address_of(array: Array) -> int:
    """Read as `PyArray_DATA` reads it, which NumPy's ABI fixes. `array.ctypes.data` takes a microsecond."""
    address: int = _DATA_FIELDS[id(array) >> 3]
    return address


def is_sparse(value: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return bool(module and module.issparse(value))


def output(value: Any) -> Array | DeviceArray:
    """Raises `TypeError` and `ValueError`."""
    array = operand("out", value, is_strict=True)
    if not (array.is_writable if isinstance(array, DeviceArray) else array.flags.writeable):
        raise ValueError("'out' is read-only")
    return array


def operand(name: str, value: Any, *, is_strict: bool = False) -> Array | DeviceArray:
    """Unless it is strict, lists and numbers become new arrays. Raises `TypeError` and `ValueError`."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray) or is_sparse(value):
        raise TypeError(f"{name!r} cannot be a {type(value).__name__}")
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if getattr(value, "is_neg", bool)():  # PyTorch would export its memory without the sign
        raise TypeError(f"{name!r} has a negation pending; call its resolve_neg()")
    try:
        if (found := device_array(value)) is not None:
            return found
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        if is_strict and not hasattr(value, "__array_interface__"):
            return np.asarray(memoryview(value))
        return np.asarray(value)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise TypeError(f"{name!r} must be an array, and this {type(value).__name__} cannot be one: {error}") from None
