"""The interior of some loops: where tests on their counters, clamps and wraps all go as they do in the middle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.dataflow import assigned, operands, rewrite_statements
from mdhcc.polyhedral.model.expressions import COMPARISONS, Binary, Const, Expr, Op, Var, all_of, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Statement, guarded
from mdhcc.polyhedral.model.tables import unwound

_CHOOSING = COMPARISONS | {Op.MIN, Op.MAX, Op.FLOOR_DIVIDE}
_LARGE = 1000
_WIDEST_EDGE = 4
"""In iterations. Wider ones are worth running in lanes, under masks."""


def with_whole_ranges(block: Block) -> Block:
    """Its loops will remember their bounds when they are cut into tiles."""
    return rewrite_statements(
        block, lambda s: replace(s, whole=s.whole or (s.start, s.stop)) if isinstance(s, For) else s
    )


def whole_range(loop: For) -> Range:
    start, stop = loop.whole or (loop.start, loop.stop)
    return Range(loop.counter, start, stop - 1)


def interior(block: Block, around: Sequence[Range]) -> tuple[Expr, Block]:
    """A condition that is linear in the counters `around` the block, and what the block comes to under it."""
    margins, inside = _settled(block, around)
    return all_of(*(compare(Op.GREATER_EQUAL, margin, 0) for margin in margins)), inside


@dataclass(frozen=True)
class Core:
    """A loop without the few iterations at its ends that are special."""

    start: Poly
    stop: Poly
    body: Block


def core(body: Block, span: Range, changing: Set[Var], *, any_width: bool = False) -> Core | None:
    """None if the body has no tests on the counter, or one that cuts deep into its range or moves with `changing`.

    The edge of a strided access may have any width, since lanes would have to gather there.
    """
    margins, inside = _settled(body, [span])
    starts, lasts = [span.first], [span.last]
    for margin in margins:
        slope = (margin.slope(span.variable) or index(0)).value
        if not slope:
            return None
        room = (margin - index(span.variable) * slope) // abs(slope)
        (starts if slope > 0 else lasts).append(-room if slope > 0 else room)
        width = (starts[-1] - span.first if slope > 0 else span.last - lasts[-1]).value
        if abs(slope) == 1 and not any_width and (width is None or width > _WIDEST_EDGE):
            return None
    start, stop = maximum(*starts), minimum(*lasts) + 1
    return Core(start, stop, inside) if margins and changing.isdisjoint(start.variables | stop.variables) else None


def edges(loop: For, start: Poly, stop: Poly, names: Names) -> Block:
    """One plain loop over the iterations outside a part of the range, which may be empty."""
    if (start, stop) == (loop.start, loop.stop):
        return ()
    counter, place = (names.variable(f"{loop.counter}.edge", INDEX) for _ in range(2))
    skipped = maximum(stop - start, 0)
    jump = select(compare(Op.LESS, counter, start), index(0), skipped)
    body = (Assign(place, index(counter) + jump), *substitute(loop.body, {loop.counter: index(place)}))
    body = substitute(
        body, {inner.counter: names.variable(f"{inner.counter}.edge", INDEX) for inner in find(body, For)}
    )
    body = rewrite_statements(body, lambda s: replace(s, combine=Combine.SERIAL) if isinstance(s, For) else s)
    return (For(counter, loop.start, loop.stop - skipped, body, typical=2, origin=loop.origin),)


def usual_offset(element: Element, around: Sequence[Range], inner: Sequence[For] = ()) -> Poly:
    """The element's offset in the interior, if it has one for all iterations of the `inner` loops."""
    element = replace(element, offset=unwound(element.offset))
    if all(element.offset.slope(span.variable) is not None for span in around):
        return element.offset
    block: Block = (Assign(element, Const(element.type, 0)),)
    for loop in reversed(inner):
        block = (replace(loop, body=block),)
    target = find(_settled(block, around)[1], Assign)[0].target
    assert isinstance(target, Element)
    return target.offset


def _settled(block: Block, around: Sequence[Range]) -> tuple[list[Poly], Block]:
    """What has to be at least zero in the interior, and the block there."""
    counters = {span.variable for span in around}
    if not _choices(block, counters):
        return [], block
    middle, margins = _Middle((*around,), frozenset(assigned(block)), _small_parameters(block, around)), list[Poly]()
    while True:  # A choice between choices is linear only once those are settled.
        outcomes: dict[Expr, Expr] = {}
        for choice, inner in _choices(block, counters):
            if found := middle.settled(choice, inner):
                outcomes[choice] = found[0]
                margins += found[1]
        if not outcomes:
            return margins, block
        block = with_outcomes(block, outcomes)


