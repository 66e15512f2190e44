"""Moves a serial loop out of an independent one, so that the host can run it for all the iterations together."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects, is_pure
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Twins
from mdhcc.polyhedral.model.statements import Block, Combine, For, guarded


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


def _invariants(body: Block, loop: For, twins: Twins) -> Block:
    count = 0
    while count < len(body) and is_pure(named := body[: count + 1]):
        if Effects.of((replace(loop, body=body[count + 1 :]),), twins).reach(named):
            break
        count += 1
    return body[:count]
