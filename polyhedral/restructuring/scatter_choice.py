"""How a scatter decides at run time among one part, several with copies, banks of copies, and atomic updates.

With little work there is one part. Where copies would take longer to clear and merge than atomic updates take, all
parts update the targets themselves. Where they cost next to nothing, each thread takes several parts, its banks, an
iteration of each in turn, so that a run of equal subscripts does not wait for its own stores.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import rewrite_statements, statements
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, any_of, negation
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, guarded
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.restructuring.effort import GRAIN, TICKS, effort
from mdhcc.polyhedral.restructuring.partial_results import MOST_PARTS
from mdhcc.polyhedral.restructuring.scatter_homes import Homes
from mdhcc.polyhedral.restructuring.setting import Setting

BANKS, _LARGEST_BANK, _BRIEF = 4, 256 << 10, 3 * TICKS
"""Parts for each thread, if a copy has no more bytes than this and an iteration takes no longer than that."""
_COPYING = TICKS // 4
"""The effort to clear and merge a byte of a copy."""
_PLENTY = 8
"""Iterations for each thread, with which the parts are about even."""


@dataclass(frozen=True)
class Choice:
    loop: For
    site: Site
    homes: Homes
    setting: Setting
    parts: Var
    sharers: Var
    """How many parts update atomically, if any do."""
    banked: Var
    """Whether each thread has `BANKS` of the parts."""

    @cached_property
    def may_bank(self) -> bool:
        homes, body = self.homes, self.loop.body
        is_plain = homes.like_targets and not homes.slots and not find(body, For)
        return is_plain and homes.commute and (effort(body, self.setting.machine).value or math.inf) <= _BRIEF

    @property
    def mergers(self) -> Poly:
        """The threads that merging the copies is worth."""
        return minimum(self.parts, self.homes.pitch * self.parts * _COPYING // GRAIN)

    def making(self, apart: Expr) -> Block:
        """Sets its variables. There is one part unless the arrays are `apart`. Small sizes pay for one comparison."""
        loop, parts, homes = self.loop, self.parts, self.homes
        estimate, one = self.setting.counter("work"), (Assign(parts, index(1)),)
        work, inspection = index(estimate), homes.reach.inspection()
        limited = minimum(parts, work // (GRAIN + homes.pitch * _COPYING))
        pays = compare(Op.GREATER, work * parts * 4, (work + effort(inspection, self.setting.machine)) * 5)
        futile = any_of(compare(Op.LESS, parts, 1), negation(apart), *self._better_inside(work))
        measured = (
            *inspection,
            *homes.measures,
            *self._adding_sharers(work, limited, apart),
            Assign(parts, limited),
            If(futile, one, self._adding_banks(work)),
        )
        wanted = minimum(work // GRAIN, THREADS, loop.extent, MOST_PARTS)
        return (
            *one,
            *[Assign(self.sharers, index(0))] * bool(homes.atomics),
            *[Assign(self.banked, index(0))] * self.may_bank,
            Assign(estimate, self._work(loop)),
            If(compare(Op.GREATER_EQUAL, work, 2 * GRAIN), (Assign(parts, wanted), If(pays, measured, one))),
        )

    def _better_inside(self, work: Poly) -> list[Expr]:
        """The test of whether the threads should go to the nests in the loop, if it has any."""
        loop = self.loop
        if not any(cuttable_nest(statement, self.site.twins) for statement in statements(loop.body)):
            return []
        cramped = any_of(compare(Op.LESS, self.parts, THREADS), compare(Op.LESS, loop.extent, index(THREADS) * _PLENTY))
        return [all_of(cramped, compare(Op.GREATER, work, loop.extent * THREADS * GRAIN * _PLENTY))]

    def _adding_sharers(self, work: Poly, copying: Poly, apart: Expr) -> Block:
        """All the parts that are wanted, with atomic updates, against as many as copies pay for."""
        if not (atomics := self.homes.atomics):
            return ()
        loop = find(rewrite_statements((self.loop,), lambda each: atomics.get(each, each)), For)[0]
        is_quicker = compare(Op.LESS, self._work(loop) * maximum(copying, 1), work * self.parts)
        return guarded(all_of(is_quicker, apart), (Assign(self.sharers, index(self.parts)),))

    def _adding_banks(self, work: Poly) -> Block:
        if not self.may_bank:
            return ()
        copies, pitch = index(self.parts) * BANKS, self.homes.pitch
        is_cheap = compare(Op.LESS, pitch * copies * _COPYING * BANKS, work)
        adding = Assign(self.parts, copies), Assign(self.banked, index(1))
        return guarded(all_of(is_cheap, compare(Op.LESS_EQUAL, pitch, _LARGEST_BANK)), adding)

    def _work(self, loop: For) -> Poly:
        if rows := rows_of(loop):
            return rows.work * effort(rows.entries.body, self.setting.machine)
        return effort((loop,), self.setting.machine)
