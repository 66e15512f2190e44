"""What the strategies and the back end know of an OpenCL or CUDA device."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from mdhcc.polyhedral.machine import KIB


class Language(StrEnum):
    OPENCL = "opencl"
    CUDA = "cuda"


class MatrixUnit(Enum):
    """The instructions for tensor cores."""

    NONE = auto()
    WARP = auto()
    """`mma`: a warp multiplies fragments that it holds in registers."""
    WARP_GROUP = auto()
    """`wgmma` as well: four warps multiply tiles where they lie in local memory."""


@dataclass(frozen=True)
class Device:
    """A kind of device. How many compute units it has is asked at run time."""

    name: str
    """As `--mdh-device` spells it. For CUDA, nvcc's name of the architecture."""
    language: Language
    registers: int
    """The 32-bit words that a work-item can hold."""
    local_bytes: int
    """For a work-group. Zero where local memory is no faster than any other."""
    vector_bytes: int = 16
    """The widest access of one work-item."""
    warp: int = 32
    """Work-items whose neighbouring accesses coalesce. On a processor, one."""
    shuffles: bool = False
    asynchronous_copies: bool = False
    matrix_unit: MatrixUnit = MatrixUnit.NONE

    @property
    def title(self) -> str:
        """In reports and tuning records."""
        return f"{self.language} {self.name}"


OPENCL_GPU = Device("gpu", Language.OPENCL, 128, 32 * KIB)
"""What GPUs commonly offer, with work-groups of 256 items."""
OPENCL_CPU = Device("cpu", Language.OPENCL, 256, 0, vector_bytes=32, warp=1)

OLDEST_CUDA, DEFAULT_CUDA = 75, 80
"""Compute capabilities. The driver compiles the default's PTX for any later device."""


def cuda_device(capability: int) -> Device:
    """For `sm_90`, say 90. Code for `sm_80` has to run on 8.6 too, which has less shared memory."""
    shared = 64 if capability < 80 else 227 if 90 <= capability < 120 else 99
    unit = MatrixUnit.WARP_GROUP if capability == 90 else MatrixUnit.WARP if capability >= 80 else MatrixUnit.NONE
    return Device(
        f"sm_{capability}",
        Language.CUDA,
        255,
        shared * KIB,
        shuffles=True,
        asynchronous_copies=capability >= 80,
        matrix_unit=unit,
    )
