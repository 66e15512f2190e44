"""A block as a tree of affine loops and conditions, whose leaves may be reordered since no variable ties them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from itertools import groupby

from mdhcc.polyhedral.analysis.effects import Effects, may_trap
from mdhcc.polyhedral.analysis.sites import Path, Site, loops_on
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before, statements, targets
from mdhcc.polyhedral.model.expressions import Expr, Var, negation
from mdhcc.polyhedral.model.nodes import cached_property, find, walk
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Statement


@dataclass(frozen=True, eq=False)
class Unit:
    """Consecutive statements. Each instance of them passes values to others only through memory."""

    body: Block
    path: Path
    position: tuple[int, ...]
    """Units sort by this as the source does."""
    named: Block
    """The assignments around it that name values."""

    @cached_property
    def loops(self) -> list[For]:
        return loops_on(self.path)

    @cached_property
    def counters(self) -> list[Var]:
        return [loop.counter for loop in self.loops]


@dataclass(frozen=True, eq=False)
class Fork:
    """A loop, or a condition that holds."""

    step: For | Expr
    parts: tuple[Part, ...]


Part = Fork | Unit | Assign
"""An assignment names a value that is the same whenever it is computed, so it may be repeated."""


def units_of(parts: tuple[Part, ...]) -> list[Unit]:
    nested = (units_of(part.parts) if isinstance(part, Fork) else [part] for part in parts)
    return [unit for found in nested for unit in found if isinstance(unit, Unit)]


def tree_of(
    block: Block, end: Site, opens: Callable[[For], bool] = lambda _: True, *, finest: bool = False
) -> tuple[Part, ...]:
    """Only the loops that it `opens` become forks. Unless `finest`, statements that open no loop are one unit."""
    return _Cutter(block, Effects.of(block, end.twins), opens, finest).parts(block, end, (), (), ())


def tied_runs(block: Block, end: Site) -> Iterator[Block]:
    """The block, cut wherever no variable carries a value across."""
    run: Block = ()
    for statement, site in end.along(block):
        run += (statement,)
        if site.live.isdisjoint(assigned(run)):
            yield run
            run = ()
    if run:
        yield run


@dataclass(frozen=True)
class _Cutter:
    whole: Block
    effects: Effects
    opens: Callable[[For], bool]
    finest: bool

    def parts(self, block: Block, end: Site, path: Path, position: tuple[int, ...], named: Block) -> tuple[Part, ...]:
        leading = 0
        while leading < len(block) and self._only_names(block[leading], path, named, end):
            named, leading = (*named, block[leading]), leading + 1
        parts: list[Part] = [*(statement for statement in block[:leading] if isinstance(statement, Assign))]
        runs = list(tied_runs(block[leading:], end))
        for number, run in enumerate(runs if self.finest else self._joined(runs)):
            leading += len(run)
            here, site = (*position, number), end.before(block[leading:])
            steps = self._steps(run[0], path, site) if len(run) == 1 else []
            for side, (step, inside, inside_end) in enumerate(steps):
                parts.append(Fork(step, self.parts(inside, inside_end, (*path, step), (*here, side), named)))
            parts += [] if steps else [Unit(run, path, here, named)]
        return tuple(parts)

    def _joined(self, runs: list[Block]) -> Iterator[Block]:
        for opens, group in groupby(runs, lambda run: any(map(self.opens, find(run, For)))):
            alike = list(group)
            yield from alike if opens else [sum(alike, ())]

    def _steps(self, statement: Statement, path: Path, site: Site) -> list[tuple[For | Expr, Block, Site]]:
        """The ways into a statement, if it can be a fork."""
        if not isinstance(statement, For | If) or not site.live.isdisjoint(assigned((statement,))):
            return []
        ends = site.blocks(statement)
        if isinstance(statement, For):
            carries = assigned(statement.body) & live_before(statement.body)
            fixed = all(self._is_fixed(bound, path) for bound in (statement.start, statement.stop))
            enters = fixed and not carries and not breaks_out(statement.body) and self.opens(statement)
            return [(statement, statement.body, ends["body"])] if enters else []
        if not find(statement, For) or not self._is_fixed(statement.condition, path) or breaks_out((statement,)):
            return []
        sides = ((statement.condition, "then"), (negation(statement.condition), "otherwise"))
        return [(holds, getattr(statement, name), ends[name]) for holds, name in sides if getattr(statement, name)]

    def _only_names(self, statement: Statement, path: Path, named: Block, end: Site) -> bool:
        """Only a value that loops use is worth it."""
        if not (isinstance(statement, Assign) and isinstance(variable := statement.target, Var)):
            return False
        is_single = sum(variable in targets(each) for each in statements(self.whole)) == 1
        in_loops = bool(path and isinstance(path[-1], For) and find(path[-1].body, For))
        is_steady = not self._others(path, assigned(named)).reach(statement.value)
        return is_single and in_loops and is_steady and variable not in end.live

    def _is_fixed(self, value: Expr, path: Path) -> bool:
        """Whether it has one value for these counters, and may be evaluated anywhere."""
        return not self._others(path, frozenset()).reach(value) and not any(map(may_trap, walk(value)))

    def _others(self, path: Path, named: Set[Var]) -> Effects:
        changing = self.effects.variables - {loop.counter for loop in loops_on(path)} - named
        return Effects(changing, self.effects.arrays, self.effects.calls, self.effects.twins)
