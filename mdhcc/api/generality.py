"""For which lengths a kernel is built. Constant ones give faster code, but each set of them takes seconds to build."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from mdhcc.api.plans import Formulation
from mdhcc.frontend.notation.layouts import Layout

MOST_EXACT = 4
"""Sets of lengths and strides for one program. After these, the lengths that have varied become parameters."""


class Generality:
    def __init__(self) -> None:
        self._seen: dict[Hashable, list[tuple[Layout, ...]]] = defaultdict(list)
        self._freed: dict[Hashable, frozenset[tuple[int, int]]] = defaultdict(frozenset)
        """Replaced and never changed, since another thread may be reading one."""
        self._pinned: set[Hashable] = set()

    def pin(self, question: Hashable) -> None:
        """It has been tuned, and so keeps a kernel of its own."""
        self._pinned.add(question)

    def is_pinned(self, question: Hashable) -> bool:
        return question in self._pinned

    def layouts(self, formulation: Formulation) -> tuple[Layout, ...]:
        layouts = formulation.layouts
        if formulation.is_tiny:
            return tuple(Layout(each.dtype, (None,) * len(each.shape), (None,) * len(each.shape)) for each in layouts)
        if formulation.has_empty_loop:
            return layouts
        family = formulation.program, formulation.placings, *(replace(each, shape=(), strides=()) for each in layouts)
        seen, freed = self._seen[family], self._freed[family]
        if layouts not in seen and len(seen) < MOST_EXACT:
            seen.append(layouts)
        if layouts in seen:
            return layouts
        for number, layout in enumerate(layouts):
            others = [each[number].shape for each in seen]
            freed |= {(number, axis) for axis, n in enumerate(layout.shape) if any(n != each[axis] for each in others)}
        self._freed[family] = freed
        return tuple(each.freeing([a for n, a in freed if n == number]) for number, each in enumerate(layouts))
