"""Where the parts of a scatter gather its targets: in a slot each for a fixed one, and else in a copy of a range."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Block, Statement
from mdhcc.polyhedral.restructuring.partial_results import Copies, Slots, check_cuttable
from mdhcc.polyhedral.restructuring.reach import Reach, Span
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.shared_targets import (
    Column,
    SharedTarget,
    atomic_updates,
    is_fixed,
    laid_out,
    shared_targets,
)


class Homes:
    def __init__(self, dependences: Dependences, setting: Setting, may_overlap: bool) -> None:
        """With `may_overlap`, the spans have to show that the arrays do not. Raises `InapplicableError`."""
        self.dependences, self._setting, self._may_overlap = dependences, setting, may_overlap
        self.reach = Reach(dependences, setting)
        self.memory = setting.names.variable("copies", POINTER)
        """Holds the copies of all parts but the first."""
        self.slots: list[Slots] = []
        self.copies: list[Copies] = []
        self.measures: Block = ()
        """Sets the copies' ranges, after the inspection of `reach`."""
        self.gathering: dict[Statement, Statement] = {}
        """Each update, into its home."""
        self.targets = shared_targets(dependences)
        for target in self.targets:
            self._provide_for(target)
        self.atomics = {} if self.slots else atomic_updates(self.targets)
        """Each update as an atomic one, if all have that form."""

    @property
    def pitch(self) -> Poly:
        """The bytes of one part's copies."""
        return sum((copies.size for copies in self.copies), index(0))

    @property
    def commute(self) -> bool:
        return all(target.operator.commutative for target in self.targets)

    @property
    def like_targets(self) -> bool:
        return all(copies.like_targets for copies in self.copies)

    def pointing(self, part: Poly, is_first: Expr | None = None) -> Block:
        block: Block = ()
        start = self.pitch * (part - 1)
        for copies in self.copies:
            block += copies.point(self.memory, start, is_first)
            start += copies.size
        return block

    def clearing(self) -> Block:
        return tuple(statement for copies in self.copies for statement in copies.clear())

    def inspected(self, values: Sequence[tuple[Poly, Access]]) -> Span:
        return Span.around([self._known([pair]) or self.reach.inspected(*pair) for pair in values])

    def _provide_for(self, target: SharedTarget) -> None:
        check_cuttable(target.operator, str(target), self._setting)
        home: Slots | Copies
        if is_fixed(target, self.dependences):
            self.slots.append(home := Slots(target.updates[0].targets, target.operator, self._setting))
        else:
            columns, positions = laid_out(target, self.dependences)
            self.copies.append(home := Copies(columns, positions, target.operator, self._setting))
            pairs = [*zip((positions[update] for update in target.updates), target.accesses, strict=True)]
            self.measures += home.measure(self._known(pairs) or self._hull(columns[0]) or self.inspected(pairs))
        self.gathering |= {update: home.gather(update) for update in target.updates}

    def _known(self, values: Sequence[tuple[Poly, Access]]) -> Span | None:
        """A bound as loose as a 16-bit type's would often seem to take in another array."""
        return self.reach.known_of_all(values, 1 if self._may_overlap else 2)

    def _hull(self, column: Column) -> Span | None:
        for hull in self._setting.scop.hulls:
            if hull.array == column.element.array and hull.fits == TRUE:
                return Span((hull.first - column.shift) // column.unit, (hull.stop - 1 - column.shift) // column.unit)
        return None
