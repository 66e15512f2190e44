"""A stage that sets only the top and bottom rows of an image gets a loop over all rows, which strips can cut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.fusion.flow import Flow, Value, values
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Op, any_of
from mdhcc.polyhedral.model.indices import compare, index, maximum, minimum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Statement
from mdhcc.polyhedral.restructuring.setting import Setting


def with_frames_in_rows(stages: Sequence[Stage], flow: Flow, setting: Setting) -> list[Stage]:
    changed = {}
    for value in (value for value in values(stages) if value.array in flow.intermediates and value.readers):
        for stage in value.writers:
            if stage.band and stage.writes == [value.array] and value.array not in stage.reads:
                changed[stage] = _in_rows(stage, value, flow, setting)
    return [changed.get(stage, stage) for stage in stages]


def _in_rows(stage: Stage, value: Value, flow: Flow, setting: Setting) -> Stage:
    stores = [use.element for use in stage.uses_of(value.array)]
    for dimension in range(len(stores[0].subscripts) - 1):
        places = [*dict.fromkeys(store.subscripts[dimension] for store in stores)]
        is_swept = not all(flow.is_known(use.element.subscripts[dimension]) for use in value.uses)
        later = {v for store in stores for subscript in store.subscripts[dimension:] for v in subscript.variables}
        along = next((loop for loop in stage.band if loop.counter in later), None)
        if along and is_swept and all(map(flow.is_known, places)):
            break
    else:
        return stage
    row = setting.counter("row.frame")

    def in_row(statement: Statement) -> Statement:
        if not (isinstance(statement, Assign) and statement.target in stores):
            return statement
        target = statement.target
        assert isinstance(target, Element)
        subscripts = (*target.subscripts[:dimension], index(row), *target.subscripts[dimension + 1 :])
        store = replace(statement, target=replace(target, subscripts=subscripts))
        return If(compare(Op.EQUAL, row, target.subscripts[dimension]), (store,))

    def around(loop: For) -> Block:
        body = (If(any_of(*(compare(Op.EQUAL, row, place) for place in places)), rewrite_statements((loop,), in_row)),)
        return (For(row, minimum(*places), maximum(*places) + 1, body, Combine.CONCATENATE, origin=loop.origin),)

    return flow.adopted(stage.with_loops([along], around))
