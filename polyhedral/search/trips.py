"""How long a region's loops are at known sizes, and how often each starts. Every loop is seen in its middle."""

from __future__ import annotations

from collections.abc import Mapping

from mdhcc.polyhedral.model.dataflow import assigned, inner_statements
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Repeat, SharedLoop, Workspace
from mdhcc.polyhedral.strategies.sizes import UNKNOWN_TRIPS


class Trips:
    def __init__(self, block: Block, values: Mapping[Var, Poly]) -> None:
        self._values = dict(values)
        self._trips: dict[Var, int] = {}
        self.starts: dict[Var, float] = {}
        """On one thread."""
        self.in_teams: set[Var] = set()
        """The loops that several threads run, each for its own part."""
        self._run(block, 1, False)

    def __call__(self, loop: For) -> int:
        return self._trips.get(loop.counter, loop.extent.value or loop.typical or UNKNOWN_TRIPS)

    def _number(self, value: Expr) -> int | None:
        return index(self._folded(value)).value

    def _folded(self, value: Expr) -> Expr:
        return substitute(value, {each: self._values[each] for each in value.variables & self._values.keys()})

    def _run(self, block: Block, times: float, in_team: bool) -> None:
        for statement in block:
            match statement:
                case Assign(target=Var() as target):
                    self._set(target, self._number(statement.value) if target.type == INDEX else None)
                case If():
                    holds = self._folded(statement.condition)
                    for branch, never in ((statement.then, FALSE), (statement.otherwise, TRUE)):
                        self._run(branch if holds != never else (), times, in_team)
                case For():
                    self._loop(statement, times, in_team)
                case Repeat():
                    for variable in assigned(statement.body):
                        self._set(variable, None)
                    self._run(statement.body, times * UNKNOWN_TRIPS, in_team)
                case Workspace():
                    self._run(statement.body, times, in_team)
                case _:
                    self._run(inner_statements(statement), times, in_team)

    def _loop(self, loop: For, times: float, in_team: bool) -> None:
        start, trips = self._number(loop.start), self._number(loop.extent)
        if trips is not None and trips < 1 and loop.typical:
            trips = None  # the middle of the tiles around may be a wedge, or a window that is full
        self._trips[loop.counter] = count = self(loop) if trips is None else max(trips, 0)
        self.starts[loop.counter] = self.starts.get(loop.counter, 0) + times
        self.in_teams |= {loop.counter} if in_team else set()
        self._set(loop.counter, None if start is None else start + count // 2)
        team = min(self._number(loop.threads) or 1, count) if isinstance(loop, SharedLoop) else 1
        self._run(loop.body if count else (), times * count / max(team, 1), in_team or team > 1)

    def _set(self, variable: Var, number: int | None) -> None:
        if number is None:
            self._values.pop(variable, None)
        else:
            self._values[variable] = index(number)
