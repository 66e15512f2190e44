"""What every restructuring command is given, and what it answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from itertools import count

from mdhcc.polyhedral.analysis.combines import classified
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.commands.sections import common
from mdhcc.polyhedral.fusion.placements import Outcome, wishes
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For
from mdhcc.polyhedral.nests import is_users, loop_name


class InapplicableError(Exception):
    """A command would change a result, or does not fit the loop. The message says why, in the user's terms."""


class TooIntricateError(InapplicableError):
    """isl has used up its operations."""


@dataclass(frozen=True)
class Restructured:
    block: Block
    why: str
    """For the report."""
    open: frozenset[Var] = frozenset()
    """The counters of the loops in the block that the default strategy may restructure further."""
    details: tuple[str, ...] = ()
    """Further lines for the report."""
    places: Mapping[str, Outcome] = field(default_factory=dict)
    """What has become of the arrays that pass between a pipeline's stages."""


@dataclass(frozen=True)
class Knob:
    """A size that a command's arguments may set, as in `diamond(t, steps:16)`."""

    typical: int
    most: int


class Setting:
    def __init__(self, scop: Scop, machine: Machine, tag: str = "r") -> None:
        """The machine is the best that the region is built for. What comes out has to suit the others too."""
        self.scop, self.machine, self.names = scop, machine, Names(tag)
        self.exact = scop.clauses.exact
        self.wishes = wishes(common(scop.clauses.schedule))
        self.knobs: dict[str, Knob] = {}
        """Those that the current command has asked for."""
        self._options: Mapping[str, int] = {}
        self._taken = {loop_name(loop) for loop in find(scop.body, For)}

    @contextmanager
    def attempt(self, options: Mapping[str, int] | None = None) -> Iterator[None]:
        """For one command. If that fails it uses up no names, so a list of those that succeed gives the same code."""
        before = self.draft()
        self._options, self.knobs = options or {}, {}
        try:
            yield
        except InapplicableError:
            self.names, self._taken = before.names, before._taken
            raise

    def draft(self) -> Setting:
        """A copy for work that is thrown away."""
        other = copy(self)
        other.names, other._taken = deepcopy(self.names), set(self._taken)
        return other

    def option(self, name: str, typical: int, most: int) -> int | None:
        """The size that the command's arguments give, if they do."""
        self.knobs[name] = Knob(typical, most)
        if self._options.get(name, 0) > most:
            raise InapplicableError(f"'{name}' may be at most {most}")
        return self._options.get(name)

    def counter(self, hint: str) -> Var:
        """An index of mdhcc's own. For a loop that no command is to name, the hint has a dot, as in `i.part`."""
        return self.names.variable(hint, INDEX)

    def namesake(self, counter: Var) -> Var:
        """The counter for a copy of a loop: after `i` comes `i2`."""
        stem = str(counter).rstrip("0123456789")
        spelling = next(name for number in count(2) if (name := f"{stem}{number}") not in self._taken)
        self._taken.add(spelling)
        return replace(self.counter(stem), spelling=spelling)

    def copy(self, block: Block) -> Block:
        """With loops of its own: a counter identifies a loop."""
        return substitute(block, {loop.counter: self.namesake(loop.counter) for loop in find(block, For)})

    def is_dead_after(self, array: Array, loop: For) -> bool:
        """Whether nothing needs what the loop leaves in the array."""
        written = tuple(each for each in find(self.scop.body, For) if each.counter == loop.counter)
        counts = {sum(e.array == array for e in find(tree, Element)) for tree in (self.scop.body, written, loop)}
        return len(counts) == 1 and self.is_scratch(array)

    def is_scratch(self, array: Array) -> bool:
        """Whether only the region's own statements need it. A function that it calls might read a `temp` array."""
        if array.storage is Storage.LOCAL:
            return True
        return str(array) in self.scop.clauses.temp and not Effects.of(self.scop.body, self.scop.twins).calls

    def as_written(self, block: Block) -> Block:
        """A copy that gets no schedule, for a case that is too rare to be worth the code."""
        plain = rewrite_statements(block, lambda s: replace(s, combine=Combine.SERIAL) if isinstance(s, For) else s)
        return substitute(plain, {loop.counter: self.counter(f"{loop.counter}.plain") for loop in find(block, For)})

    def reclassified(self, block: Block, end: Site, changed: Set[Var] = frozenset()) -> Block:
        """With another look at the serial loops, which may have lost what kept them so, and at those `changed`."""

        def classify(loop: For, site: Site) -> Block:
            is_open = loop.counter in changed or (loop.combine is Combine.SERIAL and is_users(loop))
            return (classified(loop, site, None, self.names) if is_open else loop,)

        return with_loops_rewritten(block, end, classify)


def counters_in(block: Block) -> frozenset[Var]:
    return frozenset(loop.counter for loop in find(block, For))
