"""Prefetches, which are written last so that no other step has to know of them.

At first the accesses are only marked: each offset gets a term `stride * mark`, where the variable `mark` stands for
zero. That follows an access into its vectors, unrolled copies and edges. At the end, the offset with the distance for
the mark is the one to prefetch.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.backends.ir import Prefetch
from mdhcc.backends.lowering.context import Context, Lead
from mdhcc.backends.lowering.strips import Strip
from mdhcc.polyhedral.commands.fetches import advances, has_harmless_address
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For, If, Statement, Workspace
from mdhcc.polyhedral.nests import Nest
from mdhcc.polyhedral.schedule import Schedule


def marked(nest: Nest, schedule: Schedule, strips: Mapping[str, Strip], context: Context) -> Nest:
    elements: dict[Element, Element] = {}
    for fetch in schedule.prefetches:
        mark, step = context.counter("ahead"), strips[fetch.loop].step if fetch.loop in strips else 1
        context.leads[mark] = Lead(nest.loop(fetch.loop).counter, fetch.distance, step)
        for element, stride in advances(nest, fetch.array, fetch.loop, schedule.skews).items():
            elements[element] = replace(element, offset=elements.get(element, element).offset + stride * mark)
    return nest.with_blocks(*substitute((nest.prologue, nest.body, nest.epilogue), elements))


def marked_like(copy: Element, source: Expr, positions: Mapping[Var, Var], context: Context) -> Element:
    """A packed copy is prefetched as its source is. `positions` has the variable that moves it along each counter."""
    offset = copy.offset
    for mark, lead in context.leads.items():
        if mark in source.variables and lead.counter in positions:
            offset += (copy.offset.slope(positions[lead.counter]) or index(0)) * mark
    return replace(copy, offset=offset)


def with_prefetches(block: Block, context: Context) -> Block:
    """And without the marks."""
    if not context.leads:
        return block
    return substitute(_Writer(context.leads).block(block), dict.fromkeys(context.leads, index(0)))


@dataclass(frozen=True)
class _Hint:
    element: Element
    advance: Poly
    """In bytes, from one run of the body to the next along the prefetch's loop."""


_Row = tuple[Expr, Poly, Poly]
"""What hints share that lie a known number of bytes apart, and move together."""


@dataclass(frozen=True)
class _Writer:
    leads: Mapping[Var, Lead]

    def block(self, block: Block) -> Block:
        return self._lifting(block, None)[1]

    def _lifting(self, block: Block, loop: For | None) -> tuple[list[_Hint], Block]:
        """The hints that can stand before the loop around the block, and the block with the others."""
        visited = [self._statement(statement) for statement in block]
        needed = _needed([hint for hints, _ in visited for hint in hints])
        changing = assigned(block)
        lifted, result = [], list[Statement]()
        for hints, statement in visited:
            for hint in (hint for hint in hints if hint in needed):
                needed.remove(hint)
                if loop and changing.isdisjoint(hint.element.variables) and _stays_on_one_line(hint.element, loop):
                    lifted.append(replace(hint, element=substitute(hint.element, {loop.counter: loop.start})))
                else:
                    result.append(Prefetch(hint.element))
            result.append(statement)
        return lifted, tuple(result)

    def _statement(self, statement: Statement) -> tuple[list[_Hint], Statement]:
        hints = list(self._hints(statement))
        match statement:
            case For():
                lifted, body = self._lifting(statement.body, statement)
                return hints + lifted, replace(statement, body=body)
            case If():
                then, otherwise = self.block(statement.then), self.block(statement.otherwise)
                return hints, replace(statement, then=then, otherwise=otherwise)
            case Workspace():
                return hints, replace(statement, body=self.block(statement.body))
        if body := inner_statements(statement):
            return hints, replace(statement, body=self.block(body))  # type: ignore[call-arg]
        return hints, statement

    def _hints(self, statement: Statement) -> Iterator[_Hint]:
        values = tuple(child for child in statement.children if isinstance(child, Expr))
        for element in find(values, Element):
            for mark, lead in self.leads.items():
                stride = element.offset.slope(mark)
                if stride is not None and stride.terms and has_harmless_address(element):
                    ahead = {other: index(lead.distance if other == mark else 0) for other in self.leads}
                    yield _Hint(substitute(replace(element, subscripts=()), ahead), stride * lead.step)


def _stays_on_one_line(element: Element, loop: For) -> bool:
    """Or at least within a line's length, as the taps of a window do."""
    slope = element.offset.slope(loop.counter)
    if (
        slope is None
        or slope.value is None
        or not has_harmless_address(substitute(element, {loop.counter: loop.start}))
    ):
        return False
    span = (slope * (loop.extent - 1)).value
    return span is not None and abs(span) < CACHE_LINE


def _needed(hints: Sequence[_Hint]) -> set[_Hint]:
    """One for each line. Of a stencil's rows, only the leading ones are new."""
    rows: dict[_Row, dict[int, _Hint]] = defaultdict(dict)
    for hint in hints:
        rows[_row(hint, hint.element.offset)].setdefault(hint.element.offset.constant, hint)

    def trails(hint: _Hint) -> bool:
        later = hint.element.offset + hint.advance
        is_far = hint.advance.value is None or abs(hint.advance.value) >= CACHE_LINE
        return is_far and any(abs(place - later.constant) < CACHE_LINE for place in rows.get(_row(hint, later), ()))

    needed = set()
    for row in rows.values():
        kept = None
        for place, hint in sorted(row.items()):
            if (kept is None or place - kept >= CACHE_LINE) and not trails(hint):
                kept = place
                needed.add(hint)
    return needed


def _row(hint: _Hint, offset: Poly) -> _Row:
    return hint.element.base, offset - offset.constant, hint.advance
