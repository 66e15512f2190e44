"""How the box of a blocked nest is halved, and when threads share a part of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, any_of, negation, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.statements import Assign, Block, If, SharedLoop, guarded
from mdhcc.polyhedral.restructuring.bands import Hyperplane, span
from mdhcc.polyhedral.restructuring.bisection import Cutting, Side, bisecting
from mdhcc.polyhedral.restructuring.setting import Setting

THIN = 16
"""The width of the boxes along a diagonal."""
_WORTH_SHARING = 200_000
"""Points in a box."""
_UNEVEN_SHARE = 64
"""Past this many layers for each thread, a box whose layers differ is better cut further."""


@dataclass(frozen=True)
class Tests:
    """Of the box that the sides span."""

    sides: Sequence[Side]
    holds_work: Expr
    is_product: Expr
    is_uniform: Sequence[Expr]
    is_independent: Sequence[Expr]
    longest: Sequence[Poly]
    """What each side may have, unless the box is a product."""

    def cuttings(self) -> list[Cutting]:
        return [
            Cutting(
                all_of(compare(Op.GREATER, side.extent, THIN), negation(uniform)),
                compare(Op.GREATER, side.extent, longest),
            )
            for side, uniform, longest in zip(self.sides, self.is_uniform, self.longest, strict=True)
        ]

    def of(self, sides: Sequence[Side]) -> Tests:
        values: dict[Var, Expr] = {}
        for old, new in zip(self.sides, sides, strict=True):
            values |= {old.start: new.start, old.stop: new.stop}
        holds_work, is_product = substitute((self.holds_work, self.is_product), values)
        uniform, independent = (substitute(tuple(each), values) for each in (self.is_uniform, self.is_independent))
        return Tests(sides, holds_work, is_product, uniform, independent, self.longest)


def halved(leaf: Block, tests: Tests, planes: Sequence[Hyperplane], depth: Poly, setting: Setting) -> Block:
    """The leaf runs a box that is cut no further. Each of its points takes `depth` steps."""
    own = bisecting(
        tests.sides,
        tests.cuttings(),
        holds=tests.holds_work,
        cuts=negation(tests.is_product),
        whole=leaf,
        setting=setting,
    )
    return _shared(own, tests, planes, minimum(depth, _WORTH_SHARING), setting)


def _shared(own: Block, inner: Tests, planes: Sequence[Hyperplane], depth: Poly, setting: Setting) -> Block:
    """One thread halves the whole until the team can share a box. Each part then goes on by itself, with `own`."""
    sides = [Side.fresh(setting) for _ in planes]
    tests = inner.of(sides)
    volume = math.prod((minimum(side.extent, 1 << 12) for side in sides), start=depth)
    is_large = all_of(compare(Op.GREATER, THREADS, 1), compare(Op.GREATER, volume, _WORTH_SHARING))
    shareable = [
        all_of(
            compare(Op.GREATER, side.extent, THIN),
            independent,
            any_of(uniform, compare(Op.LESS_EQUAL, side.extent, index(THREADS) * _UNEVEN_SHARE)),
        )
        for side, uniform, independent in zip(sides, tests.is_uniform, tests.is_independent, strict=True)
    ]
    is_open = all_of(is_large, negation(tests.is_product))
    across, longest, parts, part = map(setting.counter, ("side", "longest", "parts", "box.part"))
    choice: Block = ()
    cut: Block = ()
    for number, (side, own_side) in enumerate(zip(sides, inner.sides, strict=True)):
        wanted = index(select(tests.is_uniform[number], index(THREADS), index(THREADS) * 4))
        units = (side.extent + THIN - 1) // THIN
        taken = (Assign(across, index(number)), Assign(longest, side.extent), Assign(parts, minimum(wanted, units)))
        choice += guarded(all_of(compare(Op.GREATER, side.extent, longest), shareable[number]), taken)
        start, stop = (minimum(units * (index(part) + n) // parts * THIN + side.start, side.stop) for n in (0, 1))
        cut += (
            If(compare(Op.EQUAL, across, number), own_side.set_to(start, stop), own_side.set_to(side.start, side.stop)),
        )
    team = SharedLoop(part, index(0), index(parts), cut + own, threads=minimum(parts, THREADS), dynamic=True)
    alone = (Assign(across, index(-1)), Assign(longest, index(0)), Assign(parts, index(1)))
    walk = bisecting(
        sides,
        tests.cuttings(),
        holds=tests.holds_work,
        cuts=all_of(is_open, negation(any_of(*shareable))),
        whole=(*alone, *guarded(is_open, choice), team),
        setting=setting,
    )
    whole = tuple(s for side, plane in zip(sides, planes, strict=True) for s in side.set_to(*span(plane)))
    return whole + guarded(all_of(*(compare(Op.GREATER, side.extent, 0) for side in sides)), walk)
