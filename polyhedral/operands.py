"""What a nest reads: which of it can be packed, and which of it neighbouring iterations share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.dataflow import assigned, loads, operands, statements, stores
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element, Twins, are_members, may_meet
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Block, For, Invoke
from mdhcc.polyhedral.model.tables import unwound
from mdhcc.polyhedral.nests import Nest, is_box


@dataclass(frozen=True)
class Operand:
    """An expression of the body that depends only on counters and on memory that the nest leaves alone."""

    value: Expr
    loops: tuple[For, ...]
    """The loops of the body around it."""

    @cached_property
    def source(self) -> Element:
        return max(find(self.value, Element), key=lambda element: len(element.variables))

    @cache  # noqa: B019 (few, and asked about for every candidate schedule)
    def transposes(self, rows: Var, columns: Var) -> bool:
        """Whether it can be computed for many rows from vectors of its source's columns."""
        source = self.source
        alone = rows not in substitute(self.value, {source: Const(source.type, 0)}).variables
        always = not any(isinstance(node, Select) or node.type.kind is Kind.TRUTH for node in find(self.value, Expr))
        contiguous = source.offset.slope(columns) == index(source.type.size) and columns not in source.base.variables
        return alone and always and contiguous and rows != columns


def packable(nest: Nest, twins: Twins) -> list[Operand]:
    """The largest operands that every iteration evaluates and some loop leaves unchanged, and the other loads."""
    whole = nest.loops[:1]
    if any(isinstance(statement, Invoke) for statement in statements(whole)):
        return []
    changing, written = assigned(whole), set(stores(whole))
    found = list[Operand]()
    for statement, around in surrounded(nest.body):
        loops = tuple(loop for loop in around if isinstance(loop, For) and is_box(loop, changing))
        if len(loops) == len(around) and not isinstance(statement, For):
            counters = {loop.counter for loop in nest.loops + loops}
            search = _Search(counters, changing - counters, written, twins)
            found += [Operand(value, loops) for root in operands(statement) for value in search.within(root)]
    found += _other_members(found, (e for e in loads(nest.body) if _is_stable(e, written, twins)))
    return [operand for operand in dict.fromkeys(found) if _fills_its_box(operand, nest, changing)]


def _other_members(found: Sequence[Operand], among: Iterable[Element]) -> list[Operand]:
    """Those that are only read under a condition, of structs that are always read."""
    certain = {e: each.loops for each in found for e in always_evaluated(each.value) if isinstance(e, Element)}
    structs = {element: loops for element, loops in certain.items() if element.array.has_structs}
    others = (element for element in among if element not in certain) if structs else ()
    return [Operand(e, loops) for e in others for known, loops in structs.items() if are_members(e, known)]


def _is_stable(element: Element, written: Set[Element], twins: Twins) -> bool:
    return not any(may_meet(element, other, twins) for other in written)


@dataclass(frozen=True)
class _Search:
    counters: Set[Var]
    data: Set[Var]
    written: Set[Element]
    twins: Twins

    def within(self, value: Expr) -> Iterator[Expr]:
        if value.type.kind in (Kind.INDEX, Kind.POINTER):
            return
        if self._qualifies(value):
            yield value
        elif not isinstance(value, Element):
            for child in evaluated_children(value):
                yield from self.within(child)

    def _qualifies(self, value: Expr) -> bool:
        """A computed value does only if it needs no more room than one of its loads."""
        used = value.variables & self.counters
        if not used or not value.variables.isdisjoint(self.data):
            return False
        if not isinstance(value, Element) and (used == self.counters or value.type.kind is Kind.TRUTH):
            return False
        elements = find(value, Element)
        stable = all(_is_stable(element, self.written, self.twins) for element in elements)
        return stable and any(element.variables & self.counters == used for element in elements)


def evaluated_children(value: Expr) -> list[Expr]:
    """The operands that are evaluated whatever the values."""
    match value:
        case Select(condition=first) | Binary(op=Op.AND | Op.OR, left=first):
            return [first]
    return [child for child in value.children if isinstance(child, Expr)]


def always_evaluated(value: Expr) -> Iterator[Expr]:
    """The value, and its parts at any depth that no condition skips."""
    yield value
    for child in evaluated_children(value):
        yield from always_evaluated(child)


def _fills_its_box(operand: Operand, nest: Nest, changing: Set[Var]) -> bool:
    """Whether the nest evaluates it for all values within its counters' hulls, which is what a pack reads."""
    boxes = {loop.counter for loop in nest.loops if is_box(loop, changing)}
    used = operand.value.variables
    for loop in nest.loops:
        if loop.counter not in boxes:
            drivers = loop.stop.variables & changing
            plain = all(loop.stop.slope(v) in (index(1), index(-1)) for v in drivers)
            if loop.start.variables & changing or loop.counter not in used or not plain or drivers - (boxes - used):
                return False
    return len(nest.loops) - len(boxes) <= 1


def slides(block: Block, unrolled: Set[Var], vector: Var | None) -> bool:
    """Whether copies along an unrolled dimension load what their neighbours load, as the rows of a stencil do."""
    elements = [replace(element, offset=unwound(element.offset)) for element in dict.fromkeys(loads(block))]
    for counter in unrolled - {vector}:
        moving = [(element, slope) for element in elements if (slope := element.offset.slope(counter)) and slope.terms]
        if any(
            element.offset.slope(other) == slope for element, slope in moving for other in unrolled - {counter, vector}
        ):
            return True
        for (first, slope), (second, _) in combinations(moving, 2):
            if first.base == second.base and first.offset - second.offset in (slope, -slope):
                return True
    return False
