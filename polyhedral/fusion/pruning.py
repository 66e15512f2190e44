"""Removes the stages, the stores and the iterations whose results nothing reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.fusion.flow import Flow, Value, results_of, values_by_stage
from mdhcc.polyhedral.fusion.footprints import footprint
from mdhcc.polyhedral.fusion.stages import Stage, shift
from mdhcc.polyhedral.model.dataflow import rewrite_statements, targets
from mdhcc.polyhedral.model.indices import maximum, minimum
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.statements import Block, For, Statement

_WORTH_CLIPPING = 0.9
"""The share of its iterations that a loop keeps, at most."""


def without_dead_stores(stages: Sequence[Stage], flow: Flow, notes: list[str]) -> list[Stage]:
    result = list(stages)
    while True:
        touched = values_by_stage(result)
        unread = (
            [v for v in results_of(stage, touched) if v.array in flow.intermediates and stage is v.stages[-1]]
            for stage in result
        )
        shrunk = {stage: _without(stage, own) for stage, own in zip(result, unread, strict=True)}
        if all(new == [old] for old, new in shrunk.items()):
            return result
        for old, new in shrunk.items():
            for array in (a for a in old.writes if not any(a in stage.writes for stage in new)):
                flow.do_without(array)
                notes.append(f"'{array}' is left out, since nothing reads it")
        result = [stage for new in shrunk.values() for stage in new]


def _without(stage: Stage, unread: Sequence[Value]) -> list[Stage]:
    arrays = {value.array for value in unread}
    if arrays and arrays >= set(stage.writes) and not stage.gives:
        return []
    if not (arrays := arrays.difference(stage.reads)):
        return [stage]
    block, _ = prune(rewrite_statements((stage.statement,), lambda s: _unless_into(s, arrays)), stage.gives)
    shrunk = [Stage(statement, stage.gives) for statement in block]
    restarts = any(stage.continues.intersection(each.writes) - each.continues for each in shrunk)
    return [stage] if block == (stage.statement,) or restarts or len(shrunk) > 1 else shrunk


def _unless_into(statement: Statement, arrays: set[Array]) -> Block:
    own = targets(statement)
    return () if own and all(isinstance(t, Element) and t.array in arrays for t in own) else (statement,)


def without_dead_iterations(stages: Sequence[Stage], flow: Flow, notes: list[str]) -> list[Stage]:
    """As before a crop."""
    result, touched = list(stages), values_by_stage(stages)
    for position in reversed(range(len(result))):
        stage = result[position]
        match results_of(stage, touched):
            case [value] if value.array in flow.intermediates and value.writers == [stage] and value.readers:
                clipped = {loop.counter: new for loop in stage.band if (new := _clipped(loop, value, flow))}
            case _:
                continue
        if clipped:
            result[position] = stage.with_loops(
                [*clipped.values()],
                lambda loop: (replace(clipped[loop.counter], body=loop.body),),  # noqa: B023 (called at once)
            )
            touched = values_by_stage(result)
            flow.do_without(value.array)
            notes.append(f"of '{value.array}', only the part that is read is computed")
    return result


def _clipped(loop: For, value: Value, flow: Flow) -> For | None:
    own = value.writers[0].uses_of(value.array)
    reads = [use for stage in value.readers for use in stage.uses_of(value.array)]
    for dimension, subscript in enumerate(own[0].element.subscripts):
        margin = shift(subscript, loop)
        is_driven = flow.is_known(margin) and all(use.element.subscripts[dimension] == subscript for use in own)
        if is_driven and (wanted := footprint(reads, dimension, flow.is_known)):
            start, stop = maximum(loop.start, wanted.first - margin), minimum(loop.stop, wanted.last + 1 - margin)
            is_comparable = wanted.extent.variables <= loop.extent.variables
            if is_comparable and flow.typical(stop - start) < _WORTH_CLIPPING * flow.typical(loop.extent):
                return replace(loop, start=start, stop=stop)
    return None
