"""The devices that a unit is compiled for, and the listing of `--mdh-devices`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from mdhcc.failure import Failure
from mdhcc.polyhedral.device import (
    DEFAULT_CUDA,
    OLDEST_CUDA,
    OPENCL_CPU,
    OPENCL_GPU,
    Device,
    Language,
    cuda_device,
)
from mdhcc.polyhedral.machine import KIB
from mdhcc.wrapper import nvcc
from mdhcc.wrapper.drivers import DriverError, Installed, installed

_DEFAULTS = {Language.OPENCL: OPENCL_GPU, Language.CUDA: cuda_device(DEFAULT_CUDA)}
_TITLES = {Language.OPENCL: "OpenCL", Language.CUDA: "CUDA"}


def wanted(languages: set[str], name: str) -> tuple[Device, ...]:
    return tuple(chosen(language, name) for language in Language if language in languages)


def chosen(language: Language, name: str) -> Device:
    """The device that `--mdh-device` names. A name for the other language leaves this one native."""
    if language is Language.CUDA and name.startswith("sm_"):
        if (capability := int(name.removeprefix("sm_"))) < OLDEST_CUDA:
            raise Failure(f"'--mdh-device={name}' is not supported; the oldest CUDA device is sm_{OLDEST_CUDA}")
        return cuda_device(capability)
    named = (device for device in (OPENCL_GPU, OPENCL_CPU) if (device.language, device.name) == (language, name))
    return next(named, None) or _native(language) or _DEFAULTS[language]


def _native(language: Language) -> Device | None:
    """The first device that the program would use on this machine."""
    first = re.match(r"\s*(\d+)", os.environ.get("MDH_DEVICES", ""))
    try:
        return installed(language)[int(first[1]) if first else 0].kind
    except (DriverError, IndexError):
        return None


def listing() -> str:
    lines = [line for language in Language for line in _section(language)]
    return "\n".join([*lines, f"nvcc: {nvcc.locate() or 'not found; the CUDA target needs it'}"])


def _section(language: Language) -> Iterator[str]:
    try:
        devices, problem = installed(language), "no device"
    except DriverError as error:
        devices, problem = [], str(error)
    fallback = f" {problem}; code is built for --mdh-device={_DEFAULTS[language].name}"
    yield f"{_TITLES[language]}:{'' if devices else fallback}"
    for number, device in enumerate(devices):
        yield f"  {number}: {device.name}"
        yield from (f"     {label:<15}{value}" for label, value in _facts(device).items())


def _facts(device: Installed) -> dict[str, object]:
    return {
        "--mdh-device": device.kind.name if device.kind else f"none: it is older than sm_{OLDEST_CUDA}",
        "compute units": device.compute_units,
        "memory": f"{device.memory_bytes // KIB**2} MiB",
        "local memory": f"{device.local_bytes // KIB} KiB",
        "work-group": f"up to {device.most_items} work-items",
        "double": "yes" if device.has_double else "no",
    }
