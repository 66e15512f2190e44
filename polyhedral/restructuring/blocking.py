"""`block(k)`: the blocked form of a factorisation, or of any triangular nest around a matrix product.

The loops' instances lie in a box between permutable hyperplanes, so its halves can run one after the other. Halving
ends at boxes that one statement fills, which are plain products, and at thin ones along the diagonals, which run in
slices, or else as the loops stand. Threads share any box whose layers are independent.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.machine import CACHE_BYTES
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, stores
from mdhcc.polyhedral.model.expressions import FALSE, any_of, negation
from mdhcc.polyhedral.model.indices import index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Reduce
from mdhcc.polyhedral.nests import Nest, is_box
from mdhcc.polyhedral.restructuring.bands import Hyperplane, along_targets, permutable_band
from mdhcc.polyhedral.restructuring.bisection import Side
from mdhcc.polyhedral.restructuring.boxes import Box
from mdhcc.polyhedral.restructuring.clipping import Slab, within
from mdhcc.polyhedral.restructuring.distribution import pieces
from mdhcc.polyhedral.restructuring.halving import THIN, Tests, halved
from mdhcc.polyhedral.restructuring.instances import Instances, budgeted
from mdhcc.polyhedral.restructuring.products import has_triangular_product, products
from mdhcc.polyhedral.restructuring.scalars import in_memory, with_sums_in_variables, with_tables
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in
from mdhcc.polyhedral.restructuring.slices import best_slicing

_LONG = 128
"""The length of the boxes along a diagonal."""
_MOST_PRODUCTS = 3
_PANEL, _WIDEST_PANEL = 64, 4096
"""The most vectors in a panel."""
_SPREAD = 4
"""How many times narrower halving leaves some panels."""
_PRODUCTS = "its triangles are halved into rectangles, in which the heavy statement is a matrix product"
_PANELS = "its triangle is halved into panels, which stay in cache for many steps"


def block(loop: For, site: Site, setting: Setting) -> Restructured:
    if nest := _triangle_of_sums(loop, site):
        return Restructured(_in_products(loop, site, setting, whole=nest.inner), _PRODUCTS)
    for spelling in dict.fromkeys((loop, _with_sums_reversed(loop, site, setting))):
        with suppress(_NoProductError):
            return _pieces_in_products(spelling, site, setting)
    moved, tables = in_memory(loop, site, setting, deep=False)
    return Restructured(with_tables(_in_panels(moved, site, setting), tables, loop, setting), _PANELS)


class _NoProductError(InapplicableError):
    pass


def _with_sums_reversed(loop: For, site: Site, setting: Setting) -> For:
    """Back substitution starts each sum with the unknown that was found last. No band can follow that order."""
    changing = assigned((loop,))

    def rule(each: For, _: Site) -> Block:
        reorders = all(isinstance(s, Reduce) and s.operator.reorders(setting.exact) for s in each.body)
        is_slanted = not is_box(each, changing) and not find((each.start, each.stop), Element)
        if not (each.combine is Combine.REDUCE and reorders and is_slanted):
            return (each,)
        body = substitute(each.body, {each.counter: each.stop - 1 - each.counter})
        return (replace(each, start=index(0), stop=each.extent, body=body, as_written=None),)

    return replace(loop, body=with_loops_rewritten(loop.body, site.inside(loop), rule))


def _pieces_in_products(loop: For, site: Site, setting: Setting) -> Restructured:
    moved, tables = in_memory(loop, site, setting)
    result: Block = ()
    others: Block = ()
    for piece in pieces(moved, site, setting, finest=True):
        if isinstance(piece, For) and has_triangular_product(piece):
            nest = _triangle_of_sums(piece, site)
            result += _in_products(piece, site, setting, whole=nest.inner if nest else ())
        else:
            result, others = (*result, piece), (*others, piece)
    if result == others:
        raise InapplicableError("it holds no matrix product over a triangle")
    return Restructured(with_tables(result, tables, loop, setting), _PRODUCTS, counters_in(others))


def _triangle_of_sums(loop: For, site: Site) -> Nest | None:
    """The loop as one nest, if its reductions are as long everywhere, and so need not be cut."""
    nest, changing = cuttable_nest(loop, site.twins), assigned((loop,))
    if not nest or not nest.inner or len(nest.loops) < len(find(loop, For)):
        return None
    return nest if all(is_box(inner, changing) for inner in nest.inner) else None


def _in_products(loop: For, site: Site, setting: Setting, whole: Sequence[For]) -> Block:
    with budgeted():
        instances = Instances((loop,), site, lambda each: each not in whole)
        if not (planes := _band(instances)):
            raise _NoProductError("no hyperplanes can cut it into boxes")
        box, tests = _box(instances, planes, setting)
        found = list(products(box, instances))[:_MOST_PRODUCTS]
        is_one_nest = (nest := cuttable_nest(loop, site.twins)) and len(nest.loops) == len(find(loop, For))
        slicing = best_slicing(box.slabs, found[0].units[0], instances, setting) if found and not is_one_nest else None
    nests = [(each.condition, loops) for each in found if (loops := each.loops(box, site, setting))]
    if not nests:
        raise _NoProductError("no box between its hyperplanes is a matrix product")
    leaf = slicing.loops(site, setting) if slicing else within(box.slabs, instances.parts, setting)
    for condition, loops in nests:
        leaf = (If(condition, loops, leaf),)
    tests = replace(tests, is_product=any_of(*(condition for condition, _ in nests)))
    return halved(leaf, tests, planes, whole[0].extent if whole else index(1), setting)


def _in_panels(loop: For, site: Site, setting: Setting) -> Block:
    """As in QR, where each step changes every later vector by a sum over that vector. The vectors stay whole."""
    with budgeted():
        instances = Instances(
            (loop,), site, lambda each: each is loop or (each.combine is Combine.CONCATENATE and _holds_loops(each))
        )
        planes = permutable_band(instances)
        if len(planes) != 2:
            raise InapplicableError("no box between its hyperplanes is a matrix product or a panel")
        box, tests = _box(instances, planes, setting)
    main = max(instances.units, key=lambda unit: len(unit.loops))
    ranges = [Range.of(each) for each in main.loops]
    lengths = (greatest(each.extent, ranges) for each in find(main.body, For))
    length = maximum(1, *(each for each in lengths if each is not None and site.is_static(each)))
    widest = max((element.type.size for element in stores(main.body)), default=8)
    width = setting.counter("panel")
    sizing = Assign(width, minimum(maximum(index(CACHE_BYTES) // 2 // (length * widest), THIN), _PANEL))
    if columns := setting.option("columns", _PANEL // 2, _WIDEST_PANEL):
        sizing = Assign(width, index(max(columns, THIN)))
    steps = [loop.counter in plane[main].variables for plane in planes]
    tests = replace(tests, longest=[index(_LONG if is_step else width) for is_step in steps])
    slabs = [replace(slab, typical=_PANEL // _SPREAD) for slab in box.slabs]
    leaf = with_sums_in_variables(within(slabs, instances.parts, setting), site, setting)
    leaf = rewrite_statements(leaf, lambda s: replace(s, spread=_SPREAD) if isinstance(s, For) and s.typical else s)
    return sizing, *halved(leaf, tests, planes, length, setting)


def _holds_loops(loop: For) -> bool:
    return bool(find(loop.body, For))


def _box(instances: Instances, planes: Sequence[Hyperplane], setting: Setting) -> tuple[Box, Tests]:
    sides = [Side.fresh(setting) for _ in planes]
    slabs = [Slab(p, index(side.start), index(side.stop), THIN) for p, side in zip(planes, sides, strict=True)]
    box = Box(slabs, instances, setting)
    uniform, independent = ([*map(test, range(len(planes)))] for test in (box.is_uniform, box.is_independent))
    holds_work = negation(box.lacks(instances.units))
    return box, Tests(sides, holds_work, FALSE, uniform, independent, [index(_LONG)] * len(planes))


def _band(instances: Instances) -> list[Hyperplane]:
    """Where one statement's own loops will do, isl's might still be skewed."""
    if len(instances.units) == 1:
        (unit,) = instances.units
        if all(loop.combine is Combine.CONCATENATE for loop in unit.loops):
            return [{unit: index(counter)} for counter in unit.counters]
    return along_targets(permutable_band(instances), instances)
