"""`unwind(x)`: the short loops inside a loop are written out, such as those over a window or a pixel's channels.

    for (x < n) for (c < 2) b[x][c] = a[x] * w[c];    becomes    for (x < n) { b[x][0] = a[x] * w[0]; b[x][1] = ...; }

Lanes then see how large a sum can grow, which products pair up, and which stores fill whole vectors.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.effects import elements, may_alias
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.channels import channel_count
from mdhcc.polyhedral.model.dataflow import (
    assigned,
    inner_statements,
    live_before,
    loads,
    mentioned,
    rewrite_statements,
    statements,
    stores,
)
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import T, find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Local, Reduce, Statement, guarded
from mdhcc.polyhedral.narrow_rows import has_narrow_rows
from mdhcc.polyhedral.restructuring.collapsing import collapse, has_short_rows
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_MOST_STATEMENTS, _MOST_WHEN_TOLD = 160, 1024
_SHORTEST_ROW = 16


def has_short_loops(loop: For, site: Site, setting: Setting) -> bool:
    """Whether it runs along narrow or interleaved pixels, or would lose an array that keeps it from lanes.

    Sums of floats do better in register tiles.
    """
    has_array = any(isinstance(statement, Local) for statement in statements(loop.body))
    is_free = loop.combine is Combine.CONCATENATE or (loop.combine is Combine.REDUCE and has_array)
    if not is_free or (loop.extent.value or _SHORTEST_ROW) < _SHORTEST_ROW:
        return False
    body = _unwound(loop, setting, _MOST_STATEMENTS)
    written = stores(body)
    is_straight = all(isinstance(s, Assign | If) or (has_array and isinstance(s, Reduce)) for s in statements(body))
    if not is_straight or _collapses(loop, site, setting):
        return False
    if has_array:
        return True
    if len(written) > 1 and all(channel_count(element, loop.counter) for element in written):
        return True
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
    _require_known_counts(loop.body, set())
    body = _with_common_stores(_Writer(setting, most).block(loop.body), setting)
    own = assigned(body) - live_before(body)

    def plain(statement: Statement) -> Statement | Block:
        """A reduction that a loop around it may carry has to stay one."""
        is_own = isinstance(statement, Reduce) and own.issuperset(statement.targets)
        return expand(statement, setting.names) if isinstance(statement, Reduce) and is_own else statement

    return rewrite_statements(body, plain)


def _require_known_counts(block: Block, counters: set[Var]) -> None:
    for statement in block:
        if not isinstance(statement, Assign | Reduce | If | For) and type(statement) is not Local:
            raise InapplicableError("it holds more than assignments, conditions and counted loops")
        if isinstance(statement, For):
            is_fixed = statement.start.variables.isdisjoint(assigned(statement.body))
            if not (is_fixed and statement.extent.variables <= counters) or find(statement.start, Element):
                raise _varies(statement)
        inner = {statement.counter} if isinstance(statement, For) else set()
        _require_known_counts(inner_statements(statement), counters | inner)


def _varies(loop: For) -> InapplicableError:
    return InapplicableError(f"loop '{loop.counter}' does not run a constant number of times")


@dataclass
class _Writer:
    setting: Setting
    most: int
    _count: int = 0

    def block(self, block: Block) -> Block:
        result: list[Statement] = []
        for statement in block:
            if isinstance(statement, If):
                result += guarded(
                    _with_constants(statement.condition, self.setting),
                    *map(self.block, (statement.then, statement.otherwise)),
                )
            elif isinstance(statement, For):
                result = _in_a_variable(result, self._iterations(statement), self.setting)
            elif isinstance(statement, Local):
                result += _in_variables(statement, self.block(statement.body), self.setting)
            else:
                result += _with_constants((statement,), self.setting)
                self._count += 1
                self._require_room(0)
        return tuple(result)

    def _iterations(self, loop: For) -> Block:
        if loop.extent.value is None:
            raise _varies(loop)
        self._require_room(loop.extent.value)
        steps = range(0, loop.extent.value, loop.step)
        return tuple(s for step in steps for s in self.block(substitute(loop.body, {loop.counter: loop.start + step})))

    def _require_room(self, more: int) -> None:
        if self._count + more > self.most:
            raise InapplicableError(f"that would take more than {self.most} statements")


def _with_constants(tree: T, setting: Setting) -> T:
    """In place of the entries of constant tables."""
    tables: dict[Expr, tuple[Const, ...]] = {each.variable: each.entries for each in setting.scop.inputs}
    known: dict[Expr, Expr] = {}
    for element in find(tree, Element):
        entries, offset = tables.get(element.base), element.offset.value
        if entries and offset is not None and element.type == entries[0].type:
            position, rest = divmod(offset, element.type.size)
            known |= {element: entries[position]} if 0 <= position < len(entries) and not rest else {}
    return substitute(tree, known)


def _with_common_stores(block: Block, setting: Setting) -> Block:
    """Where both sides of a branch store to the same elements, those are stored once, after it, and so need no mask."""

    def rule(branch: Statement) -> Statement | Block:
        if not isinstance(branch, If):
            return branch
        first, second = (
            [s.target for s in side if isinstance(s, Assign) and isinstance(s.target, Element)]
            for side in (branch.then, branch.otherwise)
        )
        changing, touched, loaded = assigned((branch,)), elements((branch,)), loads((branch,))
        is_alone = all(
            not any(other != each and may_alias(each, other, setting.scop.twins) for other in touched)
            and each not in loaded
            and changing.isdisjoint(each.variables)
            and len(find(each, Element)) == 1
            for each in first
        )
        if not (is_alone and set(first) == set(second)):
            return branch
        values = {each: setting.names.variable("stored", each.type) for each in first}
        return substitute(branch, values), *(Assign(*item) for item in values.items())

    return rewrite_statements(block, rule)


def _in_variables(local: Local, body: Block, setting: Setting) -> Block:
    """An iteration's own array becomes a variable for each element. Any first value will do for those."""
    used = [element for element in elements(body) if element.array == local.array]
    is_regular = len({element.type for element in used}) <= 1 and all(
        element.base == local.base
        and element.offset.value is not None
        and element.offset.constant % element.type.size == 0
        for element in used
    )
    offsets = sorted({element.offset.constant for element in used})
    names = {offset: setting.names.variable(str(local.array), used[0].type) for offset in offsets}
    body = substitute(body, {element: names[element.offset.constant] for element in used} if is_regular else {})
    if local.base in mentioned(body):
        raise InapplicableError(f"the subscripts of '{local.array}' do not become constants")
    unset = live_before(body)
    return (*(Assign(variable, Const(variable.type, 0)) for variable in names.values() if variable in unset), *body)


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
