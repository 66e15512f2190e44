"""Fuses a region's pipelines for a device: their stages are simplified as for the CPU, then grouped into kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.fusion.blocks import declaring, opened, passes_images, stretch
from mdhcc.polyhedral.fusion.simplifying import simplified, whole_arrays
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.gpu.group_nests import group_nest
from mdhcc.polyhedral.gpu.grouping import grouped, team
from mdhcc.polyhedral.gpu.groups import Group
from mdhcc.polyhedral.gpu.offloaded import offloaded
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.expressions import TRUE, Expr, all_of, negation
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Statement
from mdhcc.polyhedral.restructuring.commands import FUSE, Step
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting


@dataclass(frozen=True)
class Fused:
    scop: Scop
    """Its groups are kernels already."""
    steps: tuple[Step, ...]
    condition: Expr
    """On the region's parameters. Unless it holds, the new Scop is wrong."""
    gone: frozenset[Array]
    """The arrays that it does without."""
    temps: Mapping[Array, Expr]
    """The user's `temp` arrays, each with the condition under which what it holds beforehand may be read."""


def fuse_pipelines(scop: Scop, device: Device) -> Fused:
    fusion = _Fusion(Setting(scop, GENERIC, tag="f"), device)
    body = fusion.block(scop.body, Site.of(scop))
    before, after = ({element.array for element in elements(block)} for block in (scop.body, body))
    named = (array for array in before if array.storage is not Storage.LOCAL and str(array) in scop.clauses.temp)
    temps = {array: fusion.uncovered.get(array, TRUE) for array in named}
    return Fused(
        replace(scop, body=body), tuple(fusion.steps), fusion.condition, frozenset(temps.keys() - after), temps
    )


@dataclass
class _Fusion:
    setting: Setting
    device: Device
    steps: list[Step] = field(default_factory=list)
    condition: Expr = TRUE
    uncovered: dict[Array, Expr] = field(default_factory=dict)

    def block(self, block: Block, end: Site) -> Block:
        loops = [statement for statement in opened(block)[0] if isinstance(statement, For)]
        if len(loops) > 1 and (not end.loops or passes_images(loops)):
            start, stop = stretch(block)
            step = Step(FUSE, loops[0], "", others=tuple(loops[1:]))
            try:
                block = block[:start] + self._fused(block[start:stop], end.before(block[stop:]), step) + block[stop:]
            except InapplicableError as error:
                self.steps += [replace(step, why=str(error), applied=False)] * (not end.path and passes_images(loops))
        return self._inside(block, end)

    def _inside(self, block: Block, end: Site) -> Block:
        """The statements that the host would run."""

        def visit(statement: Statement, site: Site) -> Statement:
            if isinstance(statement, For) and statement.combine is not Combine.SERIAL:
                return statement
            return site.rebuilt(statement, self._inside if opened((statement,))[1] else self.block)

        return tuple(visit(statement, site) for statement, site in end.along(block))

    def _fused(self, block: Block, end: Site, step: Step) -> Block:
        stages, flow, notes = simplified(block, end, self.setting, packs=False)
        covers = {array: covered.condition for array, covered in flow.intermediates.items()}
        self.uncovered |= {array: negation(test) for array, test in covers.items() if test.variables <= end.parameters}
        parts = grouped(stages, flow, self.device, self.setting)
        groups = [part for part in parts if isinstance(part, Group)]
        buffered = (buffer.passed.value for group in groups for buffer in group.buffers)
        whole = whole_arrays(stages, buffered, flow, "its stage has other results too")
        if not notes and not groups:
            raise InapplicableError("; ".join(whole) or "its nests pass no array to each other")
        if not flow.condition.variables <= end.parameters:
            raise InapplicableError("the sizes of its stages are not known before the region starts")
        self.condition = all_of(self.condition, flow.condition)
        count = sum(isinstance(part, Group) or isinstance(part.statement, For) for part in parts)
        details = (*dict.fromkeys(notes), *(line for group in groups for line in _described(group, stages)), *whole)
        self.steps.append(replace(step, why=f"its {len(step.others) + 1} stages run as {count}", details=details))
        result = (self._kernel(part, stages) if isinstance(part, Group) else part.statement for part in parts)
        return declaring(tuple(result), opened(block)[1])

    def _kernel(self, group: Group, order: Sequence[Stage]) -> Statement:
        return offloaded(group_nest(group, order, team(self.device), self.setting.names), group.anchor.statement)


def _described(group: Group, order: Sequence[Stage]) -> Iterator[str]:
    names = ", ".join(dict.fromkeys(str(stage) for stage in order if stage in group.boxes))
    tile = ", ".join(f"{counter}:{window.count}" for counter, window in group.boxes[group.anchor].items())
    yield f"one kernel computes {names} in tiles of ({tile}), with {group.local_bytes} bytes of local memory"
    for buffer in reversed(group.buffers):
        sides = " by ".join(str(window.count) for window in buffer.windows)
        yield f"'{buffer.passed.value.array}' is a buffer of {sides} in local memory"
