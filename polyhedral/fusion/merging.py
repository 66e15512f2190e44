"""Stages with the same loops become one nest, where they share data and meet only within an iteration."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.polyhedral.analysis.effects import size
from mdhcc.polyhedral.fusion.flow import Flow, Pairs, share_variables, values
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.statements import Assign, If
from mdhcc.polyhedral.ragged import rows_of

_MOST_ARRAYS = 8
"""The prefetchers follow no more streams."""
_LARGEST = 4000
"""In nodes."""


def merged(stages: Sequence[Stage], flow: Flow, notes: list[str]) -> list[Stage]:
    result = list(stages)
    for position in reversed(range(len(result))):
        stage = result[position]
        passed: Pairs = set()
        for later, other in enumerate(result[position + 1 :], position + 1):
            if _gains(stage, other, result, flow) and (both := _joined(stage, other, flow, passed)):
                if len(both.writes) > 1:
                    outdated = _note(other)
                    notes[:] = [*(note for note in notes if note != outdated), _note(both)]
                result[later] = both
                del result[position]
                break
            if not stage.band or not flow.may_pass(stage, [other], passed):
                break
    return result


def _note(stage: Stage) -> str:
    return f"one nest computes {stage}"


def _gains(first: Stage, second: Stage, stages: Sequence[Stage], flow: Flow) -> bool:
    bounds = [[(loop.start, loop.stop) for loop in stage.band] for stage in (first, second)]
    if not first.band or bounds[0] != bounds[1] or not all(isinstance(s, Assign | If) for s in second.body):
        return False
    if second.has_inner_loops or len({*first.arrays, *second.arrays}) > _MOST_ARRAYS:
        return False
    streamed = {use.element.array for use in second.uses if second.band[-1].counter in use.element.variables}
    if first.has_inner_loops:
        shares = (len(first.band) > 1 or rows_of(first.band[0]) is not None) and not streamed.isdisjoint(first.writes)
    else:
        shares = not streamed.isdisjoint(first.arrays) and size(first.statement) + size(second.statement) < _LARGEST
    return shares and _have_one_fate(first, second, stages, flow)


def _have_one_fate(first: Stage, second: Stage, stages: Sequence[Stage], flow: Flow) -> bool:
    """Whether all that they write may stay in cache, or none of it."""
    own = [value for value in values(stages) if first in value.writers or second in value.writers]
    fleeting = [value.array in flow.intermediates for value in own]
    return not any(fleeting) or (all(fleeting) and all(set(value.writers) <= {first, second} for value in own))


def _joined(first: Stage, second: Stage, flow: Flow, passed: Pairs) -> Stage | None:
    """It keeps the first one's loops, which hold any reduction."""
    counters = {theirs.counter: mine.counter for mine, theirs in zip(first.band, second.band, strict=True)}
    both = first.with_body(first.body + substitute(second.body, counters))
    tied = flow.conflicts(first, second, set())
    if share_variables(first, second) or any(array.storage is Storage.UNKNOWN for array in tied):
        return None
    if not all(_is_element_wise(array, both, flow) for array in tied):
        return None
    flow.keep_apart(passed)
    return flow.adopted(both)


def _is_element_wise(array: Array, stage: Stage, flow: Flow) -> bool:
    """Whether each of the band's counters gives all its uses one subscript."""
    columns = [set(column) for column in zip(*(use.element.subscripts for use in stage.uses_of(array)), strict=True)]
    shared = [subscript for column in columns if len(column) == 1 for subscript in column]
    return all(any(flow.is_known(each - index(loop.counter)) for each in shared) for loop in stage.band)
