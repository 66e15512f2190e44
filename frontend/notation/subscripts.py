"""The subscripts of `einsum`, with NumPy's meaning. opt_einsum's parser takes some that NumPy refuses."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

Labels = tuple[str, ...]
"""One for each axis. Those that an ellipsis stands for are `e0`, `e1` and so on."""
_TERM = re.compile(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*")


@dataclass(frozen=True)
class Equation:
    inputs: tuple[Labels, ...]
    output: Labels
    lengths: dict[str, int]


def terms(subscripts: str) -> tuple[list[str], str | None]:
    """Those of the operands, and that of the result if it is given. Raises `ValueError`."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    for term in (*left.split(","), right):
        if not _TERM.fullmatch(term):
            raise ValueError(f"'subscripts' has the term {term!r}; a term is letters, with one ellipsis at most")
    letters = Counter(right.replace("...", ""))
    for letter in (each for each, count in letters.items() if count > 1 or each not in left):
        problem = "twice" if letters[letter] > 1 else "but no operand has"
        raise ValueError(f"in 'subscripts', the result has {letter!r} {problem}")
    return left.split(","), right if arrow else None


def equation(subscripts: str, names: Sequence[str], shapes: Sequence[Sequence[int]]) -> Equation:
    """An axis of length 1 is broadcast. Raises `ValueError`."""
    inputs, output = terms(subscripts)
    spare = [len(shape) - len(term.replace("...", "")) for term, shape in zip(inputs, shapes, strict=True)]
    for name, term, shape, count in zip(names, inputs, shapes, spare, strict=True):
        if count < 0 or (count and "..." not in term):
            raise ValueError(f"{name!r} has {len(shape)} dimensions, but its subscripts are {term!r}")
    broadcast = tuple(f"e{number}" for number in range(max(spare)))
    if output is None:
        counts = Counter("".join(inputs).replace(".", ""))
        output = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))
    elif broadcast and "..." not in output:
        raise ValueError("in 'subscripts', the result lacks the operands' ellipsis")
    labels = tuple(
        _labels(term, broadcast[len(broadcast) - count :]) for term, count in zip(inputs, spare, strict=True)
    )
    return Equation(labels, _labels(output, broadcast), _lengths(names, labels, shapes))


def _labels(term: str, broadcast: Labels) -> Labels:
    before, ellipsis, after = term.partition("...")
    return *before, *(broadcast if ellipsis else ()), *after


def _lengths(names: Sequence[str], inputs: Sequence[Labels], shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    lengths, owners = dict[str, int](), dict[str, str]()
    for name, labels, shape in zip(names, inputs, shapes, strict=True):
        own: dict[str, int] = {}
        for axis, (label, length) in enumerate(zip(labels, shape, strict=True)):
            if own.setdefault(label, length) != length:
                raise ValueError(f"{name!r} repeats {label!r} on axes of the lengths {own[label]} and {length}")
            if lengths.get(label, 1) == 1:
                lengths[label], owners[label] = length, name
            elif length not in (1, lengths[label]):
                raise ValueError(
                    f"{name!r} has {length} elements along axis {axis}, where {owners[label]!r} has {lengths[label]}"
                )
    return lengths
