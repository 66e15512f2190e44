"""One entry of the clause: `A[m][n]: new csr(pos, crd, val)`, where the shape and `new` may be left out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from mdhcc.frontend.sparse import formats
from mdhcc.frontend.syntax.phrases import Phrase, phrase_of
from mdhcc.frontend.syntax.tokens import closing_bracket
from mdhcc.polyhedral.model.tensors import MOST_DIMENSIONS, Kind

_EXAMPLE = "A: csr(pos, crd, val)"
_TOO_MANY = f"a sparse array has at most {MOST_DIMENSIONS} dimensions"
_USAGES = {
    Kind.DENSE: ("dense(0)", "dense(0, length)"),
    Kind.COMPRESSED: ("compressed(1, pos, crd)",),
    Kind.SINGLETON: ("singleton(1, crd)",),
    Kind.HASHED: ("hashed(0, width, keys)",),
    Kind.RANGE: ("range(0)", "range(0, length)"),
    Kind.OFFSET: ("offset(1, offsets)",),
}
_SEQUENCES = re.compile(r"(_ro)?(d|cs*)*h?|(d|cs*)*_d*s+d*")
"""Of the levels' initials, with `_` for a dense one that has no dimension."""
_SEQUENCE_HINT = (
    "a singleton follows a compressed level or a 'dense(_, width)'; a hashed level comes last; "
    "diagonals come first, as 'dense(_, count), range, offset'"
)


@dataclass(frozen=True)
class LevelText:
    kind: Kind
    dimension: int | None
    block: Phrase | None
    is_within: bool
    operands: tuple[Phrase, ...]


@dataclass(frozen=True)
class TensorText:
    name: Phrase
    shape: tuple[Phrase | None, ...]
    """Empty, or with a length for each dimension that has one."""
    levels: tuple[LevelText, ...]
    values: Phrase
    is_new: bool

    @property
    def rank(self) -> int:
        return 1 + max(level.dimension or 0 for level in self.levels)


def tensor_text(entry: Phrase) -> TensorText:
    head = entry.split(":")[0]
    name, storage = Phrase(head.tokens[:1], head.anchor), entry.after(len(head.tokens) + 1)
    name.name("an array's name")
    shape = _shape(head.after(1))
    is_new = storage.anchor.value == "new" and len(storage.tokens) > 1
    storage = storage.after(is_new)
    word, inside = storage.call(_EXAMPLE)
    *arguments, values = inside.split(",")
    levels = tuple(map(_level, arguments)) if word == "levels" else _expanded(storage, arguments)
    _check_levels(levels, storage)
    tensor = TensorText(name, shape, levels, values, is_new)
    if tensor.shape and len(tensor.shape) != tensor.rank:
        raise head.error(f"this shape has {len(tensor.shape)} dimensions, but the format has {tensor.rank}")
    return tensor


def _shape(rest: Phrase) -> tuple[Phrase | None, ...]:
    lengths: list[Phrase | None] = []
    while rest.tokens:
        if len(lengths) == MOST_DIMENSIONS:
            raise rest.error(_TOO_MANY)
        end = closing_bracket(rest.tokens, 0)
        if rest.anchor.value != "[" or end == len(rest.tokens):
            raise rest.error(f"expected a shape or ':', not '{rest.text}'", "write it like 'A[m][n]: csr(...)'")
        lengths.append(Phrase(rest.tokens[1:end], rest.tokens[1]) if end > 1 else None)
        rest = rest.after(end + 1)
    return tuple(lengths)


def _expanded(storage: Phrase, arguments: Sequence[Phrase]) -> tuple[LevelText, ...]:
    name = storage.anchor.value
    if name not in formats.NAMES:
        close = get_close_matches(name.lower(), formats.NAMES, n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"the formats are {', '.join(formats.NAMES)} and levels"
        raise storage.error(f"unknown format '{name}'", hint)
    found = formats.named(name, len(arguments))
    if len(arguments) != len(found.parameters):
        usage = f"{name}({', '.join(found.parameters)}, val)"
        raise storage.error(f"'{name}' does not take {len(arguments) + 1} arguments", f"write it like '{usage}'")
    if len(arguments) > 2 * MOST_DIMENSIONS or (name == "coo" and len(arguments) > MOST_DIMENSIONS + 1):
        raise storage.error(_TOO_MANY)
    given = dict(zip(found.parameters, arguments, strict=True))
    return tuple(
        replace(
            level, block=level.block and given[level.block.text], operands=tuple(given[o.text] for o in level.operands)
        )
        for level in map(_level, phrase_of(found.levels).split(","))
    )


def _level(phrase: Phrase) -> LevelText:
    word, inside = phrase.call("compressed(1, pos, crd)")
    if word not in _USAGES:
        raise phrase.error(f"unknown level '{word}'", f"the levels are {', '.join(Kind)}")
    kind, (axis, *operands) = Kind(word), inside.split(",")
    hint = "write it like " + " or ".join(f"'{usage}'" for usage in _USAGES[kind])
    if len(operands) not in (usage.count(",") for usage in _USAGES[kind]):
        raise phrase.error(f"'{word}' does not take {len(operands) + 1} arguments", hint)
    if axis.text == "_" and kind is Kind.DENSE and operands:
        return LevelText(kind, None, None, False, tuple(operands))
    words = [token.value for token in axis.tokens]
    is_blocked = len(words) > 2 and words[1] in ("/", "%")
    if not (len(words) == 1 or is_blocked) or words[0] not in map(str, range(MOST_DIMENSIONS)):
        hint = f"dimensions count from 0 to {MOST_DIMENSIONS - 1}; '0 / 4' and '0 % 4' cut one into blocks"
        raise axis.error(f"expected a dimension's number, not '{axis.text}'", hint)
    block = axis.after(2) if is_blocked else None
    return LevelText(kind, int(words[0]), block, is_blocked and words[1] == "%", tuple(operands))


def _check_levels(levels: Sequence[LevelText], storage: Phrase) -> None:
    initials = "".join("_" if level.dimension is None else level.kind[0] for level in levels)
    if not levels or not _SEQUENCES.fullmatch(initials):
        raise storage.error("no format has its levels in this order", _SEQUENCE_HINT)
    for dimension in range(1 + max(level.dimension or 0 for level in levels)):
        parts = sorted((bool(each.block), each.is_within) for each in levels if each.dimension == dimension)
        if parts not in ([(False, False)], [(True, False), (True, True)]):
            hint = f"give it one level, or two, as '{dimension} / 4' and '{dimension} % 4'"
            raise storage.error(f"the levels do not cover dimension {dimension} exactly once", hint)
