"""`unwind(x)`: the short loops inside a loop are written out, such as those over a window or a pixel's channels.

    for (x < n) for (c < 2) b[x][c] = a[x] * w[c];    becomes    for (x < n) { b[x][0] = a[x] * w[0]; b[x][1] = ...; }

Lanes then see how large a sum can grow, which products pair up, and which stores fill whole vectors.
"""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import elements, is_plain, may_alias
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.channels import all_channels, channel_count
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before, rewrite_statements, statements, stores
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Reduce, Statement, guarded
from mdhcc.polyhedral.narrow_rows import has_narrow_rows
from mdhcc.polyhedral.restructuring.collapsing import collapse, has_short_rows
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_MOST_STATEMENTS, _MOST_WHEN_TOLD = 128, 1024
_SHORTEST_ROW = 16


def has_short_loops(loop: For, site: Site, setting: Setting) -> bool:
    """Whether it runs along a row of narrow pixels, or of interleaved ones. Sums of floats prefer register tiles."""
    if loop.combine is not Combine.CONCATENATE or (loop.extent.value or _SHORTEST_ROW) < _SHORTEST_ROW:
        return False
    body = _unwound(loop, setting, _MOST_STATEMENTS)
    written = stores(body)
    if not is_plain(body):
        return False
    if written and all(all_channels(element, written, loop.counter) for element in written):
        is_short = all(channel_count(element, loop.counter) for element in written)
        return (is_short or has_narrow_rows(body, loop.counter)) and not _collapses(loop, site, setting)
    sums = (target for update in find(loop.body, Reduce) for target in update.targets)
    return all(target.type.is_integer for target in sums) and has_narrow_rows(body, loop.counter)


def unwind(loop: For, site: Site, setting: Setting) -> Restructured:
    """A loop over channels stays where `collapse` can then take it, which needs no shuffles."""
    body = _unwound(loop, setting, _MOST_WHEN_TOLD)
    match loop.body:
        case (For() as channels,) if find(channels.body, For):
            kept = (replace(channels, body=_unwound(channels, setting, _MOST_WHEN_TOLD)),)
            body = kept if _collapses(replace(loop, body=kept), site, setting) else body
    gone = counters_in(loop.body) - counters_in(body)
    names = ", ".join(str(inner.counter) for inner in find(loop.body, For) if inner.counter in gone)
    why = f"its lanes run straight through the iterations of {names}"
    return Restructured((replace(loop, body=body),), why, frozenset([loop.counter]))


def _collapses(loop: For, site: Site, setting: Setting) -> bool:
    try:
        return has_short_rows(loop, site, setting) and bool(collapse(loop, site, setting))
    except InapplicableError:
        return False


def _unwound(loop: For, setting: Setting, most: int) -> Block:
    if not any(isinstance(statement, For) for statement in statements(loop.body)):
        raise InapplicableError("it holds no loops")
    if _length(loop.body) > most:
        raise InapplicableError(f"that would take more than {most} statements")
    body = _written_out(loop.body, setting)
    own = assigned(body) - live_before(body)

    def plain(statement: Statement) -> Statement | Block:
        """A reduction that a loop around it may carry has to stay one."""
        is_own = isinstance(statement, Reduce) and own.issuperset(statement.targets)
        return expand(statement, setting.names) if isinstance(statement, Reduce) and is_own else statement

    return rewrite_statements(body, plain)


def _length(block: Block) -> int:
    total = 0
    for statement in block:
        match statement:
            case For(step=1) if statement.extent.value is not None and not breaks_out(statement.body):
                total += max(statement.extent.value, 0) * max(_length(statement.body), 1)
            case For():
                raise InapplicableError(f"loop '{statement.counter}' does not run a constant number of times")
            case If():
                total += _length(statement.then + statement.otherwise)
            case Assign() | Reduce():
                total += 1
            case _:
                raise InapplicableError("it holds more than assignments, conditions and counted loops")
    return total


def _written_out(block: Block, setting: Setting) -> Block:
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, If):
            sides = (_written_out(side, setting) for side in (statement.then, statement.otherwise))
            result += guarded(statement.condition, *sides)
        elif isinstance(statement, For):
            result = _in_a_variable(result, _iterations(statement, setting), setting)
        else:
            result.append(statement)
    return tuple(result)


def _iterations(loop: For, setting: Setting) -> Block:
    if loop.start.variables & assigned(loop.body) or find(loop.start, Element):
        raise InapplicableError(f"loop '{loop.counter}' has a start that may change")
    copies = (substitute(loop.body, {loop.counter: loop.start + step}) for step in range(loop.extent.constant))
    return _written_out(tuple(statement for copy in copies for statement in copy), setting)


def _in_a_variable(before: list[Statement], iterations: Block, setting: Setting) -> list[Statement]:
    """An element that is set just before, and then only updated, is stored once."""
    match before[-1:]:
        case [Assign(target=Element() as target, value=value)] if target in stores(iterations):
            rivals = (other for other in elements(iterations) if may_alias(other, target, setting.scop.twins))
            is_fixed = target.variables.isdisjoint(assigned(iterations)) and len(find(target, Element)) == 1
            if is_fixed and all(other == target for other in rivals):
                total = setting.names.variable("total", target.type)
                return [
                    *before[:-1],
                    Assign(total, value),
                    *substitute(iterations, {target: total}),
                    Assign(target, total),
                ]
    return [*before, *iterations]
