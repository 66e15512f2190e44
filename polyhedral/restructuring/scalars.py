"""Gives the variables that tie a body's statements together a place in memory, so that the statements can part.

Best is the element that the value comes from or ends in, which costs nothing. Any other gets a table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest
from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.privates import renamed_where_private
from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.analysis.updates import UpdateFinder
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before, mentioned, rewrite_statements
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Unary, UnaryOp, Var, binary
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import TRUTH, Kind
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Reduce, Statement, Workspace, guarded
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.operands import always_evaluated
from mdhcc.polyhedral.restructuring.setting import Setting

_MOST_AXES = 2
"""Of a table, so that it is no larger than a matrix."""


def in_memory(loop: For, site: Site, setting: Setting, *, deep: bool = True) -> tuple[For, list[Table]]:
    """Unless `deep`, the loops inside keep their own variables. The tables have to exist around the loop."""
    mover = _Mover(setting, len(site.loops))
    if not deep:
        return mover.untied(loop, site), mover.tables
    (result,) = with_loops_rewritten((loop,), site, lambda each, at: (mover.untied(each, at),))
    assert isinstance(result, For)
    return result, mover.tables


def with_sums_in_variables(block: Block, site: Site, setting: Setting) -> Block:
    """The other way, for loops that stay whole. Only a nest's own reductions get registers from their schedule."""

    def rule(loop: For, at: Site) -> Block:
        nest = cuttable_nest(loop, site.twins)
        continues_outside = any(outer.combine is Combine.REDUCE for outer in at.loops)  # which needs its updates
        if not nest or find(loop.body, For) or continues_outside:
            return (loop,)
        sums = (each for each in accumulations(nest, site.twins) if each.certain and each.folded)
        places = [target for each in sums for target in each.targets if isinstance(target, Element)]
        totals = {place: setting.names.variable("total", place.type) for place in places}
        if not totals or any(map(Effects.of((loop,), site.twins).reach, (place.children for place in places))):
            return (loop,)
        summing = replace(loop, body=substitute(loop.body, totals))
        block = (*map(Assign, totals.values(), totals), summing, *map(Assign, totals, totals.values()))
        return guarded(compare(Op.LESS, loop.start, loop.stop), block)

    return with_loops_rewritten(block, site, rule)


def with_tables(block: Block, tables: Sequence[Table], written: For, setting: Setting) -> Block:
    """With no memory for them, the loop runs as written."""
    for table in tables:
        block = table.around(block)
    return (Workspace(block, setting.as_written((written,))),) if tables else block


@dataclass(frozen=True)
class _Life:
    """The statements of a loop's body from the one that sets a variable to the last that needs that value."""

    variable: Var
    first: int
    last: int
    dependences: Dependences

    @property
    def block(self) -> Block:
        return self.dependences.loop.body[self.first : self.last + 1]

    def touching(self, place: Element, start: int, stop: int) -> Iterator[Access]:
        """The accesses of some statements of the block that may be to the element."""
        dependences = self.dependences
        own = Access(place, True, (dependences.loop,), True, Statement(), ())
        for access in dependences.accesses:
            if start <= access.position[0] - self.first < stop and dependences.conflict(own, access, later=False):
                yield access

    def keeps(self, value: Expr, start: int, stop: int) -> bool:
        """Whether some statements of the block leave a value as it is."""
        changes = any(a.writes for element in find(value, Element) for a in self.touching(element, start, stop))
        return not changes and value.variables.isdisjoint(assigned(self.block[start:stop]))


def _lives(loop: For, site: Site) -> Iterator[_Life]:
    """Of the values that are private to an iteration, and that pass into a loop of its body, out of one or across."""
    located, dependences = site.inside(loop).along(loop.body), Dependences(loop, site)
    for first, (statement, after) in enumerate(located):
        if isinstance(statement, Assign) and isinstance(variable := statement.target, Var):
            ends = (number for number, (_, at) in enumerate(located) if number >= first and variable not in at.live)
            last, is_fresh = next(ends, None), variable not in live_before(loop.body[first:], after.live)
            if last is not None and is_fresh and find(loop.body[first : last + 1], For):
                yield _Life(variable, first, last, dependences)


