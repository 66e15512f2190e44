"""Reads a DLPack capsule for CUDA memory, which NumPy's own importer refuses."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdhcc.polyhedral.model.signatures import DType

_CUDA_DEVICES = (2, 13)
"""Its own memory, and managed memory."""
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_NO_SYNCHRONISATION = -1
_content = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


@dataclass(frozen=True)
class Tensor:
    capsule: object
    """It is never marked as used, so it gives the memory back to its producer when it is dropped."""
    device: int
    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    """In bytes."""


def imported(value: Any) -> Tensor:
    """The caller waits for the device. Raises `TypeError`."""
    if value.__dlpack_device__()[0] not in _CUDA_DEVICES:
        raise TypeError("it lies neither in the host's memory nor in CUDA's")
    capsule = value.__dlpack__(stream=_NO_SYNCHRONISATION)
    tensor = DLTensor.from_address(_content(capsule, b"dltensor"))
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError("NumPy has no dtype for its elements")
    dtype, rank = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}"), tensor.ndim
    strides = tuple(each * dtype.itemsize for each in tensor.strides[:rank]) if tensor.strides else None
    shape = tuple(tensor.shape[:rank]) if rank else ()
    return Tensor(capsule, tensor.device_id, tensor.data + tensor.byte_offset, dtype, shape, strides)
