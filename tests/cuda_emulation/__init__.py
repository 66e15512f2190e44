"""CUDA on the CPU: stand-ins for nvcc and for the driver's library. See README.md."""

import fcntl
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Fibers jump between stacks, which shadow stacks forbid. They also outlive a dlclose.
FLAGS = "-std=c++20 -O2 -ftree-vectorize -fno-strict-aliasing -fcf-protection=none -fPIC -shared -Wl,-z,nodelete"


def environment(folder) -> dict[str, str]:
    """The variables that send mdhcc and its programs to the emulation, which is built in `folder` if need be."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    _build(folder / "libcuda.so.1")
    libraries = filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])
    return {"MDHCC_NVCC": str(HERE / "nvcc.py"), "LD_LIBRARY_PATH": os.pathsep.join(libraries)}


def _build(library: Path) -> None:
    sources = sorted(HERE.glob("driver/*.cpp"))
    changed = max(path.stat().st_mtime for path in [*sources, *HERE.rglob("*.h")])
    with library.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test workers may share the folder
        if not library.exists() or library.stat().st_mtime < changed:
            # As one unit, the standard headers are parsed once.
            unit = "".join(f'#include "{source}"\n' for source in sources)
            command = ["g++", *FLAGS.split(), f"-Wl,-soname,{library.name}", "-o", library, "-xc++", "-"]
            subprocess.run(command, input=unit, text=True, check=True)
