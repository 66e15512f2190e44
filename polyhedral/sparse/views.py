"""Through which format the body reads each entry, and what it needs of the order of their coordinates."""

from __future__ import annotations

from collections.abc import Hashable, Set
from dataclasses import dataclass, replace

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INDEX, INT64, POINTER, Scalar
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.model.tensors import Axis, Buffer, Kind, Level, Tensor, View
from mdhcc.polyhedral.sparse.notation import Notation, own_expressions

Key = tuple[Hashable, tuple[Poly, ...]]
"""A pattern, and the coordinates of its first levels. The entries that agree in it lie under one position."""


@dataclass(frozen=True)
class Use:
    entry: Element
    form: Tensor

    @property
    def coordinates(self) -> tuple[Poly, ...]:
        """Level by level, if the form is plain."""
        return tuple(self.entry.subscripts[each] for each in self.form.order or range(len(self.form.shape)))

    def key(self, depth: int | None = None) -> Key:
        return self.form.pattern, self.coordinates[:depth]


class Views:
    def __init__(self, body: Block, notation: Notation, unhashed: Set[Element]) -> None:
        """The `unhashed` entries have to come in order, which a hashed level cannot give."""
        self._notation, self._unhashed = notation, unhashed
        self._orders = {
            entry: notation.visiting_order(entry, around)
            for statement, around in surrounded(body)
            for entry in notation.operands(own_expressions(statement))
        }
        written = (notation.tensor(entry) for entry, _, _ in notation.stores(body))
        self._updated = {tensor.pattern: tensor for tensor in written if not tensor.is_new}
        self._forms: dict[tuple[Tensor, tuple[int, ...] | None], Tensor] = {}
        self._ordered: dict[Hashable, int] = {}
        self._unique: set[Hashable] = set()

    def as_stored(self, entry: Element) -> Use:
        tensor = self._notation.tensor(entry)
        return Use(entry, self._forms.setdefault((tensor, None), tensor))

    def in_order(self, entry: Element) -> Use:
        """Through a plain format, whose levels come in the order of the entry's loops. Raises `SourceError`."""
        tensor, order = self._notation.tensor(entry), self._orders[entry]
        if order == tensor.order and entry not in self._unhashed:
            return self.as_stored(entry)
        if updated := self._updated.get(tensor.pattern):
            message = f"'{updated.name}' is updated in place, but these loops cannot run in the order of its storage"
            raise SourceError(updated.location, message, "assign the results to a 'new' array")
        if (tensor, order) not in self._forms:
            self._forms[tensor, order] = self._copy(tensor, order)
        return Use(entry, self._forms[tensor, order])

    def need_order(self, use: Use, depth: int) -> None:
        """In so many levels."""
        self._ordered[use.form.pattern] = max(self._ordered.get(use.form.pattern, 0), depth)

    def need_unique(self, use: Use) -> None:
        if use.form.pattern in self._updated:
            self._unique.add(use.form.pattern)
        else:
            self.need_order(use, len(use.form.levels))

    def is_updated(self, use: Use) -> bool:
        return use.form.pattern in self._updated

    def all(self) -> tuple[View, ...]:
        return tuple(
            View(
                source,
                form,
                self._ordered.get(form.pattern, 0),
                form.pattern in self._updated,
                form.pattern in self._unique,
            )
            for (source, _), form in self._forms.items()
        )

    def _copy(self, tensor: Tensor, order: tuple[int, ...]) -> Tensor:
        """Its rows are dense unless the source has no dense level, and so may have a vast shape."""
        names, origin = self._notation.names, repr(tensor.pattern)

        def buffer(role: str, element: Scalar) -> Buffer:
            return Buffer(names.variable(f"{tensor.name}.{role}", POINTER), element)

        levels = [
            Level(Kind.COMPRESSED, Axis(each), None, buffer("pos", INT64), buffer("crd", INT64), (origin,))
            for each in order
        ]
        levels[0] = replace(levels[0], pos=None, size=names.variable(f"{tensor.name}.count", INDEX))
        if len(order) > 1 and any(level.kind is Kind.DENSE and not level.axis.is_within for level in tensor.levels):
            levels[0] = Level(Kind.DENSE, Axis(order[0]))
        return replace(tensor, levels=tuple(levels), values=buffer("val", tensor.values.type), open=frozenset())
