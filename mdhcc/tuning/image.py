"""The file from which `runtime/trial.c` fills its memory: a frame of slots, and then the arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import POINTER, Scalar
from mdhcc.polyhedral.snapshot import SLOT
from mdhcc.tuning.inputs import PAGE, Bytes, Inputs, number_in, slot_of
from mdhcc.tuning.libraries import Frame

_ADDRESS = 1 << 36
"""Of a trial's memory. It is the same in every process, so that results may hold pointers."""
_NEAR = 1 << 20
"""A word that is further from all memories is no pointer into one."""

Span = tuple[int, int]
"""An offset in the memory, and a length."""


@dataclass(frozen=True)
class Result:
    """A part of the file of results."""

    name: str
    types: Sequence[Scalar]
    span: Span


def write_slots(path: Path, frame: Frame, values: Mapping[Var, bytes]) -> None:
    """With no arrays. The results are the slots that come out."""
    outputs = SLOT * len(frame.inputs), SLOT * len(frame.outputs)
    _write(path, [(0, _joined(frame, values))], [outputs], [])


def write_inputs(path: Path, frame: Frame, inputs: Inputs) -> list[Result]:
    """Arrays that overlap still do, and each keeps its place within a page."""
    moves = _Moves(inputs, SLOT * (len(frame.inputs) + len(frame.outputs)))
    slots, pieces, results = dict(inputs.slots), [], []
    for memory, content in zip(inputs.snapshot.memories, inputs.contents, strict=True):
        if len(content):
            shift = int(moves.shifts(np.array([inputs.address(memory)]))[0])
            slots[memory.base] = slot_of(memory.base, number_in(slots[memory.base]) + shift)
            pieces.append((start := inputs.address(memory) + shift - _ADDRESS, content))
            types = [*dict.fromkeys(element.type for element in memory.stores if not memory.is_temp)]
            results += [Result(str(memory.stores[0].array), types, (start, len(content)))] if types else []
    pieces += moves.pointers()
    restored = [each.span for each in results]
    for number, variable in enumerate(frame.outputs, len(frame.inputs)):
        results.append(Result(str(variable), [variable.type], (SLOT * number, variable.type.size)))
    _write(path, [(0, _joined(frame, slots)), *pieces], [each.span for each in results], restored)
    return results


class _Moves:
    """From the program's addresses to the trial's. Memories that overlap move as one."""

    def __init__(self, inputs: Inputs, taken: int) -> None:
        self._inputs, rows = inputs, list[list[int]]()
        spans = zip(map(inputs.address, inputs.snapshot.memories), map(len, inputs.contents), strict=True)
        for start, length in sorted(span for span in spans if span[1]):
            if not rows or start > rows[-1][1]:
                end = rows[-1][1] + rows[-1][2] if rows else _ADDRESS + taken
                rows.append([start, start, (end // PAGE + 2 - start // PAGE) * PAGE])
            rows[-1][1] = max(rows[-1][1], start + length)
        self._starts, self._stops, self._shifts = np.array(rows, np.int64).reshape(-1, 3).T

    def shifts(self, addresses: NDArray[np.int64]) -> NDArray[np.int64]:
        """A pointer goes with the nearest memory: the loops need not touch the very byte that it points at."""
        nearest = np.searchsorted((self._stops[:-1] + self._starts[1:]) // 2, addresses)
        is_near = (addresses > self._starts[nearest] - _NEAR) & (addresses < self._stops[nearest] + _NEAR)
        found: NDArray[np.int64] = self._shifts[nearest] * is_near
        return found

    def pointers(self) -> Iterator[tuple[int, Bytes]]:
        """The pieces of the memories that hold pointers which the region loads, with those moved."""
        for memory, content in zip(self._inputs.snapshot.memories, self._inputs.contents, strict=True):
            start = self._inputs.address(memory)
            if len(content) and any(element.type == POINTER for element in memory.elements):
                moved = np.array(content)
                words = moved[-start % 8 :][: (len(moved) - -start % 8) // 8 * 8].view(np.int64)
                words += self.shifts(words)
                yield start + int(self.shifts(np.array([start]))[0]) - _ADDRESS, moved


def _joined(frame: Frame, values: Mapping[Var, bytes]) -> Bytes:
    data = b"".join(values[variable] for variable in frame.inputs) + bytes(SLOT * len(frame.outputs))
    return np.frombuffer(data, np.uint8)


def _write(path: Path, pieces: Sequence[tuple[int, Bytes]], *lists: Sequence[Span]) -> None:
    numbers = [*map(len, lists), *(number for spans in lists for span in spans for number in span)]
    start = (8 * (3 + len(numbers)) // PAGE + 1) * PAGE
    size = (max(offset + len(content) for offset, content in pieces) // PAGE + 2) * PAGE
    with path.open("wb") as file:
        file.write(np.array([start, size, _ADDRESS, *numbers], np.int64).tobytes())
        for offset, content in pieces:
            file.seek(start + offset)
            file.write(content.data)
        file.truncate(start + size)