@dataclass(frozen=True)
class _Mover:
    setting: Setting
    outside: int
    """How many loops stand around the tables."""
    tables: list[Table] = field(default_factory=list)

    def untied(self, loop: For, site: Site) -> For:
        named = {each.target for each in loop.body if isinstance(each, Assign) and isinstance(each.target, Var)}
        loop = replace(loop, body=renamed_where_private(loop.body, site.inside(loop), named, self.setting.names))
        for life in () if breaks_out(loop.body) else _lives(loop, site):
            moved = _at_its_source(life) or _at_its_end(life) or self._summed_in_place(life) or self._in_table(life)
            if moved:
                return self.untied(
                    replace(loop, body=loop.body[: life.first] + moved + loop.body[life.last + 1 :]), site
                )
        return loop

    def _summed_in_place(self, life: _Life) -> Block | None:
        """`s = 0; for (k) s += e; x = f(r - c * s);` becomes `x = r; for (k) x -= c * e; x = f(x);`."""
        variable, (start, *between, end), count = life.variable, life.block, life.last - life.first
        if self.setting.exact or not _is_sum(variable, start, tuple(between)):
            return None
        if not (isinstance(end, Assign) and _is_home(place := end.target, life)) or find(end, Var).count(variable) != 1:
            return None
        assert isinstance(place, Element)
        for total in always_evaluated(end.value):
            if isinstance(total, Binary) and (found := _as_addend(total, variable)):
                rest, term = found
                finish = Assign(place, substitute(end.value, {total: variable}), origin=end.origin)
                stable = all(life.keeps(part, 1, count) for part in (rest, substitute(term, {variable: rest})))
                free = not any(life.touching(place, 1, count)) and not _may_read(term, place, life)
                if stable and free and not _may_read(finish.value, place, life):
                    updates = rewrite_statements(tuple(between), lambda each: _scaled(each, variable, term))  # noqa: B023
                    return _housed((Assign(variable, rest, origin=start.origin), *updates, finish), variable, place)
        return None

    def _in_table(self, life: _Life) -> Block | None:
        site, variable = life.dependences.site.inside(life.dependences.loop), life.variable
        ranges = [Range.of(loop) for loop in site.loops]
        axes: list[tuple[Poly, Poly]] = []
        for loop in site.loops[self.outside :]:
            first, last = least(index(loop.counter), ranges), greatest(index(loop.counter), ranges)
            if first is None or last is None or find((first, last), Element):
                return None
            axes.append((index(loop.counter) - first, maximum(last + 1 - first, 0)))
        known = all(extent.variables <= site.parameters for _, extent in axes)
        if not known or len(axes) > _MOST_AXES or not fits_in_lanes(variable.type) or variable.type == TRUTH:
            return None
        self.tables.append(Table.over(str(variable), variable.type, axes, self.setting.names))
        return substitute(life.block, {variable: self.tables[-1].element})


def _at_its_source(life: _Life) -> Block | None:
    start, *rest = life.block
    assert isinstance(start, Assign)
    copies = isinstance(start.value, Element) and life.variable not in assigned(tuple(rest))
    if copies and life.keeps(start.value, 1, len(rest) + 1):
        return substitute(tuple(rest), {life.variable: start.value})
    return None


def _at_its_end(life: _Life) -> Block | None:
    variable, block = life.variable, life.block
    for number, store in enumerate(block):
        if isinstance(store, Assign) and variable in store.value.variables and _is_home(place := store.target, life):
            assert isinstance(place, Element)
            if any(life.touching(place, 1, number)) or _may_read(store.value, place, life):
                continue
            is_copy = store.value == variable and variable not in assigned(block[number:])
            if number == len(block) - 1 or (is_copy and life.keeps(place, number + 1, len(block))):
                return _housed(block, variable, place)
    return None


def _is_home(place: Expr, life: _Life) -> bool:
    """Whether it has room for the variable, and is the same element throughout."""
    if not isinstance(place, Element) or place.type != life.variable.type:
        return False
    return not Effects.of(life.block, life.dependences.site.twins).reach(place.children)


def _may_read(value: Expr, place: Element, life: _Life) -> bool:
    """Of a value in the last statement, or in one that stores to the place."""
    return any(not a.writes and a.place in find(value, Element) for a in life.touching(place, 0, len(life.block)))


def _housed(block: Block, variable: Var, place: Element) -> Block:
    return tuple(each for each in substitute(block, {variable: place}) if each != Assign(place, place))


def _is_sum(variable: Var, start: Statement, between: Block) -> bool:
    updates = [update for update in find(between, Reduce) if variable in update.targets]
    adds = all(
        update.operator.name == "+" and update.operator.commutative and variable not in mentioned(update.operands)
        for update in updates
    )
    from_zero = isinstance(start, Assign) and isinstance(start.value, Const) and start.value.value == 0
    return variable.type.kind is Kind.FLOAT and from_zero and adds and not UpdateFinder({variable}).remains_in(between)


def _as_addend(total: Binary, variable: Var) -> tuple[Expr, Expr] | None:
    """The two terms of a sum, the second a multiple of the variable."""
    if total.op is Op.ADD and _is_multiple(total.left, variable):
        return total.right, total.left
    if total.op in (Op.ADD, Op.SUBTRACT) and _is_multiple(total.right, variable):
        return total.left, total.right if total.op is Op.ADD else Unary(total.type, UnaryOp.NEGATE, total.right)
    return None


def _is_multiple(value: Expr, variable: Var) -> bool:
    return value == variable or (getattr(value, "op", None) is Op.MULTIPLY and variable in value.children)


def _scaled(statement: Statement, variable: Var, term: Expr) -> Statement:
    if not isinstance(statement, Reduce) or statement.targets != (variable,):
        return statement
    match statement.operands:
        case (Binary(op=Op.MULTIPLY, left=left, right=right),):  # The last product can then still fuse with the sum.
            return replace(statement, operands=(binary(Op.MULTIPLY, substitute(term, {variable: left}), right),))
    return replace(statement, operands=(substitute(term, {variable: statement.operands[0]}),))