@dataclass(frozen=True)
class _Middle:
    around: tuple[Range, ...]
    changing: frozenset[Var]
    small: frozenset[Expr]

    @lru_cache(maxsize=1 << 10)  # noqa: B019 (a stencil's elements share their few clamps)
    def settled(self, choice: Binary, inner: Sequence[Range]) -> tuple[Expr, list[Poly]] | None:
        """The usual outcome, and the margins that are not negative where all the inner loops' iterations have it."""
        used = choice.variables & {span.variable for span in self.around}
        if find(choice, Element):
            return None
        found = self._quotient(choice, inner) if choice.op is Op.FLOOR_DIVIDE else self._side(choice, inner)
        if found is None or any(gap.slope(counter) is None for gap in found[1] for counter in used):
            return None
        margins = [margin for gap in found[1] if (margin := least(gap, inner)) is not None]
        is_linear = all(margin.slope(counter) is not None for margin in margins for counter in used)
        if len(margins) < len(found[1]) or not is_linear or any(margin.variables & self.changing for margin in margins):
            return None
        return None if any((self._value(margin, []) or 0) < 0 for margin in margins) else (found[0], margins)

    def _side(self, choice: Binary, inner: Sequence[Range]) -> tuple[Expr, list[Poly]] | None:
        gap = index(choice.left) - choice.right
        typical = self._value(gap, inner)
        if typical is None:
            return None
        sign = 1 if typical >= 0 else -1
        ties_agree = choice.op in (Op.MIN, Op.MAX) or _outcome(choice, 0) == _outcome(choice, sign)
        return _outcome(choice, sign), [gap * sign - int(not ties_agree)]

    def _quotient(self, choice: Binary, inner: Sequence[Range]) -> tuple[Expr, list[Poly]] | None:
        """That of a subscript that wraps at its loop's own length."""
        dividend, divisor = index(choice.left), index(choice.right)
        spans = [span for span in self.around if span.variable in dividend.variables]
        if len(spans) != 1 or dividend.slope(spans[0].variable) != index(1):
            return None
        extent, length = spans[0].last - spans[0].first + 1, self._value(divisor, inner)
        if extent.variables != divisor.variables or length is None or length != self._value(extent, inner):
            return None
        typical = self._value(dividend, inner)
        if typical is None:
            return None
        rest = dividend - divisor * (typical // length)
        return index(typical // length), [rest, divisor - 1 - rest]

    def _value(self, value: Poly, inner: Sequence[Range]) -> int | None:
        for span in reversed([*self.around, *inner]):
            stride = abs((value.slope(span.variable) or index(1)).value or 1)  # the array may be that much longer
            value = substitute(value, {span.variable: span.first + (span.last - span.first) // (2 * stride)})
        guesses = {v: index(1 if v in self.small else _LARGE) for v in value.variables if v.type == INDEX}
        return substitute(value, guesses).value


def _small_parameters(block: Block, around: Sequence[Range]) -> frozenset[Expr]:
    """Those that shift a subscript or bound a loop of the block, unless one is the length of a loop around it."""
    indices = [subscript for element in find(block, Element) for subscript in element.subscripts]
    indices += [loop.extent for loop in find(block, For)]
    indices += [index(node.left) for node in find(tuple(indices), Binary) if node.op is Op.FLOOR_DIVIDE]
    lengths = {(span.last - span.last.constant).atom for span in around}
    lengths.update(*(atom.variables for atom in lengths if isinstance(atom, Binary) and atom.op is Op.FLOOR_DIVIDE))
    return frozenset(a for each in indices for a in each.children if isinstance(a, Var) and a not in lengths)


def _choices(block: Block, counters: Set[Var]) -> list[tuple[Binary, tuple[Range, ...]]]:
    """Those that depend on the counters, each with the block's loops around it."""
    seen: dict[tuple[Expr, tuple[Range, ...]], None] = {}
    for statement, around in surrounded(block):
        inner = tuple(Range.of(loop) for loop in around if isinstance(loop, For))
        pending = [] if isinstance(statement, For) else operands(statement)[::-1]
        while pending:
            value = pending.pop()
            if not value.variables.isdisjoint(counters) and (value, inner) not in seen:
                seen[value, inner] = None
                pending += (child for child in reversed(value.children) if isinstance(child, Expr))
    return [(v, inner) for v, inner in seen if isinstance(v, Binary) and v.left.type == INDEX and v.op in _CHOOSING]


def _outcome(choice: Binary, sign: int) -> Expr:
    """Where its left side minus its right has that sign."""
    if choice.op in COMPARISONS:
        return compare(choice.op, sign, 0)
    return choice.left if (sign > 0) == (choice.op is Op.MAX) else choice.right


def with_outcomes(block: Block, outcomes: Mapping[Expr, Expr]) -> Block:
    """Without the branches that are then never taken."""
    block = substitute(block, outcomes)
    return rewrite_statements(block, lambda s: guarded(s.condition, s.then, s.otherwise) if _is_decided(s) else s)


def _is_decided(statement: Statement) -> bool:
    return isinstance(statement, If) and isinstance(statement.condition, Const)
