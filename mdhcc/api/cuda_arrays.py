"""CUDA's arrays, in a device's primary context: other libraries', and those that hold results."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from mdhcc.api import dlpack
from mdhcc.api.device_arrays import DeviceArray, Site, on_host
from mdhcc.frontend.notation.layouts import strides_in
from mdhcc.polyhedral.device import Language
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.runtime.loader import ffi
from mdhcc.wrapper.drivers import installed

_DEVICE_ORDINAL, _OUT_OF_MEMORY = 9, 2


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        raise (MemoryError if status == _OUT_OF_MEMORY else RuntimeError)(f"{function} fails with CUDA error {status}")


@cache
def _driver() -> ctypes.CDLL:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"CUDA's driver cannot be loaded: {error}") from None
    driver.cuInit(0)
    return driver


@cache
class _Site(Site):
    language = "cuda"

    def __init__(self, number: int) -> None:
        handle, self._context = c_int(), c_void_p()
        _call("cuDeviceGet", byref(handle), number)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), handle)
        kind = installed(Language.CUDA)[number].kind
        if kind is None:
            raise RuntimeError("its device is too old for mdhcc")
        self.kind, self.record = kind.name, ffi.new("struct mdh_site *", {"number": number})

    @contextmanager
    def current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def await_writers(self, array: DeviceArray) -> None:
        """On all streams, since many producers do not say which is theirs."""
        with self.current():
            _call("cuCtxSynchronize")

    def empty(self, like: DeviceArray, shape: Sequence[int], dtype: DType, strides: Sequence[int]) -> CudaArray:
        address = c_uint64()
        with self.current():
            _call("cuMemAlloc_v2", byref(address), c_size_t(max(math.prod(shape) * dtype.itemsize, 1)))
        array = CudaArray(address.value, tuple(shape), dtype, tuple(strides))
        weakref.finalize(array, self._free, address).atexit = False
        return array

    def _free(self, address: c_uint64) -> None:
        with suppress(RuntimeError), self.current():  # a forked child has no driver
            _call("cuMemFree_v2", address)

    def read(self, array: DeviceArray, start: int, into: np.ndarray[Any, Any]) -> None:
        with self.current():
            _call("cuMemcpyDtoH_v2", c_void_p(into.ctypes.data), c_uint64(start), c_size_t(into.nbytes))


class CudaArray:
    """A result on a CUDA device. `torch.as_tensor` and `cupy.asarray` take it without a copy."""

    def __init__(self, address: int, shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...]) -> None:
        self.shape, self.dtype, self.strides = shape, dtype, strides
        layout = {"shape": shape, "typestr": dtype.str, "descr": dtype.descr, "strides": strides}
        self.__cuda_array_interface__ = {**layout, "data": (address, False), "version": 3}

    def get(self) -> np.ndarray[Any, Any]:
        """A copy in the host's memory."""
        found: np.ndarray[Any, Any] = on_host(self)
        return found


def described(value: Any) -> DeviceArray:
    """Raises `TypeError` and `RuntimeError`."""
    if not hasattr(value, "__cuda_array_interface__"):
        tensor = dlpack.imported(value)
        strides = tensor.strides or _c_strides(tensor.dtype, tensor.shape)
        return DeviceArray(_Site(tensor.device), tensor, 0, tensor.address, tensor.dtype, tensor.shape, strides)
    interface, number = value.__cuda_array_interface__, c_int()
    if interface.get("mask") is not None:
        raise TypeError("it has a mask")
    (address, is_read_only), shape = interface["data"], tuple(interface["shape"])
    is_struct = interface["typestr"][1] == "V" and "descr" in interface
    dtype = np.lib.format.descr_to_dtype(interface["descr"]) if is_struct else np.dtype(interface["typestr"])
    if address:
        _call("cuPointerGetAttribute", byref(number), _DEVICE_ORDINAL, c_uint64(address))
    strides = tuple(interface.get("strides") or _c_strides(dtype, shape))
    return DeviceArray(_Site(number.value), value, 0, address, dtype, shape, strides, not is_read_only)


def _c_strides(dtype: DType, shape: Sequence[int]) -> tuple[int, ...]:
    return strides_in(range(len(shape)), dtype, shape)
