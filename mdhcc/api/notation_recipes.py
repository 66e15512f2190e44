"""The recipe of a program in `md_hom` notation, for some layouts of its arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mdhcc.api import exports
from mdhcc.api.recipes import Recipe, Translated, with_device_code
from mdhcc.frontend.notation.layouts import Layout
from mdhcc.frontend.notation.numbers import scalar_of
from mdhcc.frontend.notation.programs import Program
from mdhcc.frontend.notation.regions import Placing, Stated, stated
from mdhcc.frontend.notation.storage import Port
from mdhcc.polyhedral.model.diagnostics import LocatedError, Severity
from mdhcc.polyhedral.model.nodes import allow_deep_trees
from mdhcc.polyhedral.model.scop import StatedRegion
from mdhcc.polyhedral.model.signatures import DType, Number, Signature
from mdhcc.translation import Request, Translation
from mdhcc.wrapper.job import Job

if TYPE_CHECKING:
    from mdhcc.backends.openmp import Kernel

_FUNCTION = "mdh_computation"
_KEYWORDS = re.compile(
    r"mdh_.*|auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long"
    r"|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while"
)


@dataclass(frozen=True)
class NotationRecipe(Recipe):
    """Its `text` is empty, and only shows the host's macros."""

    file: str
    program: Program
    layouts: tuple[Layout, ...]
    placings: tuple[Placing, ...]

    @cached_property
    def stated(self) -> Stated:
        return stated(self.program, self.layouts, self.placings, self.file)

    def request(self, job: Job) -> Request:
        from mdhcc.wrapper.devices import wanted

        return replace(super().request(job), devices=wanted({job.options.target}, job.options.device), auto=False)

    def key(self, job: Job, request: Request) -> object:
        return super().key(job, request), self.file, self.stated.region.text

    def regions(self, request: Request) -> Sequence[StatedRegion]:
        return [self.stated.region]

    def listing(self, job: Job, file: str) -> bytes:
        return self.stated.region.text.encode()

    def translated(self, job: Job, request: Request, has_entry: bool) -> Translated:
        from mdhcc.backends.entries import entry
        from mdhcc.polyhedral.model.interfaces import Interface

        words = [Number(name, np.dtype(np.int64), "void *" if port.dtype else "long") for name, port in self._ports]
        signature = Signature(_FUNCTION, "", self.file, range(0), tuple(words))
        opening = entry([Interface(signature)], request.devices[0].language if request.devices else None)
        translation, kernel = self._translation(request, [opening.definitions] * has_entry)
        function = f"static {self._definition(_FUNCTION, kernel)}" if kernel else ""
        return Translated(translation, function + opening.ending, (signature,))

    def export(self, path: Path, name: str, description: str) -> tuple[Path, Path]:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or _KEYWORDS.fullmatch(name):
            raise ValueError(f"{name!r} cannot be the name of a C function; give another as 'name'")
        recipe = self.portable()
        with recipe.job() as (job, request):
            recipe.checked(job, request)
            translation, kernel = recipe._translation(request, [])
            assert kernel
            code = f"{with_device_code(job, translation).prelude}\n{self._definition(name, kernel)}"
        return exports.write(path, code, [], [f"{exports.comment(description)}\n{self._heading(name)};"])

    @property
    def _ports(self) -> Iterator[tuple[str, Port]]:
        return iter(self.stated.ports.items())

    def _translation(self, request: Request, extra: Sequence[str]) -> tuple[Translation, Kernel | None]:
        from mdhcc.backends import residents
        from mdhcc.pipeline import compile_region
        from mdhcc.report import render
        from mdhcc.runtime.headers import prelude
        from mdhcc.targets.dispatch import device_sources

        allow_deep_trees()
        try:
            compiled = compile_region(self.stated.region, 0, request, bool(request.devices))
        except LocatedError as error:
            return Translation("", (), (error.diagnostic(Severity.ERROR),)), None
        definitions = [*[residents.DEFINITIONS] * bool(request.devices), compiled.kernel.definitions, *extra]
        report = render([compiled.entry], request.report) if request.report else ""
        programs = device_sources(compiled.kernel.programs)
        translation = Translation(prelude(definitions), (), tuple(compiled.warnings), report, programs)
        return replace(translation, keys=(compiled.key,)), compiled.kernel

    def _definition(self, name: str, kernel: Kernel) -> str:
        """Its region has no `Require`, and so always runs."""
        return f"{self._heading(name)}\n{{\n  (void){kernel.call};\n}}\n"

    def _heading(self, name: str) -> str:
        return f"void {name}({', '.join(self._parameter(*each) for each in self._ports)})"

    def _parameter(self, name: str, port: Port) -> str:
        if port.dtype is None:
            return f"long {name}"
        is_output = port.array in self.program.outputs
        is_set = any(capture.variable == port.variable for capture in self.stated.region.scop.outputs)
        return f"{'const ' * (not is_output)}{_c_type(port.dtype)} *{'*' * is_set}{name}"


def _c_type(dtype: DType) -> str:
    """A `float16` is its bits."""
    from mdhcc.backends.c.spelling import scalar_type

    return "void" if dtype.kind == "V" else scalar_type(scalar_of(dtype))
