"""The file from which `runtime/trial.c` fills its memory: a frame of slots, and then the arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import POINTER, Scalar
from mdhcc.polyhedral.snapshot import SLOT
from mdhcc.tuning.inputs import PAGE, Bytes, Inputs, number_in, slot_of
from mdhcc.tuning.libraries import Frame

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
    _write(path, [(0, _joined(frame, values))], [], [outputs], [])


def write_inputs(path: Path, frame: Frame, inputs: Inputs) -> list[Result]:
    """Arrays that overlap still do, and each keeps its place within a page."""
    slots, pieces, results, restored = dict(inputs.slots), [], [], []
    for number, start in _placed(inputs, SLOT * (len(frame.inputs) + len(frame.outputs))):
        memory, content = inputs.snapshot.memories[number], inputs.contents[number]
        slots[memory.base] = slot_of(memory.base, start - number_in(slots[memory.ends.first]) * bool(len(content)))
        pieces.append((start, content))
        if memory.stores and not memory.is_temp:
            types = [*dict.fromkeys(element.type for element in memory.stores)]
            results.append(Result(str(memory.stores[0].array), types, (start, len(content))))
            restored.append((start, len(content)))
    for number, variable in enumerate(frame.outputs, len(frame.inputs)):
        if variable.type != POINTER:
            results.append(Result(str(variable), [variable.type], (SLOT * number, variable.type.size)))
    bases = {memory.base for memory in inputs.snapshot.memories}
    pointers = [(SLOT * number, SLOT) for number, variable in enumerate(frame.inputs) if variable in bases]
    _write(path, [(0, _joined(frame, slots)), *pieces], pointers, [each.span for each in results], restored)
    return results


def _placed(inputs: Inputs, end: int) -> Iterator[tuple[int, int]]:
    """The number of each memory, with its offset."""
    addresses = [inputs.address(memory) for memory in inputs.snapshot.memories]
    shift, stop = 0, None
    for number in sorted(range(len(addresses)), key=addresses.__getitem__):
        address = addresses[number]
        if stop is None or address > stop:
            shift, stop = (end // PAGE + 2) * PAGE - (address - address % PAGE), address
        stop = max(stop, address + len(inputs.contents[number]))
        end = stop + shift
        yield number, address + shift


def _joined(frame: Frame, values: Mapping[Var, bytes]) -> Bytes:
    data = b"".join(values[variable] for variable in frame.inputs) + bytes(SLOT * len(frame.outputs))
    return np.frombuffer(data, np.uint8)


def _write(path: Path, pieces: Sequence[tuple[int, Bytes]], *lists: Sequence[Span]) -> None:
    numbers = [*map(len, lists), *(number for spans in lists for span in spans for number in span)]
    start = (8 * (2 + len(numbers)) // PAGE + 1) * PAGE
    size = (max(offset + len(content) for offset, content in pieces) // PAGE + 2) * PAGE
    with path.open("wb") as file:
        file.write(np.array([start, size, *numbers], np.int64).tobytes())
        for offset, content in pieces:
            file.seek(start + offset)
            file.write(content.data)
        file.truncate(start + size)
