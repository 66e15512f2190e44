"""`mdhcc.compile`, and the unit that it returns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mdhcc.api import exports
from mdhcc.api.c_functions import Function, Loaded
from mdhcc.api.c_recipes import UnitRecipe
from mdhcc.api.kernels import Kernel
from mdhcc.api.recipes import Recipe, Text
from mdhcc.api.settings import Settings, Target


def compile(source: str | bytes | os.PathLike[str], *, target: Target = "openmp", flags: Sequence[str] = ()) -> Unit:
    """Builds C text or a C file, as `mdhcc -O2 -march=native -shared FLAGS` would, and loads it.

    A string is a path unless it holds a line break, a brace or a semicolon. Raises `CompileError`.

    >>> import numpy as np
    >>> unit = compile('''
    ... float total(int n, const float x[n])
    ... {
    ...     float sum = 0;
    ... #pragma mdh (+:sum)
    ...     for (int i = 0; i < n; ++i)
    ...         sum += x[i];
    ...     return sum;
    ... }''')
    >>> unit.total(4, np.ones(4, np.float32))
    4.0
    """
    settings = Settings.of(target, flags)
    if isinstance(source, str) and (not source or {*source} & {*"\n{;"}):
        source = source.encode("utf-8", "surrogateescape")
    if isinstance(source, bytes):
        return Unit(UnitRecipe(settings, Text.read(settings, "-", source)))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"'source' must be C text or a path, not {type(source).__name__!r}")
    if not os.path.isfile(source):
        raise FileNotFoundError(f"there is no file {os.fspath(source)!r}")
    return Unit(UnitRecipe(settings, Text.read(settings, os.path.abspath(source), None)))


class Unit(Kernel):
    """Its attributes are its functions. One that is named like a method hides that; `unit["name"]` always works."""

    def __init__(self, recipe: UnitRecipe) -> None:
        loaded = Loaded(recipe)
        functions = {each.name: Function(loaded, number) for number, each in enumerate(loaded.library.signatures)}
        vars(self).update({name: each for name, each in functions.items() if not hasattr(Unit, name) or name[0] != "_"})
        self.__loaded, self.__functions = loaded, functions

    def __getattr__(self, name: str) -> Function:
        listed = ", ".join(vars(self).get("_Unit__functions", ())) or "none"
        raise AttributeError(f"the unit has no function {name!r}; it has {listed}")

    def __getitem__(self, name: str) -> Function:
        return self.__functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __repr__(self) -> str:
        return f"<mdhcc.Unit with {', '.join(self) or 'no functions'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Unit, (self.__loaded.recipe,)

    def _recipe_for(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Recipe:
        return self.__loaded.recipe

    def export(self, path: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Writes what `--mdh-emit` would, for any processor, and a header beside it. Returns the two paths."""
        return self.__loaded.recipe.export(exports.source_path(path))
