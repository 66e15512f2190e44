"""Arrays in a device's memory: pyopencl's, and CUDA's by DLPack or the CUDA array interface."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mdhcc.polyhedral.model.signatures import DType


class Site(ABC):
    """An OpenCL context with one of its devices, or a CUDA device. There is one object for each."""

    language: Literal["opencl", "cuda"]
    kind: str
    """For `--mdh-device`."""
    record: Any
    """The runtime's `struct mdh_site`."""

    @abstractmethod
    def await_writers(self, array: DeviceArray) -> None: ...

    @abstractmethod
    def empty(self, like: DeviceArray, shape: Sequence[int], dtype: DType, strides: Sequence[int]) -> Any:
        """A new array with no gaps."""

    @abstractmethod
    def read(self, array: DeviceArray, start: int, into: np.ndarray[Any, Any]) -> None:
        """Bytes of its buffer."""


@dataclass(frozen=True)
class DeviceArray:
    site: Site
    owner: Any
    buffer: int
    """OpenCL's handle. For CUDA it is zero, and the offset is an address."""
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_writable: bool = True

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first of its bytes in the buffer, and the one after its last."""
        if 0 in self.shape:
            return self.offset, self.offset
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        before, after = sum(each for each in reaches if each < 0), sum(each for each in reaches if each > 0)
        return self.offset + before, self.offset + after + self.dtype.itemsize

    def over(self, memory: np.ndarray[Any, Any], start: int) -> np.ndarray[Any, Any]:
        """The same layout in host memory, which stands for the buffer from `start` on."""
        view = np.ndarray(self.shape, self.dtype, memory, self.offset - start, self.strides)
        view.flags.writeable = self.is_writable
        return view


def device_array(value: Any) -> DeviceArray | None:
    if (module := sys.modules.get("pyopencl.array")) and isinstance(value, module.Array):
        from mdhcc.api import opencl_arrays

        return opencl_arrays.described(value)
    is_host = not hasattr(value, "__dlpack_device__") or value.__dlpack_device__()[0] in _DLPACK_HOSTS
    if is_host and not hasattr(value, "__cuda_array_interface__"):
        return None
    from mdhcc.api import cuda_arrays

    return cuda_arrays.described(value)


_DLPACK_HOSTS = (1, 3)
"""The CPU's memory, and that which CUDA has pinned."""


def on_host(value: Any) -> Any:
    """A copy of a device's array. Anything else stays as it is."""
    array = value if isinstance(value, DeviceArray) else device_array(value)
    if array is None:
        return value
    start, stop = array.span
    memory = np.empty(stop - start, np.uint8)
    if start < stop:
        array.site.await_writers(array)
        array.site.read(array, start, memory)
    return array.over(memory, start)
