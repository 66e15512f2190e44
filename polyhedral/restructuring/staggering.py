"""`stagger(i)`: several rows of a recurrence run together, each a little behind the one above, so that waits overlap.

row 0   h h h s s s s s          First the heads (h), a row after the other. Then a step (s) of every row at a time,
row 1   h h s s s s s t          which are independent. Then the tails (t).
row 2   h s s s s s t t
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import islpy as isl

from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.effects import size
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import Machine, has_vector_form
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before
from mdhcc.polyhedral.model.expressions import Binary, Call, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Repeat
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting

_ROWS = 6
"""More would not leave enough registers for their addresses."""
_FEWER_ROWS, _FEW_REGISTERS = 4, 16
"""What six rows hand on does not fit in so few, and a spill takes longer than a wait for integers."""
_LANES, _MOST_ROWS = 16, 32
_GREATEST_LAG = 4
_LARGEST_BODY = 1500
"""In nodes."""


def has_serial_rows(loop: For, site: Site, setting: Setting) -> bool:
    inner = find(loop.body, For)
    if loop.combine is not Combine.SERIAL or len(inner) != 1 or inner[0].combine is not Combine.SERIAL:
        return False
    is_long = all((each.extent.value or 4 * _ROWS) >= 4 * _ROWS for each in (loop, *inner))
    return is_long and sum(map(size, loop.body)) <= _LARGEST_BODY


def scalar_rows(body: Block, machine: Machine) -> int:
    """How many rows run together, unless they run in lanes."""
    kinds = {operation.type.kind for operation in find(body, Binary)}
    has_room = machine.registers > _FEW_REGISTERS and not machine.features  # else lesser machines share these loops
    return _ROWS if has_room or kinds & {Kind.FLOAT, Kind.COMPLEX} else _FEWER_ROWS


def stagger(loop: For, site: Site, setting: Setting) -> Restructured:
    inner = [statement for statement in loop.body if isinstance(statement, For)]
    if len(inner) != 1 or find(loop.body, Repeat) or len(find(loop.body, For)) > 1:
        raise InapplicableError("it does not hold exactly one loop")
    lag = _lag(loop, inner[0], Dependences(loop, site))
    in_lanes = _pays_in_lanes(inner[0], setting)
    rows = _LANES if in_lanes else scalar_rows(inner[0].body, setting.machine)
    rows = setting.option("rows", rows, _MOST_ROWS) or rows
    group, whole = setting.counter(f"{loop.counter}.group"), setting.counter("groups")
    first = loop.start + index(group) * rows
    block = (
        Assign(whole, maximum(loop.extent, 0) // rows),
        For(group, index(0), index(whole), _Group(loop, inner[0], first, rows, lag, setting).block(in_lanes)),
        replace(loop, start=loop.start + index(whole) * rows),
    )
    how = "in lanes" if in_lanes else "together"
    return Restructured(block, f"{rows} rows run {how}, each {lag} behind the one above in {inner[0].counter}")


def _pays_in_lanes(inner: For, setting: Setting) -> bool:
    """Lanes across rows gather every operand, which only a library's function outweighs."""
    calls = [call for call in find(inner.body, Call) if not has_vector_form(call.function, exact=True)]
    is_alone = not live_before(inner.body) & assigned(inner.body)
    return bool(calls) and is_alone and all(has_vector_form(call.function, setting.exact) for call in calls)


def _lag(loop: For, inner: For, dependences: Dependences) -> int:
    bounds = (loop.start, loop.stop, inner.start, inner.stop)
    changing = replace(dependences.effects, variables=dependences.effects.variables - {loop.counter})
    if breaks_out(loop.body) or breaks_out(inner.body) or changing.calls or changing.reach(bounds):
        raise InapplicableError("a loop may be left early, has bounds that change or calls an unknown function")
    lag = 1
    for conflict in dependences.carried():
        while not _is_kept(conflict, lag, inner, dependences):
            if (lag := lag + 1) > _GREATEST_LAG:
                raise InapplicableError(
                    f"a row needs what lies far ahead in the one above, in '{conflict.first.place}'"
                )
    return lag


