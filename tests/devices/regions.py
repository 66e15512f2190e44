"""The regions of a C file, analysed and placed on a device, without compiling anything."""

import subprocess
from dataclasses import replace

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.device import OPENCL_CPU, OPENCL_GPU, cuda_device
from mdhcc.polyhedral.gpu.mapping import UNITS, spell
from mdhcc.polyhedral.gpu.offloaded import kernels_of
from mdhcc.polyhedral.gpu.scripts import steer
from mdhcc.polyhedral.gpu.separation import separate
from mdhcc.polyhedral.gpu.space import spaces
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.targets.devices import offload
from tests.analysis.regions import host_macros, modelled
from tests.toolchain import HOSTS, need

DEVICES = {device.name: device for device in (OPENCL_GPU, OPENCL_CPU, *map(cuda_device, (75, 80, 90)))}


def analysed_regions(source, *flags):
    command = [need(*HOSTS["gcc"], *HOSTS["clang"]), "-E", "-DOMP(...)=", *flags, source]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [analyse(extract(region.outcome)) for region in regions(text, host_macros(), ())]


def commands(text):
    """As the front end cuts them up."""
    return modelled("for (int i = 0; i < n; i++) x[i] = 0;", f"schedule({text})").clauses.schedule


def placed(scop, device, text="", tuned=()):
    """With these commands for the device in the region's clause."""
    clauses = replace(scop.clauses, schedule=commands(f"on({device.language}); {text}"))
    return offload(replace(scop, clauses=clauses), device, tuned).placed.block


def kernels(scop, device, text="", tuned=()):
    return kernels_of(placed(scop, device, text, tuned))


def pasted_back(found, scripts, device, scop):
    """Each kernel's mappings, from the text of scripts that hold a version for each kernel."""
    sometimes = compare(Op.LESS, UNITS, 7)
    texts = ("; ".join(map(spell, versions)) for versions in scripts)
    steered = steer(tuple(found), [(sometimes, commands(text)) for text in texts], device, separate(scop)[0])
    return [[version.mapping for version in kernel.versions[: len(scripts)]] for kernel in steered]


def spaces_of(scop, device, **sizes):
    """A loop whose extent these sizes do not decide counts as 50 iterations."""

    def trips(loop):
        known = {each: index(sizes[str(each)]) for each in loop.extent.variables if str(each) in sizes}
        return substitute(loop.extent, known).value or 50

    return spaces(placed(scop, device), device, scop, trips)


def with_schedules(source, device, choose, *flags):
    """The file's text, with the commands that `choose` gives for each region."""
    lines = source.read_text().splitlines()
    for scop in analysed_regions(source, *flags):
        lines[scop.location.line - 1] += f" schedule(on({device.language}); {choose(scop)})"
    return "\n".join(lines) + "\n"
