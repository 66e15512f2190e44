"""A stage of a pipeline: one statement of a block, usually a nest, with what it reads and writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from mdhcc.polyhedral.analysis.accesses import Access, accesses_in
from mdhcc.polyhedral.model.dataflow import assigned, live_before, statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Reduce, Statement
from mdhcc.polyhedral.nests import is_box

FEW = 8
"""Iterations of a loop that counts as no dimension, such as one over colours or a filter's taps."""


@dataclass(frozen=True)
class Use:
    element: Element
    access: Access

    @property
    def loops(self) -> list[For]:
        return self.access.loops

    @property
    def fills(self) -> bool:
        """Whether it stores in every iteration of its loops, whatever was there."""
        access = self.access
        plain = access.writes and isinstance(access.statement, Assign)
        return plain and access.regular and len(access.path) == len(self.loops)

    def drivers(self) -> list[For | None] | None:
        """The loop that each subscript counts along with, or None for one that stands still.

        There is no answer unless each loop has one subscript to itself.
        """
        found: list[For | None] = []
        for subscript in self.element.subscripts:
            loops = [loop for loop in self.loops if loop.counter in subscript.variables]
            if len(loops) > 1 or (loops and subscript.slope(loops[0].counter) != index(1)):
                return None
            found.append(loops[0] if loops else None)
        driving = [loop.counter for loop in found if loop]
        return found if len(driving) == len(set(driving)) == len(self.loops) else None


@dataclass(frozen=True, eq=False)
class Stage:
    statement: Statement
    gives: frozenset[Var]
    """The variables that it sets for what follows."""

    @cached_property
    def uses(self) -> list[Use]:
        found = accesses_in((self.statement,))
        return [Use(access.place, access) for access in found if isinstance(access.place, Element)]

    def uses_of(self, array: Array) -> list[Use]:
        return [use for use in self.uses if use.element.array == array]

    @cached_property
    def reads(self) -> list[Array]:
        return list(dict.fromkeys(use.element.array for use in self.uses if use.access.reads))

    @cached_property
    def writes(self) -> list[Array]:
        return list(dict.fromkeys(use.element.array for use in self.uses if use.access.writes))

    @cached_property
    def arrays(self) -> list[Array]:
        return list(dict.fromkeys(self.reads + self.writes))

    @cached_property
    def continues(self) -> set[Array]:
        """The arrays whose first use is a read. What it stores to them belongs with what they held."""
        return {array for array in self.arrays if self.uses_of(array)[0].access.reads}

    @cached_property
    def sets(self) -> set[Var]:
        return assigned((self.statement,))

    @cached_property
    def takes(self) -> set[Var]:
        return live_before((self.statement,))

    @cached_property
    def spine(self) -> tuple[For, ...]:
        """The rectangular loops around all its stores. It has none if it does more than store to arrays."""
        return () if self.gives or self.sets & self.takes else self._enclosing

    @cached_property
    def _enclosing(self) -> tuple[For, ...]:
        found: list[For] = []
        block: Block = (self.statement,)
        while True:
            match [s for s in block if not (isinstance(s, Assign) and isinstance(s.target, Var))]:
                case [For() as loop] if is_box(loop, self.sets) and not find((loop.start, loop.stop), Element):
                    found.append(loop)
                    block = loop.body
                case _:
                    return tuple(found)

    @cached_property
    def band(self) -> tuple[For, ...]:
        """Its outermost loops, as far as they are independent and perfectly nested."""
        return _perfect(takewhile(lambda loop: loop.combine is Combine.CONCATENATE, self.spine))

    @cached_property
    def totals(self) -> list[Reduce]:
        """Its reductions into variables, if its outermost loop carries those and nothing else."""
        if not isinstance(self.statement, For) or self.statement.combine is not Combine.REDUCE:
            return []
        updates = [update for update in find(self.statement, Reduce) if not self._is_private(update)]
        kinds = {(update.targets, update.operator) for update in updates}
        carried = [target for targets, _ in kinds for target in targets]
        is_all = len(set(carried)) == len(carried) and self.gives <= set(carried) == self.sets & self.takes
        return updates if is_all else []

    def _is_private(self, update: Reduce) -> bool:
        return all(isinstance(target, Var) and target not in self.takes for target in update.targets)

    @cached_property
    def sweep(self) -> tuple[For, ...]:
        """The loops that strips may cut: the band, or those of the totals."""
        unordered = takewhile(lambda loop: loop.combine is not Combine.SERIAL, self._enclosing)
        return _perfect(unordered) if self.totals else self.band

    @property
    def body(self) -> Block:
        """What the band holds."""
        return self.band[-1].body

    @cached_property
    def has_inner_loops(self) -> bool:
        return any(isinstance(statement, For) for statement in statements(self.body))

    @cached_property
    def reused(self) -> list[Use]:
        """If it is like a matrix product: the loads that two long loops move, and a third repeats."""
        found = []
        for use in self.uses:
            long = [loop for loop in use.loops if is_long(loop)]
            moving = [loop for loop in long if loop.counter in use.element.variables]
            if not use.access.writes and 1 < len(moving) < len(long):
                found.append(use)
        return found if any(loop.combine is not Combine.CONCATENATE for u in found for loop in u.loops) else []

    def with_body(self, body: Block) -> Stage:
        return self.with_loops(self.band[-1:], lambda loop: (replace(loop, body=body),))

    def with_loops(self, loops: Sequence[For], change: Callable[[For], Block]) -> Stage:
        (statement,) = rebuilt((self.statement,), loops, change)
        return Stage(statement, self.gives)

    def __str__(self) -> str:
        return " and ".join(f"'{array}'" for array in self.writes) or f"line {self.statement.origin.line}"


def _perfect(loops: Iterable[For]) -> tuple[For, ...]:
    found = tuple(loops)
    return found[: next((n + 1 for n, loop in enumerate(found) if len(loop.body) > 1), len(found))]


def is_long(loop: For) -> bool:
    return loop.extent.value is None or loop.extent.value > FEW


def rebuilt(block: Block, loops: Sequence[For], change: Callable[[For], Block]) -> Block:
    """With some loops of a spine changed, innermost first."""
    counters = {loop.counter for loop in loops}
    result: Block = ()
    for statement in block:
        if isinstance(statement, For) and counters:
            others = [loop for loop in loops if loop.counter != statement.counter]
            inner = replace(statement, body=rebuilt(statement.body, others, change))
            result += change(inner) if statement.counter in counters else (inner,)
        else:
            result += (statement,)
    return result


def shift(subscript: Poly, loop: For | None) -> Poly:
    return subscript - loop.counter if loop else subscript
