"""Stores to interleaved channels wait for each other, so that lanes can store whole vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.channels import all_channels, distance, is_interleaved
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, loads, statements, stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement


@dataclass(frozen=True, eq=False)
class Channels(Statement):
    """Stores of variables, by address, that leave no gap between one iteration's elements and the next one's."""

    body: Block


def with_channels_together(block: Block, counter: Var, context: Context) -> Block:
    result = [_inside(statement, counter, context) for statement in block]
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


def _inside(statement: Statement, counter: Var, context: Context) -> Statement:
    match statement:
        case If():
            then, otherwise = (
                with_channels_together(b, counter, context) for b in (statement.then, statement.otherwise)
            )
            return replace(statement, then=then, otherwise=otherwise)
        case For():
            return replace(statement, body=with_channels_together(statement.body, counter, context))
    return statement


def _stored(statement: Statement) -> Element | None:
    if isinstance(statement, Assign) and isinstance(statement.target, Element) and fits_in_lanes(statement.target.type):
        return statement.target
    return None


def _group(block: list[Statement], start: int, counter: Var, context: Context) -> list[int]:
    """Where the stores stand that complete the one at `start`, if all may wait for the last."""
    first = _stored(block[start])
    if first is None or not is_interleaved(first, counter) or len(find(first, Element)) > 1:
        return []
    places = {target: n for n in reversed(range(start, len(block))) if (target := _stored(block[n]))}
    channels = all_channels(first, places, counter)
    last = max((places[channel] for channel in channels), default=start)
    may_wait = all(
        _passes(each, tuple(block[places[each] + 1 : last + 1]), len(channels), context) for each in channels
    )
    return [places[channel] for channel in channels] if may_wait else []


def _passes(store: Element, block: Block, count: int, context: Context) -> bool:
    """Whether the block leaves its address alone, and touches its array only in other channels."""

    def apart(other: Element) -> bool:
        if not may_overlap(other.array, store.array, context.twins):
            return True
        if other.array == store.array:
            return bool((distance(store, other) or 0) % count)
        pairs = zip(store.subscripts, other.subscripts, strict=False)
        are_twins = frozenset([store.array, other.array]) in context.twins
        return are_twins and any(mine.value is not None and (mine - theirs).value for mine, theirs in pairs)

    plain = all(isinstance(statement, Assign | Reduce | If | For | Channels) for statement in statements(block))
    return plain and store.variables.isdisjoint(assigned(block)) and all(map(apart, loads(block) + stores(block)))
