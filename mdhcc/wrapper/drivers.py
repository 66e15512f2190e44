"""Asks the OpenCL and CUDA drivers for their devices, in the order in which `MDH_DEVICES` numbers them."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING

from mdhcc.polyhedral.device import OLDEST_CUDA, OPENCL_CPU, OPENCL_GPU, Device, Language, cuda_device

if TYPE_CHECKING:
    import pyopencl

_FLOAT_BYTES, _NARROWEST_VECTOR_BYTES = 4, 16
_CUDA_ERROR_NO_DEVICE = 100


class DriverError(Exception):
    """The driver is missing, or does not work."""


@dataclass(frozen=True)
class Installed:
    """A device of this machine."""

    name: str
    compute_units: int
    memory_bytes: int
    local_bytes: int
    most_items: int
    has_double: bool
    kind: Device | None
    """None if it is too old for mdhcc."""


class _CudaAttribute(IntEnum):
    MOST_THREADS = 1
    MULTIPROCESSORS = 16
    MAJOR = 75
    MINOR = 76
    MOST_SHARED_BYTES = 97


@cache
def installed(language: Language) -> list[Installed]:
    return {Language.OPENCL: _opencl_devices, Language.CUDA: _cuda_devices}[language]()


def _opencl_devices() -> list[Installed]:
    try:
        import pyopencl
    except (ImportError, OSError) as error:
        raise DriverError(f"pyopencl cannot be loaded ({error})") from error
    try:
        devices = [device for platform in pyopencl.get_platforms() for device in platform.get_devices()]
        return list(map(opencl_device, sorted(devices, key=lambda device: not device.type & pyopencl.device_type.GPU)))
    except pyopencl.Error as error:
        raise DriverError(f"no driver ({error})") from error


def opencl_device(device: pyopencl.Device) -> Installed:
    from pyopencl import device_type

    kind = OPENCL_GPU
    if device.type & device_type.CPU and not device.type & device_type.GPU:  # a simulator claims to be both
        vector_bytes = max(_FLOAT_BYTES * device.native_vector_width_float, _NARROWEST_VECTOR_BYTES)
        kind = replace(OPENCL_CPU, vector_bytes=vector_bytes)
    return Installed(
        device.name.strip(),
        device.max_compute_units,
        device.global_mem_size,
        device.local_mem_size,
        device.max_work_group_size,
        "cl_khr_fp64" in device.extensions.split(),
        kind,
    )


def _cuda_devices() -> list[Installed]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DriverError("no driver (libcuda.so.1 cannot be loaded)") from error
    if driver.cuInit(0) == _CUDA_ERROR_NO_DEVICE:
        return []
    count = ctypes.c_int()
    _call(driver, "cuDeviceGetCount", ctypes.byref(count))  # this repeats any other failure of cuInit
    return [_cuda_device(driver, number) for number in range(count.value)]


def _cuda_device(driver: ctypes.CDLL, number: int) -> Installed:
    handle, name, memory = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_size_t()
    _call(driver, "cuDeviceGet", ctypes.byref(handle), number)
    _call(driver, "cuDeviceGetName", name, len(name), handle)
    _call(driver, "cuDeviceTotalMem_v2", ctypes.byref(memory), handle)

    def attribute(which: _CudaAttribute) -> int:
        value = ctypes.c_int()
        _call(driver, "cuDeviceGetAttribute", ctypes.byref(value), which, handle)
        return value.value

    capability = 10 * attribute(_CudaAttribute.MAJOR) + attribute(_CudaAttribute.MINOR)
    return Installed(
        name.value.decode(errors="replace"),
        attribute(_CudaAttribute.MULTIPROCESSORS),
        memory.value,
        attribute(_CudaAttribute.MOST_SHARED_BYTES),
        attribute(_CudaAttribute.MOST_THREADS),
        has_double=True,
        kind=cuda_device(capability) if capability >= OLDEST_CUDA else None,
    )


def _call(driver: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := driver[function](*arguments):
        raise DriverError(f"the driver does not work ({function} gives error {status})")