def _is_kept(conflict: Conflict, lag: int, inner: For, dependences: Dependences) -> bool:
    if conflict.pairs is None:
        return False
    at = dependences.loop.body.index(inner)
    source, sink = (access.position[0] - at for access in (conflict.first, conflict.second))
    if source < 0 or sink > 0:  # before a head, or after a tail
        return True
    if any(inner not in access.loops for access in (conflict.first, conflict.second)):
        return False
    with limited():
        distances, depth = conflict.pairs.deltas(), dependences.depth
        space = isl.LocalSpace.from_space(distances.get_space())
        down, across = (isl.Aff.var_on_domain(space, isl.dim_type.set, depth + n) for n in (0, 1))
        ahead = distances.min_val(across.add(down.scale_val(lag)))
        return ahead.is_int() and ahead.is_pos()
    return False


class _Group:
    def __init__(self, loop: For, inner: For, first: Poly, rows: int, lag: int, setting: Setting) -> None:
        self._loop, self._inner, self._first, self._rows, self._lag = loop, inner, first, rows, lag
        self._setting = setting
        self._start, self._stop, self._step = map(setting.counter, ("from", "to", f"{inner.counter}.step"))
        at = loop.body.index(inner)
        self._before, self._after = loop.body[:at], loop.body[at + 1 :]

    def block(self, in_lanes: bool) -> Block:
        ends = [
            [substitute(end, {self._loop.counter: self._first + row}) + row * self._lag for row in range(self._rows)]
            for end in (self._inner.start, self._inner.stop)
        ]
        steady = Assign(self._start, maximum(*ends[0])), Assign(self._stop, maximum(minimum(*ends[1]), self._start))
        private = sorted(assigned(self._loop.body) - {self._inner.counter}, key=lambda variable: variable.name)
        if self._before + self._after or live_before(self._inner.body) & {*private}:
            in_lanes, copies = False, [self._own(private) for _ in range(self._rows)]
            heads, tails = (
                tuple(s for row, own in enumerate(copies) for s in substitute(part(index(row)), own))
                for part in (self._head, self._tail)
            )
        else:
            copies = [{}] * self._rows
            heads, tails = (self._each_row(part, Combine.SERIAL) for part in (self._head, self._tail))
        if in_lanes:
            steps = self._each_row(self._point, Combine.CONCATENATE)
        else:
            steps = tuple(s for row, own in enumerate(copies) for s in substitute(self._point(index(row)), own))
        return (*steady, *heads, For(self._step, index(self._start), index(self._stop), steps), *tails)

    def _own(self, variables: list[Var]) -> dict[Var, Var]:
        return {variable: self._setting.names.variable(str(variable), variable.type) for variable in variables}

    def _each_row(self, part: Callable[[Poly], Block], combine: Combine) -> Block:
        row = self._setting.counter(f"{self._loop.counter}.row")
        return (For(row, index(0), index(self._rows), part(index(row)), combine, origin=self._loop.origin),)

    def _head(self, row: Poly) -> Block:
        stop = minimum(self._inner.stop, self._start - row * self._lag)
        return self._in_row((*self._before, self._stretch(self._inner.start, stop)), row)

    def _point(self, row: Poly) -> Block:
        return self._in_row(substitute(self._inner.body, {self._inner.counter: self._step - row * self._lag}), row)

    def _tail(self, row: Poly) -> Block:
        return self._in_row((self._stretch(self._stop - row * self._lag, self._inner.stop), *self._after), row)

    def _stretch(self, start: Poly, stop: Poly) -> For:
        counter = self._setting.counter(f"{self._inner.counter}.edge")
        return substitute(replace(self._inner, start=start, stop=stop), {self._inner.counter: counter})

    def _in_row(self, block: Block, row: Poly) -> Block:
        return substitute(block, {self._loop.counter: self._first + row})
