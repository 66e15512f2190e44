"""Which bytes of the user's arrays a region reads and writes, in terms that are known before it runs."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, operands, targets
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, Var, all_of, negation, operands_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Hull, Scop
from mdhcc.polyhedral.model.statements import Block, For, If, Local, Statement
from mdhcc.polyhedral.nests import is_box
from mdhcc.polyhedral.operands import always_evaluated


@dataclass(frozen=True)
class Box:
    """The elements at `start` plus any sum of fewer than `count` strides from each side."""

    reach: Expr
    """Unless this holds, it is empty. No count is then below one."""
    start: Poly
    size: int
    sides: tuple[tuple[Poly, Poly], ...]
    """Each count with its stride."""

    @property
    def first(self) -> Poly:
        return sum((minimum(stride, 0) * (count - 1) for count, stride in self.sides), self.start)

    @property
    def stop(self) -> Poly:
        return sum((maximum(stride, 0) * (count - 1) for count, stride in self.sides), self.start + self.size)


@dataclass(frozen=True)
class Footprint:
    array: Array
    base: Expr
    alignment: int
    reads: tuple[Box | None, ...]
    """None stands for accesses that form no box, or that may not happen."""
    writes: tuple[Box | None, ...]
    hull: Hull | None

    @property
    def boxes(self) -> list[Box]:
        """Empty unless they are the whole truth."""
        found = list(dict.fromkeys(self.reads + self.writes))
        return [] if None in found else [box for box in found if box]

    @property
    def is_doubtful(self) -> bool:
        """Whether its bounds may reach past the user's array."""
        return not self.boxes and self.hull is not None


@dataclass(frozen=True)
class _Access:
    element: Element
    around: Block
    box: Box | None

    def follows(self, store: _Access) -> bool:
        """Whether all that it reads comes from this store, which stands before it and fills a box."""
        loops = [outer for outer in store.around if not isinstance(outer, Local)]
        if self.element == store.element and all(isinstance(outer, For) and outer in self.around for outer in loops):
            return True
        if self.element.array != store.element.array or not (self.box and store.box):
            return False
        apart = not any(isinstance(outer, For) and outer in self.around for outer in store.around)
        implied = set(operands_of(Op.AND, store.box.reach)) <= {TRUE, *operands_of(Op.AND, self.box.reach)}
        return apart and implied and replace(self.box, reach=store.box.reach) == store.box


def footprints(scop: Scop) -> list[Footprint]:
    changing, hulls = assigned(scop.body), {hull.array: hull for hull in scop.hulls}
    found: dict[Array, list[tuple[Element, bool, Box | None]]] = {}
    filled: list[_Access] = []
    for statement, around in surrounded(scop.body):
        for element, writes, certain in _accesses(statement):
            box = _box(element, statement, around, changing) if certain else None
            access = _Access(element, around, box)
            if element.array.storage is not Storage.LOCAL and (writes or not any(map(access.follows, filled))):
                found.setdefault(element.array, []).append((element, writes, box))
                filled += [access] if writes and box else []
    return [
        Footprint(
            array,
            accesses[0][0].base,
            max(element.type.size for element, _, _ in accesses),
            tuple(dict.fromkeys(box for _, writes, box in accesses if not writes)),
            tuple(dict.fromkeys(box for _, writes, box in accesses if writes)),
            hulls.get(array),
        )
        for array, accesses in found.items()
    ]


def _accesses(statement: Statement) -> Iterator[tuple[Element, bool, bool]]:
    """Each with whether it stores, and whether the statement is sure to make it."""
    evaluated = operands(statement)
    sure = {part for value in evaluated for part in always_evaluated(value)}
    yield from ((element, False, element in sure) for element in find(tuple(evaluated), Element))
    yield from ((target, True, True) for target in targets(statement) if isinstance(target, Element))


def _box(element: Element, statement: Statement, around: Block, changing: Set[Var]) -> Box | None:
    def is_known(*values: Expr) -> bool:
        return not find(values, Element) and all(changing.isdisjoint(value.variables) for value in values)

    start, tests, sides = element.offset, [], []
    for outer, inner in zip(around, (*around[1:], statement), strict=False):
        if isinstance(outer, For) and is_box(outer, changing) and is_known(outer.start, outer.stop):
            stride = element.offset.slope(outer.counter)
            if stride is None or not is_known(stride):
                return None
            tests.append(compare(Op.LESS, outer.start, outer.stop))
            sides += [(outer.extent, stride)] * (stride != index(0))
            start = substitute(start, {outer.counter: outer.start})
        elif isinstance(outer, If) and is_known(outer.condition) and not breaks_out((outer,)):
            tests.append(outer.condition if any(inner is each for each in outer.then) else negation(outer.condition))
        elif not isinstance(outer, Local):
            return None
    return Box(all_of(*tests), start, element.type.size, tuple(sides)) if is_known(start) else None
