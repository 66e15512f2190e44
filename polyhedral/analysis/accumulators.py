"""The normal form of a reduction: one accumulator, and nothing in the loop that could stand outside it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.analysis.accesses import owner
from mdhcc.polyhedral.analysis.effects import Effects, elements, is_pure
from mdhcc.polyhedral.analysis.sites import Site, replaced, rewrite_loops
from mdhcc.polyhedral.analysis.updates import UpdateFinder
from mdhcc.polyhedral.model.dataflow import breaks_out, mentioned, rewrite_statements
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Var, all_of, binary, operands_of
from mdhcc.polyhedral.model.indices import compare, substitute
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Place, Reduce, Statement, guarded
from mdhcc.polyhedral.nests import nest_at


def fold_copies(block: Block, end: Site) -> Block:
    """`s = c[j]; for (k) s += e; c[j] = s;` becomes `for (k) c[j] += e;`."""
    for last, (statement, site) in enumerate(end.along(block)):
        match statement:
            case Assign(target=place, value=Var() as copy) if Assign(copy, place) in block[:last]:
                first = block.index(Assign(copy, place))
                between = block[first + 1 : last]
                if _is_accumulator(copy, between, site) and _is_undisturbed(place, between, site):
                    return fold_copies((*block[:first], *substitute(between, {copy: place}), *block[last + 1 :]), end)
    return block


def merge_partial_sums(scop: Scop) -> Scop:
    """`for (c) { t = 0; for (r) t += e; s += t; }` becomes `for (c) for (r) s += e;`."""

    def merge(loop: For, site: Site) -> Block:
        match loop.body:
            case (*before, Assign(target=Var() as part, value=Const() as start), For() as inner, Reduce() as total):
                operator, target = total.operator, total.targets[0]
                if (
                    loop.combine is inner.combine is Combine.REDUCE
                    and total.operands == (part,)
                    and operator.reorders(scop.clauses.exact)
                    and {update.operator for update in _updates(part, (inner,))} == {operator}
                    and (start == operator.start[0] or _absorbs(total, start, scop))
                    and _is_accumulator(part, (inner,), site.inside(loop))
                    and _is_undisturbed(target, (inner,), site)
                ):
                    return (replace(loop, body=(*before, substitute(inner, {part: target}))),)
        return (loop,)

    return rewrite_loops(scop, merge)


def hoist_factors(scop: Scop, names: Names) -> Scop:
    """`for (k) c += alpha * a * b;` becomes `t = 0; for (k) t += a * b; c += alpha * t;`. Roundings move too."""
    if scop.clauses.exact:
        return scop
    return rewrite_loops(rewrite_loops(scop, partial(_widened, names=names)), partial(_hoisted, names=names))


def _widened(loop: For, site: Site, names: Names) -> Block:
    """A float that takes doubles takes their sum, which lanes may share."""
    if loop.combine is not Combine.REDUCE or any(outer.combine is Combine.REDUCE for outer in site.loops):
        return (loop,)
    effects = Effects.of((loop,), site.twins)
    for update in (update for update in find(loop, Reduce) if operators.is_mixed(update.operator)):
        (target,), operator = update.targets, update.operator
        alike = [other for other in find(loop, Reduce) if target in other.targets]
        moves = isinstance(target, Element) and effects.reach(target.children)
        if moves or any(other.operator != operator for other in alike) or UpdateFinder({target}).remains_in(loop.body):
            continue
        part = names.variable(str(owner(target)), operator.start[0].type)
        wide = operators.arithmetic(Op(operator.name), part.type, part.type)
        steps = {old: tuple(Reduce((part,), (e,), wide, origin=old.origin) for e in old.operands) for old in alike}
        summing = replace(loop, body=rewrite_statements(loop.body, partial(_looked_up, steps)))
        finish = guarded(operators.is_filled(wide, (part,)), operator.merge.applied((target,), (part,)))
        return (Assign(part, wide.start[0]), *_widened(summing, site, names), *finish)
    return (loop,)


def _looked_up(changes: Mapping[Reduce, Block], statement: Reduce) -> Statement | Block:
    return changes.get(statement, statement)


def _updates(variable: Var, block: Block) -> list[Reduce]:
    return [update for update in find(block, Reduce) if variable in update.targets]


def _is_accumulator(variable: Var, block: Block, after: Site) -> bool:
    """Whether the block only reduces into the variable, which nothing needs later."""
    updates = _updates(variable, block)
    alone = bool(updates) and all(update.targets == (variable,) for update in updates)
    return (
        alone
        and variable not in after.live
        and not breaks_out(block)
        and not UpdateFinder({variable}).remains_in(block)
    )


def _is_undisturbed(place: Place, block: Block, site: Site) -> bool:
    """Whether the block neither touches the place nor moves it."""
    if isinstance(place, Var):
        return place not in mentioned(block)
    overlaps = any(may_overlap(place.array, element.array, site.twins) for element in elements(block))
    return not overlaps and not Effects.of(block, site.twins).reach(place)


def _absorbs(total: Reduce, zero: Const, scop: Scop) -> bool:
    """Whether adding this to the total changes nothing. Adding 0.0 would change -0.0, which a sum from 0.0 never is."""
    target = total.targets[0]
    if (
        total.operator.name != "+"
        or zero.value != 0
        or not isinstance(target, Var)
        or target.type.kind is not Kind.FLOAT
    ):
        return False
    values = [statement.value for statement in find(scop.body, Assign) if statement.target == target]
    return (
        target not in Site.of(scop).before(scop.body).live
        and all(isinstance(value, Const) and math.copysign(1, value.value.real) > 0 for value in values)
        and all(update.operator == total.operator for update in _updates(target, scop.body))
    )


def _hoisted(loop: For, site: Site, names: Names) -> Block:
    band = _summing_band(loop, site)
    parent = site.path[-1] if site.path else None
    if not band or (isinstance(parent, For) and len(parent.body) == 1 and _summing_band(parent, site)):
        return (loop,)
    update = find(band[-1].body, Reduce)[0]
    effects, (target,), (term,) = Effects.of((loop,), site.twins), update.targets, update.operands
    divides = isinstance(term, Binary) and term.op is Op.DIVIDE and not effects.reach(term.right)
    product, divisors = (term.left, [term.right]) if isinstance(term, Binary) and divides else (term, [])
    varying = [factor for factor in operands_of(Op.MULTIPLY, product) if effects.reach(factor)]
    fixed = [factor for factor in operands_of(Op.MULTIPLY, product) if not effects.reach(factor)]
    if not varying or not (divisors or (fixed and len(fixed + varying) > 2)):  # One product fuses with the sum.
        return (loop,)
    part, times = (
        names.variable(str(target.array if isinstance(target, Element) else target), target.type),
        partial(binary, Op.MULTIPLY),
    )
    summed = replace(update, targets=(part,), operands=(reduce(times, varying),))
    scaled: Expr = reduce(partial(binary, Op.DIVIDE), divisors, reduce(times, [*fixed, part]))
    finish: Statement = Assign(target, binary(Op.ADD, target, scaled), origin=update.origin)
    if any(outer.combine is Combine.REDUCE for outer in site.loops):
        finish = replace(update, operands=(scaled,))
    runs = all_of(*(compare(Op.GREATER, inner.stop, inner.start) for inner in band))
    return (
        Assign(part, update.operator.start[0]),
        replaced(loop, update, summed),
        *guarded(runs, (finish,)),
    )


def _summing_band(loop: For, site: Site) -> tuple[For, ...]:
    """The loops from this one inwards, if they span a box and only add floats to one place."""
    band = nest_at(loop).outer
    match band[-1].body:
        case (*before, Reduce(targets=(target,)) as update) if target.type.kind is Kind.FLOAT and is_pure(
            tuple(before)
        ):
            address = target.children if isinstance(target, Element) else ()
            if (
                update.operator == operators.arithmetic(Op.ADD, target.type, target.type)
                and all(inner.combine is Combine.REDUCE for inner in band)
                and not Effects.of((loop,), site.twins).reach((address, *((inner.start, inner.stop) for inner in band)))
            ):
                return band
    return ()
