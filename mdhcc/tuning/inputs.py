"""What a region is measured on: inputs that a program has saved, or ones that are made up for given sizes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER, Kind, Scalar
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, If, Place, Require, guarded
from mdhcc.polyhedral.snapshot import SLOT, Memory, Snapshot
from mdhcc.tuning.libraries import UntunableError

Bytes = NDArray[np.uint8]

PAGE = 4096
_LARGEST = 4 << 30
_APART = 9 * 64
"""Within their pages, so that made-up arrays do not all meet in the same sets of a cache."""
_CODES = {Kind.UNSIGNED: "u", Kind.POINTER: "u", Kind.FLOAT: "f", Kind.COMPLEX: "c"}


def dtype_of(scalar: Scalar) -> np.dtype[np.generic]:
    code = _CODES.get(scalar.kind, "i")
    return np.dtype(f"{code}{min(scalar.size, 8) if code in 'iu' else scalar.size}")


def slot_of(variable: Var, value: float) -> bytes:
    return np.array(value).astype(dtype_of(variable.type)).tobytes().ljust(SLOT, b"\0")


def number_in(slot: bytes) -> int:
    """An index, or an address."""
    return int.from_bytes(slot[:8], "little", signed=True)


@dataclass(frozen=True)
class Inputs:
    snapshot: Snapshot
    slots: Mapping[Var, bytes]
    contents: Sequence[Bytes]
    """For each of the snapshot's memories, from its first byte on."""

    @property
    def sizes(self) -> dict[str, int]:
        return {name: number_in(self.slots[variable]) for name, variable in self.snapshot.sizes.items()}

    def address(self, memory: Memory) -> int:
        """Of its first byte."""
        return number_in(self.slots[memory.base]) + number_in(self.slots[memory.ends.first])


def captured(snapshot: Snapshot, paths: Sequence[Path]) -> list[Inputs]:
    """The largest come first. Raises `UntunableError`."""
    return [_capture(snapshot, path) for path in sorted(paths, key=lambda path: (-path.stat().st_size, path))]


def _capture(snapshot: Snapshot, path: Path) -> Inputs:
    position, damaged = SLOT * len(snapshot.slots), UntunableError(f"'{path}' is damaged; capture its inputs again")
    if path.stat().st_size < max(position, 1):
        raise damaged
    data = np.memmap(path, np.uint8, "r")
    slots, contents = slots_in(snapshot.slots, data[:position].tobytes()), []
    for memory in snapshot.memories:
        contents.append(data[position : (position := position + _length(memory, slots))])
    if position != len(data):
        raise damaged
    return Inputs(snapshot, slots, contents)


def slots_in(variables: Sequence[Var], data: bytes) -> dict[Var, bytes]:
    return {variable: data[SLOT * number : SLOT * (number + 1)] for number, variable in enumerate(variables)}


def _length(memory: Memory, slots: Mapping[Var, bytes]) -> int:
    return max(number_in(slots[memory.ends.stop]) - number_in(slots[memory.ends.first]), 0)


@dataclass(frozen=True)
class Rehearsal:
    """The guard's arithmetic without its loads, which works out the snapshot's slots from a few given values."""

    block: Block
    given: Mapping[Var, bytes]

    @staticmethod
    def of(scop: Scop, snapshot: Snapshot, sizes: Mapping[str, int]) -> Rehearsal:
        """Raises `UntunableError` unless the sizes are enough."""
        if snapshot.reads_indices:
            raise UntunableError("it loads subscripts or pointers, which cannot be made up; use MDH_CAPTURE")
        loaded = {each.target for each in find(scop.guard, Assign) if find(each.value, Element)}
        block = tuple(_without_memory(scop.guard, loaded)) + snapshot.measuring
        ends = {end for memory in snapshot.memories for end in (memory.ends.first, memory.ends.stop)}
        arithmetic = tuple(statement for statement in block if not isinstance(statement, Require))
        needed = _sources(arithmetic, {*snapshot.sizes.values(), *ends})
        if missing := sorted({str(variable) for variable in needed} - sizes.keys()):
            example = ", ".join(f"{name}={sizes.get(name, '...')}" for name in [*sizes, *missing])
            raise UntunableError(f"its sizes are not known; add 'sizes({example})', or use MDH_CAPTURE")
        given = sorted(live_before(block, set(snapshot.slots)), key=lambda variable: variable.name)
        for each in (each for each in given if each.type.is_integer and str(each) in sizes):
            if sizes[str(each)] > np.iinfo(dtype_of(each.type).str).max:
                raise UntunableError(f"the size {sizes[str(each)]} is too large for the type of '{each}'")
        return Rehearsal(block, {each: slot_of(each, sizes.get(str(each), _usual(each.type))) for each in given})


