"""Python's values as a C function's arguments: quickly where they fit, and else with a reason."""

from __future__ import annotations

import numbers
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mdhcc.api.operands import address_of, operand
from mdhcc.polyhedral.model.signatures import Buffer, DType, Number, Parameter, packed_size

MISFITS = (TypeError, ValueError, OverflowError, struct.error)
"""What flattening and packing raise. `fitted` then mends the argument, or says what is wrong with it."""

_CODES = {np.dtype(code): code for code in "bBhHiIqQfd"}
_BYTES = [np.dtype(name) for name in ("i1", "u1", "S1")]


def format_of(parameter: Parameter) -> str:
    """For `struct`."""
    if isinstance(parameter, Buffer):
        return f"{packed_size(parameter) // 8}q"
    return _CODES.get(parameter.dtype, f"{parameter.dtype.itemsize}s")


def flattener(parameter: Parameter) -> Callable[[Any], Sequence[Any]] | None:
    """None for an integer, which is packed as it is."""
    if isinstance(parameter, Number):
        if parameter.dtype.kind in "iu":
            return None
        if parameter.dtype.kind == "f" and parameter.dtype in _CODES:
            return lambda value: (value if type(value) is float else _number(parameter, value).item(),)
        return lambda value: (_number(parameter, value).tobytes(),)
    dtype, rank, is_const, is_typed = parameter.dtype, parameter.rank, parameter.is_const, parameter.dtype is not None

    def flatten(array: Any) -> Sequence[int]:
        if array is None:
            return (0,) * (2 + (rank or 0))
        if type(array) is not np.ndarray or not (
            (is_typed and array.dtype == dtype) or _is_like(array.dtype, parameter)
        ):
            raise TypeError
        flags = array.flags
        if not (flags.carray or (is_const and flags.c_contiguous and flags.aligned)) or (rank and array.ndim != rank):
            raise ValueError
        return (address_of(array), array.nbytes, *array.shape) if rank else (address_of(array), array.nbytes)

    return flatten


def _is_like(dtype: DType, parameter: Buffer) -> bool:
    if parameter.dtype is None:
        return not dtype.hasobject
    return dtype == parameter.dtype or (parameter.is_character and dtype in _BYTES)


def viewed(parameter: Parameter, value: Any) -> Any:
    """A buffer as NumPy's array or as a device's. Raises `TypeError`."""
    return value if isinstance(parameter, Number) or value is None else operand(parameter.name, value, is_strict=True)


def fitted(parameter: Parameter, value: Any) -> Any:
    """Raises `TypeError` or `ValueError`."""
    name = parameter.name
    if isinstance(parameter, Number):
        return _number(parameter, value)[()]
    if value is None:
        return None
    if not _is_like(value.dtype, parameter):
        raise TypeError(f"{name!r} must be an array of {parameter.dtype or 'plain data'}, not of {value.dtype}")
    if parameter.rank and value.ndim != parameter.rank:
        raise ValueError(f"{name!r} must have {parameter.rank} dimensions, not {value.ndim}")
    if not value.flags.c_contiguous:
        raise ValueError(f"{name!r} must be contiguous in C's order, but has the strides {value.strides}")
    if not value.flags.aligned:
        raise ValueError(f"{name!r} is not aligned for {value.dtype}")
    if not (parameter.is_const or value.flags.writeable):
        raise ValueError(f"{name!r} is read-only, but its parameter is not 'const'")
    return value


def _number(parameter: Number, value: Any) -> np.ndarray[Any, Any]:
    name, dtype = parameter.name, parameter.dtype
    wanted = {"c": numbers.Complex, "f": numbers.Real, "V": tuple | np.void}.get(dtype.kind, numbers.Integral)
    value = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    value = bool(value) if isinstance(value, np.bool_) else value
    is_number: bool = isinstance(value, wanted)
    if not is_number or (isinstance(value, np.void) and value.dtype != dtype):
        raise TypeError(f"{name!r} must be {'a tuple for ' * (dtype.kind == 'V')}{dtype}, not {type(value).__name__}")
    try:
        with np.errstate(over="ignore"):
            return np.array(int(value) if dtype.kind in "iu" else value, dtype)
    except (OverflowError, ValueError, TypeError) as error:
        raise ValueError(f"{name!r} does not fit {dtype}: {error}") from None


def fault(parameter: Parameter, array: Any, axis: int, amount: int) -> str:
    """For what the library's own tests have found."""
    name = parameter.name
    if axis >= 0:
        return f"{name!r} has the shape {array.shape}, but is declared with {amount} elements along axis {axis}"
    size = parameter.dtype.itemsize if parameter.dtype else 1
    unit = "element" if parameter.dtype else "byte"
    has = "is None" if array is None else f"has {array.nbytes // size} {unit}s"
    return f"{name!r} {has}, but the function would touch {unit} {amount // size}"
