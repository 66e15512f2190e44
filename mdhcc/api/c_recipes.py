"""The recipe of a unit in C."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mdhcc.api import exports
from mdhcc.api.recipes import Recipe, Translated, host_remarks
from mdhcc.translation import Request
from mdhcc.wrapper import reuse
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Kind

if TYPE_CHECKING:
    from mdhcc.frontend.lowered import LoweredRegion

_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<([^>\n]+)>", re.MULTILINE)


@dataclass(frozen=True)
class UnitRecipe(Recipe):
    def translated(self, job: Job, request: Request, has_entry: bool) -> Translated:
        if not has_entry:
            return Translated(job.untranslated if job.options.off else reuse.translated(request, job.cache), "", ())
        from mdhcc.backends.entries import entry
        from mdhcc.frontend.interfaces.functions import interfaces
        from mdhcc.frontend.unit import Unit
        from mdhcc.runtime.headers import prelude
        from mdhcc.units import translate

        remarks, functions = host_remarks(job), [*interfaces(Unit(request.text, request.macros, request.flags))]
        opening = entry(functions, request.devices[0].language if request.devices else None)
        if job.options.off:
            translation = replace(job.untranslated, prelude=prelude([opening.definitions]))
        else:
            translation = translate(request, extra=[opening.definitions])
        is_whole = not (translation.diagnostics or job.options.off)
        signatures = tuple(each.signature if is_whole else each.signature.unconfined() for each in functions)
        return Translated(translation, opening.ending, signatures, remarks)

    def regions(self, request: Request) -> Sequence[LoweredRegion]:
        from mdhcc.units import translate

        found: list[LoweredRegion] = []
        translate(replace(request, auto=False), found.append)
        return found

    def listing(self, job: Job, file: str) -> bytes:
        return job.source_bytes(job.real_name(file))

    def export(self, path: Path) -> tuple[Path, Path]:
        from mdhcc.frontend.interfaces.declarations import type_definitions
        from mdhcc.frontend.interfaces.functions import interfaces
        from mdhcc.frontend.unit import Unit
        from mdhcc.wrapper.emit import as_c

        recipe = self.portable()
        with recipe.job() as (job, request):
            files = {line.file for line in job.unit.lines if line.kind is Kind.MARKER and os.path.isfile(line.file)}
            for target in (each for each in (path, path.with_suffix(".h")) if each.exists()):
                if any(map(target.samefile, files)):
                    raise ValueError(f"'path' would overwrite {str(target)!r}, which is part of the source")
            unit = Unit(request.text, request.macros, request.flags)
            heads = (each.signature.declaration for each in interfaces(unit))
            prototypes = (f"{head};" for head in heads if "static" not in _words(head))
            declarations = [*type_definitions(unit.bindings.file), *prototypes]
            code = as_c(job, recipe.checked(job, request).translation)
            return exports.write(path, code, _system_headers(job, files), declarations)


def _words(head: str) -> list[str]:
    return head.partition("(")[0].split()


def _system_headers(job: Job, files: set[str]) -> list[str]:
    """Those that the user's own files name, and that the preprocessor has read."""
    own = dict.fromkeys(line.file for line in job.unit.lines if not line.in_system_header)
    named = (name for file in own for name in _INCLUDE.findall(os.fsdecode(job.source_bytes(file))))
    return [name for name in dict.fromkeys(named) if any(file.endswith(f"/{name}") for file in files - own.keys())]
