"""Interchanges that give a kernel its shape: serial loops go out to the host, and reductions in to the points."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest
from mdhcc.polyhedral.analysis.effects import Effects, is_pure, may_trap
from mdhcc.polyhedral.commands.bounds import renumbered
from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Twins
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.statements import Block, Combine, For, guarded
from mdhcc.polyhedral.nests import is_box


def hoisted(loop: For, twins: Twins) -> Block | None:
    """Names that the serial loop's body gives to invariants, such as bounds, move out with it."""
    match loop.body:
        case (For(combine=Combine.SERIAL) as inner,) if loop.combine is Combine.CONCATENATE:
            bounds = inner.start, inner.stop, loop.start, loop.stop
            carried = assigned(inner.body) & live_before(inner.body)
            if not (carried or breaks_out(inner.body) or Effects.of((loop,), twins).reach(bounds)):
                named = _invariants(inner.body, loop, twins)
                body = (*named, replace(loop, body=inner.body[len(named) :]))
                return guarded(compare(Op.LESS, loop.start, loop.stop), (replace(inner, body=body),))
    return None


def with_reductions_inside(loop: For, twins: Twins) -> Block | None:
    """Only for a triangle whose reduction bounds the other loops. Any box maps to a kernel as it stands."""
    nest = cuttable_nest(loop, twins)
    kinds = {each.folded for each in accumulations(nest, twins)} if nest and not nest.inner else set()
    if not nest or len(kinds) != 1:
        return None
    (folded,) = kinds
    free = [each for each in nest.loops if each.counter not in folded]
    limits = tuple(bound for each in nest.loops for bound in (each.start, each.stop))
    if all(is_box(each, folded) for each in free) or any(map(may_trap, walk(limits))):
        return None
    ordered = [replace(each, combine=Combine.CONCATENATE) for each in free]
    ordered += [each for each in nest.loops if each.counter in folded]
    try:
        bounds = renumbered(nest.loops, [each.counter for each in ordered], {})
    except UnmodelledError:
        return None
    loops = [replace(each, start=r.first, stop=r.last + 1) for each, r in zip(ordered, bounds.ranges, strict=True)]
    return guarded(bounds.condition, nested(loops, nest.body))


def _invariants(body: Block, loop: For, twins: Twins) -> Block:
    count = 0
    while count < len(body) and is_pure(named := body[: count + 1]):
        if Effects.of((replace(loop, body=body[count + 1 :]),), twins).reach(named):
            break
        count += 1
    return body[:count]
