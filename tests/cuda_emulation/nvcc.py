#!/usr/bin/env python3
"""Stands in for `nvcc -fatbin -o OUT IN.cu`. OUT is a shared object for this machine, after its size in 8 bytes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import ptx

FLAGS = (
    "-std=c++17 -O1 -march=native -w -pipe -fPIC -shared -nostdlib -s -fno-exceptions -fno-math-errno "
    "-ffp-contract=off -fno-strict-aliasing -fwrapv -fsanitize=alignment -fsanitize-undefined-trap-on-error"
)
KERNEL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\((\d+)[^)]*\)\s*)?(\w+)\s*\(")
SHARED_ARRAY = re.compile(r"extern\s+__shared__\s+(?:__align__\(\d+\)\s+)?([\w ]+?)\s+(\w+)\[\];")


def translate(source: str) -> str:
    """C++ with the same line numbers, followed by the records that the driver looks up."""
    code = SHARED_ARRAY.sub(r"\1 *const \2 = (\1 *)emulation::shared_memory;", ptx.rewrite(source))
    records = [f"EMULATION_KERNEL({name}, {bound or 1024})" for bound, name in KERNEL.findall(source)]
    return "\n".join([code, *records, ""])


def architecture_macros(arguments: list[str]) -> list[str]:
    """Of the architectures asked for, only the one that the emulated device would choose is compiled."""
    device = int(os.environ.get("CUDA_EMULATION_CAPABILITY", "9.0").replace(".", ""))
    flags = " ".join(argument for argument in arguments if "/" not in argument)
    asked = [(int(number), suffix) for number, suffix in re.findall(r"\b(?:compute|sm)_(\d+)(a?)", flags)]
    usable = [(number, suffix) for number, suffix in asked if number == device or (number < device and not suffix)]
    chosen = max(usable or asked or [(device, "a")])
    return [f"-D__CUDA_ARCH__={chosen[0]}0", *(["-D__CUDA_ARCH_FEAT_SM90_ALL"] if chosen == (90, "a") else [])]


def main(arguments: list[str]) -> int | str:
    if arguments == ["--version"]:
        print("Cuda compilation tools, release 13.0, emulated")
        return 0
    if "-fatbin" not in arguments or "-o" not in arguments[:-2]:
        return "usage: nvcc.py -fatbin [FLAGS] -o OUT IN.cu"
    source, output = Path(arguments[-1]), Path(arguments[arguments.index("-o") + 1])
    try:
        code = f'#line 1 "{source}"\n{translate(source.read_text())}'
    except ptx.Unsupported as error:
        return f"{source}: error: {error}"
    macros = [*architecture_macros(arguments), *(flag for flag in arguments if flag.startswith("-D"))]
    header = Path(__file__).resolve().with_name("intrinsics.h")
    command = ["g++", *FLAGS.split(), *macros, "-include", header, "-o", output, "-xc++", "-", "-lm", "-lgcc"]
    status = subprocess.run(command, input=code, text=True).returncode
    if status == 0:
        image = output.read_bytes()
        output.write_bytes(len(image).to_bytes(8, sys.byteorder) + image)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
