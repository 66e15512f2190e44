"""Stores wait for each other, so that lanes can store channels as whole vectors, and both branches' without masks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

from mdhcc.backends.ir import BLOCK_BYTES
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.shuffles import NARROWEST_PIECE
from mdhcc.polyhedral.channels import adjacent, all_channels, distance, stride_of
from mdhcc.polyhedral.lockstep import Shortcut, fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, loads, statements, stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement


@dataclass(frozen=True, eq=False)
class Channels(Statement):
    """Stores of variables, to adjacent elements, by address."""

    body: Block


def with_channels_together(block: Block, counter: Var, context: Context) -> Block:
    result = [joined for statement in block for joined in _inside(statement, counter, context)]
    position = 0
    while position < len(result):
        if places := _group(result, position, counter, context):
            delayed = []
            for place in places:
                store = result[place]
                assert isinstance(store, Assign)
                value = context.names.variable("channel", store.value.type)
                result[place] = Assign(value, store.value)
                delayed.append(Assign(store.target, value))
            result.insert(max(places) + 1, Channels(tuple(delayed)))
        position += 1
    return tuple(result)


def _inside(statement: Statement, counter: Var, context: Context) -> Block:
    match statement:
        case If():
            branch, after = _without_common_stores(statement, counter, context)
            then, otherwise = (with_channels_together(b, counter, context) for b in (branch.then, branch.otherwise))
            return replace(branch, then=then, otherwise=otherwise), *after
        case For():
            return (replace(statement, body=with_channels_together(statement.body, counter, context)),)
    return (statement,)


def _without_common_stores(branch: If, counter: Var, context: Context) -> tuple[If, Block]:
    """The strided stores that both branches make follow them instead. Under a mask, each would take a loop."""
    sides, after = [list(branch.then), list(branch.otherwise)], list[Statement]()
    for target in () if isinstance(branch, Shortcut) else dict.fromkeys(filter(None, map(_stored, branch.then))):
        places = [next((n for n, each in enumerate(side) if _stored(each) == target), None) for side in sides]
        if None in places or stride_of(target, counter) < 2 or not _has_steady_address(target, branch):
            continue
        found = [(side, place) for side, place in zip(sides, places, strict=True) if place is not None]
        if all(_passes(target, tuple(side[place + 1 :]), counter, context) for side, place in found):
            value = context.names.variable("stored", target.type)
            for side, place in found:
                side[place] = replace(cast(Assign, side[place]), target=value)
            after.append(Assign(target, value))
    return replace(branch, then=tuple(sides[0]), otherwise=tuple(sides[1])), tuple(after)


def _has_steady_address(target: Element, branch: If) -> bool:
    return len(find(target, Element)) == 1 and target.variables.isdisjoint(assigned((branch,)))


def _stored(statement: Statement) -> Element | None:
    if isinstance(statement, Assign) and isinstance(statement.target, Element) and fits_in_lanes(statement.target.type):
        return statement.target
    return None


def _group(block: list[Statement], start: int, counter: Var, context: Context) -> list[int]:
    """Where the stores stand that complete the one at `start`, if all may wait for the last."""
    first = _stored(block[start])
    if first is None or stride_of(first, counter) < 2 or len(find(first, Element)) > 1:
        return []
    places = {target: n for n in reversed(range(start, len(block))) if (target := _stored(block[n]))}
    most = BLOCK_BYTES // first.type.size if first.type.size >= NARROWEST_PIECE else 1
    channels = all_channels(first, places, counter) or adjacent(first, places, counter, most)
    last = max((places[channel] for channel in channels), default=start)
    may_wait = all(_passes(each, tuple(block[places[each] + 1 : last + 1]), counter, context) for each in channels)
    return [places[channel] for channel in channels] if may_wait else []


def _passes(store: Element, block: Block, counter: Var, context: Context) -> bool:
    """Whether the block leaves its address alone, and touches its array only in other channels."""

    def apart(other: Element) -> bool:
        if not may_overlap(other.array, store.array, context.twins):
            return True
        if other.array == store.array:
            return bool((distance(store, other) or 0) % stride_of(store, counter))
        pairs = zip(store.subscripts, other.subscripts, strict=False)
        are_twins = frozenset([store.array, other.array]) in context.twins
        return are_twins and any(mine.value is not None and (mine - theirs).value for mine, theirs in pairs)

    plain = all(isinstance(statement, Assign | Reduce | If | For | Channels) for statement in statements(block))
    return plain and store.variables.isdisjoint(assigned(block)) and all(map(apart, loads(block) + stores(block)))
