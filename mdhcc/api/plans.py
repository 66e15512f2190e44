"""One loaded kernel, ready for calls whose arguments have one layout."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mdhcc.api import sparse_arrays
from mdhcc.api.notation_recipes import NotationRecipe
from mdhcc.api.operands import Array, address_of
from mdhcc.api.recipes import Library
from mdhcc.api.settings import Settings
from mdhcc.frontend.notation.layouts import Compression, Layout, strides_in
from mdhcc.frontend.notation.programs import Program
from mdhcc.frontend.notation.regions import Placing
from mdhcc.frontend.notation.storage import Port
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.runtime.loader import FAULT, ffi

NO_RESULT = ffi.new(f"char[{FAULT.size}]")
"""Nothing is written to it."""


@dataclass(frozen=True)
class Question:
    """What a kernel is asked to formulate."""

    names: tuple[str, ...]
    layouts: tuple[Layout, ...]
    outputs: tuple[Layout, ...]
    settings: Settings
    entries: tuple[int, ...]
    """About how many each sparse operand stores."""


@dataclass(frozen=True)
class Result:
    """As the caller gets it."""

    shape: tuple[int, ...]
    placing: Placing


@dataclass(frozen=True)
class Formulation:
    """What a kernel makes of some arguments. It may see their memory in other shapes than theirs."""

    program: Program
    arguments: Sequence[str]
    """The program's inputs, in the caller's order."""
    layouts: tuple[Layout, ...]
    """Of the program's inputs, with all lengths and strides."""
    placings: tuple[Placing, ...]
    results: tuple[Result, ...]
    is_tiny: bool = False
    """Plain loops for any lengths and strides serve."""


@cache
def library(recipe: NotationRecipe) -> Library:
    return recipe.load()


class Plan:
    def __init__(self, recipe: NotationRecipe, formulation: Formulation, question: Question) -> None:
        stated, program = recipe.stated, recipe.program
        self.recipe, self.results, self.question = recipe, formulation.results, question
        self.dtypes: list[DType] = [stated.dtypes[name] for name in program.outputs]
        layouts = dict(zip(program.inputs, formulation.layouts, strict=True))
        self._numbers = {name: number for number, name in enumerate([*formulation.arguments, *program.outputs])}
        self._ports = [*stated.ports.values()]
        self._words = [1, *(_size(port, layouts) for port in self._ports)]
        self._pointers = [(at, self._numbers[port.array]) for at, port in enumerate(self._ports, 1) if port.dtype]
        self._pack = struct.Struct(f"={len(self._words)}q").pack
        self.strides = [
            () if isinstance(each.placing, Compression) else strides_in(_order(each), dtype, each.shape)
            for each, dtype in zip(self.results, self.dtypes, strict=True)
        ]
        self._outputs = [(each.shape, dtype, None, 0, strides) for each, dtype, strides in self._described()]
        self.functions: Any = None

    def _described(self) -> zip[tuple[Result, DType, tuple[int, ...]]]:
        return zip(self.results, self.dtypes, self.strides, strict=True)

    def load(self) -> None:
        self.functions = self.functions or library(self.recipe).functions

    def allocated(self) -> list[Array]:
        return [np.ndarray(*each) for each in self._outputs]

    def packed(self, arrays: Sequence[Array]) -> bytes:
        """The inputs, and then the outputs."""
        words = self._words.copy()
        for position, number in self._pointers:
            words[position] = address_of(arrays[number])
        return self._pack(*words)

    def run(self, arrays: Sequence[Array]) -> None:
        self.functions.mdh_call(0, self.packed(arrays), NO_RESULT)

    def run_sparse(self, operands: Sequence[Any], output: Array | None) -> Any:
        """With no output, the one result is sparse."""
        words, cells = self._words.copy(), {role: np.zeros(1, np.int64) for role in sparse_arrays.ROLES}
        held: list[Any] = [*operands, output]
        for position, port in enumerate(self._ports, 1):
            value = held[self._numbers[port.array]]
            if port.role == "count":
                words[position] = value.nnz
            elif port.dtype:
                part = cells[port.role] if value is None else sparse_arrays.part(value, port.role, port.axis)
                words[position] = address_of(part)
        self.functions.mdh_call(0, self._pack(*words), NO_RESULT)
        if output is not None:
            return output
        return sparse_arrays.adopted(self.results[0].shape, self.dtypes[0], {k: int(v[0]) for k, v in cells.items()})


def _order(result: Result) -> Sequence[int]:
    return result.placing if isinstance(result.placing, tuple) else range(len(result.shape))


def _size(port: Port, layouts: Mapping[str, Layout]) -> int:
    if port.role not in ("length", "stride"):
        return 0
    layout = layouts[port.array]
    return layout.lengths[port.axis] if port.role == "length" else layout.steps[port.axis] // layout.dtype.itemsize
