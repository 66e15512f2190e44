"""A unit's device code. nvcc compiles only the CUDA kernels, so the program needs no library of the toolkit."""

from __future__ import annotations

import os
from dataclasses import replace

from mdhcc.failure import Failure
from mdhcc.polyhedral.device import Device, Language, MatrixUnit
from mdhcc.translation import Translation
from mdhcc.wrapper import devices, nvcc
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.splice import GeneratedCodeError

_SOURCE = "kernels.cu"
_FLAGS = ("-fmad=false", "-w", f"-Xcicc=--orig_src_path_name={_SOURCE}")
"""The names of static symbols hold a hash of the source's path, which the last flag makes the same in every run."""

_BYTES_IN_A_LINE = 256
_ESCAPES = [f"\\{byte:o}" for byte in range(256)]


def with_image(job: Job, translation: Translation) -> Translation:
    """Define `mdh_cuda_image`, if the prelude needs it. Hosts read a string far faster than a list of numbers."""
    source = dict(translation.kernels).get(Language.CUDA)
    if source is None:
        return translation
    image = _compiled(job, source, "fatbin")
    rows = (image[start : start + _BYTES_IN_A_LINE] for start in range(0, len(image), _BYTES_IN_A_LINE))
    literals = "\n".join('"' + "".join(_ESCAPES[byte] for byte in row) + '"' for row in rows)
    definition = f"__extension__ static const char mdh_cuda_image[] __attribute__((__aligned__(16))) =\n{literals};\n"
    return replace(translation, prelude=definition + translation.prelude)


def sources(job: Job, translation: Translation) -> str:
    if not translation.kernels:
        raise Failure(f"'{job.source.value}' has no device code; mark a region, and use --mdh-target=opencl or cuda")
    return "\n".join(source for _, source in translation.kernels)


def ptx(job: Job, translation: Translation) -> str:
    source = dict(translation.kernels).get(Language.CUDA)
    if source is None:
        raise Failure(f"'{job.source.value}' has no CUDA code to make PTX of; mark a region, and use --mdh-target=cuda")
    return os.fsdecode(_compiled(job, source, "ptx"))


def _compiled(job: Job, source: str, form: str) -> bytes:
    device = devices.chosen(Language.CUDA, job.options.device)
    flags = [f"-{form}", *_FLAGS, _architecture(device)]
    key = (source, flags, nvcc.stamp())
    if stored := job.cache.get(key):
        return stored
    file, output = job.folder / _SOURCE, job.folder / f"kernels.{form}"

    def complaint_about(text: str) -> str | None:
        file.write_bytes(os.fsencode(text))
        return nvcc.complaint([*flags, "-o", str(output), str(file)])

    if complaint := complaint_about(source):
        if trouble := complaint_about(""):  # so the kernels are not to blame
            raise Failure(f"'{nvcc.locate()}' cannot compile for --mdh-device={device.name}:\n{trouble}")
        raise GeneratedCodeError(complaint)
    result = output.read_bytes()
    job.cache.put(key, result)
    return result


def _architecture(device: Device) -> str:
    """With PTX, which the driver compiles for later devices, unless the code may have instructions that those lack."""
    number = device.name.removeprefix("sm_")
    if device.matrix_unit is MatrixUnit.WARP_GROUP:
        return f"-gencode=arch=compute_{number}a,code=sm_{number}a"
    return f"-gencode=arch=compute_{number},code=[sm_{number},compute_{number}]"
