"""pyopencl's arrays. Kernels run in their context."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyopencl
import pyopencl.array

from mdhcc.api.device_arrays import DeviceArray, Site
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.runtime.loader import ffi
from mdhcc.wrapper.drivers import opencl_device


@cache
class _Site(Site):
    language = "opencl"

    def __init__(self, context: pyopencl.Context, device: pyopencl.Device) -> None:
        kind = opencl_device(device).kind
        self.kind, self._queue = kind.name if kind else "gpu", pyopencl.CommandQueue(context, device)
        handles = (ffi.cast("void *", each.int_ptr) for each in (context, device))
        self.record = ffi.new("struct mdh_site *", (ffi.NULL, *handles, 0))

    def await_writers(self, array: DeviceArray) -> None:
        array.owner.finish()
        if array.owner.queue:
            array.owner.queue.finish()

    def empty(self, like: DeviceArray, shape: Sequence[int], dtype: DType, strides: Sequence[int]) -> Any:
        queue, allocator = like.owner.queue or self._queue, like.owner.allocator
        return pyopencl.array.Array(queue, tuple(shape), dtype, allocator=allocator, strides=tuple(strides))

    def read(self, array: DeviceArray, start: int, into: np.ndarray[Any, Any]) -> None:
        pyopencl.enqueue_copy(self._queue, into, array.owner.base_data, src_offset=start)


def described(array: Any) -> DeviceArray:
    """Raises `TypeError`."""
    if array.size and not isinstance(array.base_data, pyopencl.MemoryObjectHolder):
        raise TypeError("its memory is not an OpenCL buffer")
    site = _Site(array.context, array.queue.device if array.queue else array.context.devices[0])
    buffer, offset = (array.base_data.int_ptr, array.offset) if array.size else (0, 0)
    return DeviceArray(site, array, buffer, offset, array.dtype, tuple(array.shape), tuple(array.strides))
