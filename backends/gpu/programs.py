"""The source of a region's kernels, and of a whole unit's."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import cgen

from mdhcc.backends import cuda, opencl
from mdhcc.backends.gpu.ir import Kernel
from mdhcc.backends.gpu.likeness import anonymous, outline
from mdhcc.backends.gpu.printing import Program
from mdhcc.polyhedral.device import Language

_PRINTERS = {Language.OPENCL: opencl.OpenclPrinter, Language.CUDA: cuda.CudaPrinter}


def add_kernel(program: Program, kernel: Kernel) -> int:
    """Gives its number, which may be that of an earlier kernel with the same parameters and the same code."""
    for number, other in enumerate(program.kernels.values()):
        if outline(other) == outline(kernel) and _code(other, program.language) == _code(kernel, program.language):
            return number
    name = f"{program.prefix}_kernel{len(program.kernels)}"
    program.definitions.append(_PRINTERS[program.language](program, kernel).definition(name))
    program.kernels[name] = kernel
    return len(program.kernels) - 1


@lru_cache(maxsize=64)
def _code(kernel: Kernel, language: Language) -> str:
    return str(_PRINTERS[language](Program("", language), anonymous(kernel)).definition(""))


def sources(programs: Sequence[Program]) -> tuple[tuple[str, str], ...]:
    """By language."""
    groups = {language: [program for program in programs if program.language is language] for language in Language}
    return tuple((language.value, source(group)) for language, group in groups.items() if group)


def source(programs: Sequence[Program]) -> str:
    support = {name: text for program in programs for name, text in program.support.items()}
    kernels = cgen.Collection([definition for program in programs for definition in program.definitions])
    return "\n".join([_PRINTERS[programs[0].language].preamble, *support.values(), "", str(kernels)])
