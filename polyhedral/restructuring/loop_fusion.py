"""The plain form of `fuse(i, i2)`: one loop runs the iterations of consecutive loops that have the same number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import accesses
from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.combines import MAX_PAIRS
from mdhcc.polyhedral.analysis.dependences import IN, OUT, Conflict, Dependences
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.analysis.witnesses import explain
from mdhcc.polyhedral.fusion.blocks import declaring, opened
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import Poly, alternatives, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import Block, For, SharedLoop
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in


def fuse_loops(first: For, last: For, run: Block, end: Site, setting: Setting) -> Restructured:
    """The loop over the numbers that all have takes the first one's name. The other iterations get loops around it."""
    flat, declared = opened(run)
    start, stop = flat.index(first), flat.index(last) + 1
    ahead, loops = _separated(flat[start:stop], end)
    site = end.before(flat[stop:])
    _check_bounds(loops, site)
    for earlier, later in combinations(loops, 2):
        _check_variables(earlier, later, site.before(tuple(loops[loops.index(later) + 1 :])), setting.exact)
        _check_memory(earlier, later, Dependences(replace(earlier, body=tuple(loops)), site), setting.exact)
    block = setting.reclassified(_fused(loops, setting), site)
    why = "no dependence leads to a lower number in a later loop"
    return Restructured(
        declaring(flat[:start] + ahead + block + flat[stop:], declared), why, counters_in(block) - {first.counter}
    )


def _separated(block: Block, end: Site) -> tuple[Block, list[For]]:
    """The statements between the loops, which move ahead of them, and the loops."""
    ahead: Block = ()
    loops: list[For] = []
    for statement in block:
        if isinstance(statement, For) and not isinstance(statement, SharedLoop):
            loops.append(statement)
            continue
        before, own = Effects.of(tuple(loops), end.twins), Effects.of((statement,), end.twins)
        if own.calls or before.calls or breaks_out((statement,)) or before.reach(statement) or own.reach(tuple(loops)):
            raise InapplicableError(f"what stands after loop '{loop_name(loops[-1])}' cannot move ahead of it")
        ahead += (statement,)
    return ahead, loops


def _check_bounds(loops: Sequence[For], site: Site) -> None:
    effects = Effects.of(tuple(loops), site.twins)
    if effects.calls:
        raise InapplicableError("a loop calls a function whose effects are unknown")
    for loop in loops:
        if breaks_out(loop.body):
            raise InapplicableError(f"loop '{loop_name(loop)}' may be left early")
        if effects.reach((loop.start, loop.stop)):
            raise InapplicableError(f"the loops may change the bounds of '{loop_name(loop)}'")


def _check_variables(earlier: For, later: For, end: Site, exact: bool) -> None:
    """They may share temporaries, and the targets of reductions that take their operands in any order."""
    (sets, reads), (also_sets, also_reads) = (
        (assigned(each.body), live_before(each.body)) for each in (earlier, later)
    )
    shared = (sets & also_reads) | (also_sets & reads) | (sets & also_sets & end.live)
    for variable in sorted(shared, key=lambda variable: variable.name):
        own = [access for access in (*accesses(earlier), *accesses(later)) if access.place == variable]
        if not all(_commutes(Conflict(own[0], access), exact) for access in own):
            raise InapplicableError(
                f"'{loop_name(earlier)}' has to be done with '{variable}' before '{loop_name(later)}' starts"
            )


def _commutes(conflict: Conflict, exact: bool) -> bool:
    update = conflict.first.reduction
    return update is not None and conflict.is_reduction and update.operator.reorders(exact)


def _check_memory(earlier: For, later: For, dependences: Dependences, exact: bool) -> None:
    """The dependences are those of a loop that has the effects of all, and stands where they do."""
    if not (conflicts := list(_reversed(earlier, later, dependences, exact))):
        return
    lag = _lag(conflicts, dependences.depth)
    advice = f"put 'shift({loop_name(later)}:{lag})' before it" if lag else "no 'shift' by a constant is known to help"
    raise InapplicableError(
        f"{explain(conflicts[0], dependences)}, and one loop would run them in the opposite order ({advice})"
    )


def _reversed(earlier: For, later: For, dependences: Dependences, exact: bool) -> Iterator[Conflict]:
    """From an iteration of the earlier loop to one of the later that has a lower number."""
    firsts, seconds = (
        [a for a in accesses(loop) if isinstance(a.place, Element) and dependences.effects.write(a.place.array)]
        for loop in (earlier, later)
    )
    if len(firsts) * len(seconds) > MAX_PAIRS:
        raise InapplicableError(f"the loops have more than {MAX_PAIRS} pairs of accesses, which is too many to compare")
    for first, second in product(firsts, seconds):
        binds = (first.writes or second.writes) and not _commutes(Conflict(first, second), exact)
        if binds and (found := dependences.conflict(second, first)):
            yield Conflict(first, second, None if found.pairs is None else found.pairs.reverse(), found.exact)


def _lag(conflicts: Sequence[Conflict], depth: int) -> int | None:
    """The most by which the first of two iterations is ahead of the second, whatever the sizes."""
    with limited():
        lags = []
        for pairs in (conflict.pairs for conflict in conflicts):
            if pairs is None:
                return None
            for side in (IN, OUT):
                pairs = pairs.project_out(side, depth + 1, pairs.dim(side) - depth - 1).project_out(side, 0, depth)
            distances = pairs.reverse().deltas()
            most = distances.project_out(isl.dim_type.param, 0, distances.dim(isl.dim_type.param)).dim_max_val(0)
            if not most.is_int():
                return None
            lags.append(int(str(most)))
        return max(lags)
    return None


def _fused(loops: Sequence[For], setting: Setting) -> Block:
    """Below the common range and above it, the loops follow each other as they did."""
    first = loops[0]
    start, stop = maximum(*(loop.start for loop in loops)), minimum(*(loop.stop for loop in loops))
    body = tuple(s for loop in loops for s in substitute(loop.body, {loop.counter: index(first.counter)}))
    below = [replace(loop, stop=minimum(loop.stop, start)) for loop in loops if not _is_at_least(loop.start, start)]
    above = [replace(loop, start=maximum(start, stop)) for loop in loops if not _is_at_least(stop, loop.stop)]
    below_copies, above_copies = (
        setting.copy(tuple(replace(each, as_written=None) for each in part)) for part in (below, above)
    )
    return (*below_copies, For(first.counter, start, stop, body, origin=first.origin), *above_copies)


def _is_at_least(value: Poly, other: Poly) -> bool:
    """As far as constant differences show."""
    pairs = product(alternatives(Op.MIN, value), alternatives(Op.MAX, other))
    return value == other or all((gap := (high - low).value) is not None and gap >= 0 for high, low in pairs)
