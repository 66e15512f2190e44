"""`block(k)`: the blocked form of a factorisation, or of any triangular nest around a matrix product.

The loops' instances lie in a box between permutable hyperplanes, so its halves can run one after the other. Halving
ends at boxes that one statement fills, which are plain products, and at thin ones along the diagonals, which run the
loops as they stand. Threads share any box whose layers are independent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, Var, all_of, any_of, binary, negation, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, SharedLoop, guarded
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.nests import is_box
from mdhcc.polyhedral.restructuring.bands import Hyperplane, permutable_band, span
from mdhcc.polyhedral.restructuring.bisection import Cutting, Side, bisecting
from mdhcc.polyhedral.restructuring.boxes import Box
from mdhcc.polyhedral.restructuring.clipping import Slab, within
from mdhcc.polyhedral.restructuring.distribution import pieces
from mdhcc.polyhedral.restructuring.instances import Instances, budgeted
from mdhcc.polyhedral.restructuring.products import has_triangular_product, products
from mdhcc.polyhedral.restructuring.scalars import in_memory
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_THIN = 16
"""The width of the boxes along a diagonal."""
_LONG = 128
"""Their length."""
_WORTH_SHARING = 200_000
"""Points in a box."""
_UNEVEN_SHARE = 64
"""Past this many layers for each thread, a box whose layers differ is better cut further."""
_MOST_PRODUCTS = 3


def block(loop: For, site: Site, setting: Setting) -> Restructured:
    if _is_triangle_of_sums(loop, site):
        return Restructured(_blocked(loop, site, setting), _WHY)
    moved, tables = in_memory(loop, site, setting)
    result: Block = ()
    others: Block = ()
    for piece in pieces(moved, site, setting, finest=True):
        is_heavy = isinstance(piece, For) and has_triangular_product(piece)
        result += _blocked(piece, site, setting) if isinstance(piece, For) and is_heavy else (piece,)
        others += () if is_heavy else (piece,)
    if result == others:
        raise InapplicableError("it holds no matrix product over a triangle")
    return Restructured(_with_tables(result, tables, loop, setting), _WHY, counters_in(others))


_WHY = "its triangles are halved into rectangles, in which the heavy statement is a matrix product"


def _is_triangle_of_sums(loop: For, site: Site) -> bool:
    """Whether it is one nest whose reductions are as long everywhere, and so need not be cut."""
    nest, changing = cuttable_nest(loop, site.twins), assigned((loop,))
    if not nest or not nest.inner or len(nest.loops) < len(find(loop, For)):
        return False
    return all(is_box(inner, changing) for inner in nest.inner)


def _with_tables(block: Block, tables: Sequence[Table], written: For, setting: Setting) -> Block:
    """With no memory for them, the loop runs as written."""
    if not tables:
        return block
    pending = setting.names.variable("pending", INT32)
    block += (Assign(pending, Const(INT32, 0)),)
    for table in tables:
        block = table.around(block, optional=True)
    serial = rewrite_statements((written,), lambda s: replace(s, combine=Combine.SERIAL) if isinstance(s, For) else s)
    unfinished = binary(Op.NOT_EQUAL, pending, Const(INT32, 0))
    return (Assign(pending, Const(INT32, 1)), *block, If(unfinished, setting.copy(serial)))


@dataclass(frozen=True)
class _Tests:
    """Of the box that the sides span."""

    sides: Sequence[Side]
    holds_work: Expr
    is_product: Expr
    is_uniform: Sequence[Expr]
    is_independent: Sequence[Expr]

    def cuttings(self) -> list[Cutting]:
        return [
            Cutting(
                all_of(compare(Op.GREATER, side.extent, _THIN), negation(uniform)),
                compare(Op.GREATER, side.extent, _LONG),
            )
            for side, uniform in zip(self.sides, self.is_uniform, strict=True)
        ]

    def of(self, sides: Sequence[Side]) -> _Tests:
        values: dict[Var, Expr] = {}
        for old, new in zip(self.sides, sides, strict=True):
            values |= {old.start: new.start, old.stop: new.stop}
        holds_work, is_product = substitute((self.holds_work, self.is_product), values)
        uniform, independent = (substitute(tuple(each), values) for each in (self.is_uniform, self.is_independent))
        return _Tests(sides, holds_work, is_product, uniform, independent)


def _blocked(loop: For, site: Site, setting: Setting) -> Block:
    inner = nest.inner if _is_triangle_of_sums(loop, site) and (nest := cuttable_nest(loop, site.twins)) else ()
    with budgeted():
        instances = Instances((loop,), site, lambda each: each not in inner)
        planes = _band(instances)
        sides = [Side.fresh(setting) for _ in planes]
        slabs = [Slab(p, index(side.start), index(side.stop), _THIN) for p, side in zip(planes, sides, strict=True)]
        box = Box(slabs, instances, setting)
        found = list(products(box, instances))[:_MOST_PRODUCTS]
        uniform, independent = ([*map(test, range(len(planes)))] for test in (box.is_uniform, box.is_independent))
        holds_work = negation(box.lacks(instances.units))
    nests = [(each.condition, loops) for each in found if (loops := each.loops(box, site, setting))]
    if not nests:
        raise InapplicableError("no box between its hyperplanes is a matrix product")
    leaf = within(slabs, instances.parts, setting)
    for condition, loops in nests:
        leaf = (If(condition, loops, leaf),)
    tests = _Tests(sides, holds_work, any_of(*(condition for condition, _ in nests)), uniform, independent)
    own = bisecting(
        sides, tests.cuttings(), holds=holds_work, cuts=negation(tests.is_product), whole=leaf, setting=setting
    )
    depth = math.prod((minimum(each.extent, _WORTH_SHARING) for each in inner[:1]), start=index(1))
    return _shared(own, tests, planes, depth, setting)


def _band(instances: Instances) -> list[Hyperplane]:
    """Where one statement's own loops will do, isl's might still be skewed."""
    if len(instances.units) == 1:
        (unit,) = instances.units
        if all(loop.combine is Combine.CONCATENATE for loop in unit.loops):
            return [{unit: index(counter)} for counter in unit.counters]
    return permutable_band(instances)


def _shared(own: Block, inner: _Tests, planes: Sequence[Hyperplane], depth: Poly, setting: Setting) -> Block:
    """One thread halves the whole until the team can share a box. Each part then goes on by itself, with `own`."""
    sides = [Side.fresh(setting) for _ in planes]
    tests = inner.of(sides)
    volume = math.prod((minimum(side.extent, 1 << 12) for side in sides), start=depth)
    is_large = all_of(compare(Op.GREATER, THREADS, 1), compare(Op.GREATER, volume, _WORTH_SHARING))
    shareable = [
        all_of(
            compare(Op.GREATER, side.extent, _THIN),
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
        units = (side.extent + _THIN - 1) // _THIN
        taken = (Assign(across, index(number)), Assign(longest, side.extent), Assign(parts, minimum(wanted, units)))
        choice += guarded(all_of(compare(Op.GREATER, side.extent, longest), shareable[number]), taken)
        start, stop = (minimum(units * (index(part) + n) // parts * _THIN + side.start, side.stop) for n in (0, 1))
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