def _without_memory(guard: Block, loaded: Set[Place]) -> Iterator[Assign | If | Require]:
    """Made-up arrays lie apart, so the tests on addresses go too."""
    for statement in guard:
        if isinstance(statement, If) and not find(statement.condition, Element):
            then, otherwise = (tuple(_without_memory(each, loaded)) for each in (statement.then, statement.otherwise))
            yield from find(guarded(statement.condition, then, otherwise), If)[:1]
        elif isinstance(statement, Assign) and isinstance(statement.target, Var) and statement.target not in loaded:
            yield statement
        elif isinstance(statement, Require) and statement.reason in ("stride", "wrap"):
            yield from [] if find(statement, Element) else [statement]


def _sources(block: Block, wanted: set[Var]) -> set[Var]:
    """The integers from outside the block on which these depend."""
    while more := {v for each in find(block, Assign) if each.target in wanted for v in each.value.variables} - wanted:
        wanted = wanted | more
    return {variable for variable in wanted - assigned(block) if variable.type != POINTER}


def _usual(scalar: Scalar) -> float:
    return 0.75 if scalar.kind in (Kind.FLOAT, Kind.COMPLEX) else 3


def made_up(snapshot: Snapshot, slots: Mapping[Var, bytes]) -> Inputs:
    """With the slots from a rehearsal, and with random numbers that suit roots, logarithms and divisions."""
    if sum(_length(memory, slots) for memory in snapshot.memories) > _LARGEST:
        raise UntunableError(f"at these sizes its arrays take more than {_LARGEST >> 30} GiB")
    generator, placed, contents, address = np.random.default_rng(0), dict(slots), [], PAGE
    for memory in snapshot.memories:
        first, length = number_in(slots[memory.ends.first]), _length(memory, slots)
        placed[memory.base] = slot_of(memory.base, address - (first - first % 64) * bool(length))
        contents.append(_filled(memory, first, length, generator))
        address += math.ceil(length / PAGE + 2) * PAGE + _APART
    return Inputs(snapshot, placed, contents)


def _filled(memory: Memory, first: int, length: int, generator: np.random.Generator) -> Bytes:
    """Each type fills its own fields of a struct."""
    data = np.zeros(length, np.uint8)
    fields = dict.fromkeys(_field(element, memory) for element in memory.elements)
    for scalar, offset, stride in fields:
        dtype, start = dtype_of(scalar), (offset - first) % stride
        count = max((length - start - dtype.itemsize) // stride + 1, 0)
        if count:
            view = np.ndarray(count, dtype, data, start, stride)
            view[:] = _numbers(scalar, count, generator)
    return data


def _field(element: Element, memory: Memory) -> tuple[Scalar, int, int]:
    """Its type, offset and period."""
    if all(other.type == element.type for other in memory.elements):
        return element.type, 0, element.type.size
    period = math.gcd(*(factor for monomial, factor in element.offset.terms if monomial))
    return element.type, element.offset.constant, period or 1 << 40


def _numbers(scalar: Scalar, count: int, generator: np.random.Generator) -> NDArray[np.generic]:
    if scalar.kind in (Kind.FLOAT, Kind.COMPLEX):
        return 0.05 + 0.9 * generator.random(count, np.float32)
    return generator.integers(1, 100, count, np.uint8)
