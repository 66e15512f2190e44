"""Filling a pack whose lanes run across its source's rows: whole vectors are loaded, and transposed in registers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.backends.ir import Lanes, Shuffle
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Window
from mdhcc.backends.lowering.strips import Edge, Strip
from mdhcc.backends.lowering.vectorise import lane_writer, vectorise
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import Assign, Block, For, Statement, guarded


def transposing_fill(
    store: Assign, source: Element, strip: Strip, rows: Window, counter: Var, columns: Window, context: Context
) -> Block:
    """`source` is contiguous along `counter`, and is all that varies along the strip in the stored value."""
    lanes = strip.lanes
    slot, position, column = (context.counter(hint) for hint in ("slot", "row", "column"))
    # Lanes past the last row repeat it: nothing uses them.
    sources = [substitute(source, {strip.counter: minimum(index(position) + n, rows.stop - 1)}) for n in range(lanes)]
    scalar = context.names.variable("column", source.type)
    vector = lane_writer(strip.counter, lanes, set(), context).variable(scalar)
    stores = vectorise(substitute((store,), {source: scalar}), strip.counter, lanes, context, partial=[scalar])

    def stored(value: Expr, at: Poly) -> Block:
        places = {strip.counter: index(position), strip.origin: index(position) - slot, counter: at}
        return (Assign(vector, value), *substitute(stores, places))

    loads = [substitute(replace(each, type=vector.type), {counter: index(column)}) for each in sources]
    shuffles, transposed = _transposed(loads, context)
    square = shuffles + tuple(s for n, value in enumerate(transposed) for s in stored(value, index(column) + n))
    step = context.counter("square")
    overlapping = (Assign(column, minimum(step, columns.stop - lanes)), *square)
    single = Lanes(vector.type, tuple(substitute(each, {counter: index(column)}) for each in sources))
    first = index(strip.base) + slot
    if strip.edge is Edge.CLAMP:
        several = compare(Op.GREATER, rows.stop - strip.base, lanes)
        first = index(select(several, minimum(first, rows.stop - lanes), first))
        slots = index(select(several, index(strip.step), index(1)))
    else:
        slots = minimum(strip.step, rows.stop - strip.base)
    body = (
        Assign(position, first),
        *guarded(
            compare(Op.GREATER_EQUAL, columns.stop - columns.start, lanes),
            (For(step, columns.start, columns.stop, overlapping, step=lanes),),
            (For(column, columns.start, columns.stop, stored(single, index(column))),),
        ),
    )
    vectors = For(slot, index(0), slots, body, step=lanes)
    return (For(strip.base, rows.start, rows.stop, (vectors,), step=strip.step),)


def _transposed(rows: Sequence[Expr], context: Context) -> tuple[Block, list[Expr]]:
    """Each round exchanges blocks of half the size between pairs of rows."""
    block: list[Statement] = []

    def named(value: Expr) -> Var:
        block.append(Assign(variable := context.names.variable("row", value.type), value))
        return variable

    rows, count = list[Expr](map(named, rows)), len(rows)
    distance = count
    while distance := distance // 2:
        low = tuple(count + lane - distance if lane & distance else lane for lane in range(count))
        high = tuple(lane + distance for lane in low)
        for first in (number for number in range(count) if not number & distance):
            a, b = rows[first], rows[first + distance]
            rows[first], rows[first + distance] = (named(Shuffle(a.type, a, b, picks)) for picks in (low, high))
    return tuple(block), rows
