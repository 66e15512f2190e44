"""`phase(x)`: a loop that uses `x / 2` or `x % 2` runs over whole periods, in which every subscript is affine.

    for (x = 0; x < n; x++) b[x] = a[x / 2];    becomes    for (x = 0; x < n / 2; x++) b[2 * x] = b[2 * x + 1] = a[x];

A long period gets a loop of its own, whose lanes share what depends only on the quotient. A plain loop takes the
incomplete periods, and those that clamp at an edge.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects, elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.channels import MOST_CHANNELS
from mdhcc.polyhedral.interiors import core, edges, with_outcomes
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Binary, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Tree, find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For
from mdhcc.polyhedral.restructuring.row_loops import is_row, require_plain, usual_length
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting

_LONGEST_PERIOD = 64


def resamples(loop: For, site: Site, setting: Setting) -> bool:
    """Whether lanes would have to gather or scatter what a quotient of the counter indexes."""
    return is_row(loop, site) and bool(_quotients(tuple(each.offset for each in elements(loop.body)), loop.counter))


def phase(loop: For, site: Site, setting: Setting) -> Restructured:
    require_plain(loop)
    quotients = _quotients(loop.body, loop.counter)
    if not quotients:
        raise InapplicableError("nothing in it divides its counter by a constant")
    period = math.lcm(*map(_period, quotients))
    if period > _LONGEST_PERIOD:
        raise InapplicableError(f"its quotients take more than {_LONGEST_PERIOD} iterations to repeat")
    is_short = period <= MOST_CHANNELS
    shift = 0 if is_short else _usual_shift(quotients, period)
    first = index(loop.counter) * period - shift
    body = _spelt_out(loop, first, period, site, setting) if is_short else _in_a_loop(loop, first, period, setting)

    def periods(start: Poly, stop: Poly) -> tuple[Poly, Poly]:
        return (start + shift + period - 1) // period, (stop + shift) // period

    start, stop = periods(loop.start, loop.stop)
    whole = periods(*loop.whole) if loop.whole else None
    low, high = whole or (start, stop)
    if middle := core(body, Range(loop.counter, low, high - 1), assigned((loop,)), any_width=True):
        start, stop, body = maximum(start, middle.start), minimum(stop, middle.stop), middle.body
    typical = (length := usual_length(loop, site)) and max(length // period, 1)
    main = replace(loop, start=start, stop=stop, body=body, whole=whole, typical=typical, as_written=None)
    block = (main, *edges(loop, start * period - shift, stop * period - shift, setting.names))
    return Restructured(block, f"its subscripts are affine over periods of {period}", frozenset([loop.counter]))


def _quotients(tree: Tree, counter: Var) -> list[tuple[int, int, int]]:
    """Each `(slope * counter + shift + ...) / divisor`, as those three numbers."""
    found = []
    for node in find(tree, Binary):
        if node.op is Op.FLOOR_DIVIDE and counter in node.variables:
            dividend, divisor = index(node.left), index(node.right).value
            if divisor and (slope := dividend.slope(counter)) and slope.value:
                found.append((slope.value, dividend.constant, divisor))
    return found


def _period(quotient: tuple[int, int, int]) -> int:
    slope, _, divisor = quotient
    return divisor // math.gcd(slope, divisor)


def _usual_shift(quotients: list[tuple[int, int, int]], period: int) -> int:
    """With which the most quotients step between periods, and not within them."""
    shifts = Counter(shift % period for slope, shift, divisor in quotients if (slope, divisor) == (1, period))
    return shifts.most_common(1)[0][0] if shifts else 0


def _in_a_loop(loop: For, first: Poly, period: int, setting: Setting) -> Block:
    within = Range(setting.counter(f"{loop.counter}.phase"), index(0), index(period - 1))
    body = substitute(loop.body, {loop.counter: first + within.variable})
    return (
        For(within.variable, index(0), index(period), _steadied(body, within), Combine.CONCATENATE, origin=loop.origin),
    )


def _steadied(body: Block, within: Range) -> Block:
    """With the quotients that are the same in all phases free of them."""
    steady = {}
    for node in find(body, Binary):
        if node.op is Op.FLOOR_DIVIDE and within.variable in node.variables:
            lowest = least(index(node), [within])
            if lowest is not None and lowest == greatest(index(node), [within]):
                steady[node] = lowest
    return substitute(body, steady)


def _spelt_out(loop: For, first: Poly, period: int, site: Site, setting: Setting) -> Block:
    """Stores come last, each array's together, so that lanes can interleave them."""
    variables = sorted(assigned(loop.body), key=lambda variable: variable.name)
    work: Block = ()
    stores: list[Assign] = []
    for number in range(period):
        own = {variable: setting.names.variable(str(variable), variable.type) for variable in variables}
        copy = with_outcomes(substitute(loop.body, {loop.counter: first + number, **own}), {})
        for position, statement in enumerate(copy):
            if isinstance(statement, Assign) and _may_wait(statement, copy[position + 1 :], site):
                value = setting.names.variable("phase", statement.value.type)
                stores.append(replace(statement, value=value))
                statement = replace(statement, target=value)
            work += (statement,)
    return (*work, *sorted(stores, key=lambda store: find(store.target, Element)[0].array.name))


def _may_wait(store: Assign, rest: Block, site: Site) -> bool:
    """Whether the rest of its iteration neither touches its array nor changes its address."""
    if not isinstance(store.target, Element):
        return False
    return not Effects.of(rest, site.twins).reach(store.target) and not Effects.of((store,), site.twins).reach(rest)
