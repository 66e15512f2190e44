"""What `--mdh-report` says of each region: what was found, how it runs, and why."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from mdhcc.advice import Remark, remarks
from mdhcc.polyhedral.analysis.describe import md_hom, view
from mdhcc.polyhedral.device import Language
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Require
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.schedule import Level, Plan, Schedule
from mdhcc.polyhedral.strategies.transcript import transcript, version_text
from mdhcc.records import Record
from mdhcc.targets.dispatch import Elsewhere
from mdhcc.variants import Variant

if TYPE_CHECKING:
    from mdhcc.polyhedral.gpu.offloaded import Offloaded


@dataclass(frozen=True)
class Optimised:
    end: Location
    general: Variant
    unaudited: str | None
    """Why the audit could not run some of its code."""
    special: Sequence[Variant] = ()
    records: Sequence[Record] = ()
    elsewhere: Elsewhere = field(default_factory=Elsewhere)
    size_test: Scop | None = None
    """For a nest that `--mdh-auto` has taken."""

    @property
    def location(self) -> Location:
        return self.general.scop.location


@dataclass(frozen=True)
class Refused:
    location: Location
    reason: str
    is_unmarked: bool = False


Entry = Optimised | Refused


@dataclass(frozen=True)
class _Shape:
    levels: tuple[Level, ...]
    parallel: tuple[str, ...]
    vector: str | None
    unrolled: dict[str, int]


@dataclass(frozen=True)
class _Version:
    when: str
    schedule: str
    why: str
    inside: list[_Nest]
    shape: _Shape | None = None


@dataclass(frozen=True)
class _Nest:
    line: int
    loops: list[str]
    md_hom: str
    view: str
    versions: list[_Version]


@dataclass(frozen=True)
class _Step:
    line: int
    command: str
    applied: bool
    why: str
    details: list[str]


@dataclass(frozen=True)
class _Variant:
    when: str
    kind: str
    schedule: str
    restructuring: list[_Step]
    machines: dict[str, list[_Nest]]


@dataclass(frozen=True)
class _Region:
    file: str
    line: int
    last_line: int
    unmarked: bool
    refused: str | None = None
    assumes: Sequence[str] = ()
    unaudited: str | None = None
    advice: Sequence[Remark] = ()
    restructuring: Sequence[_Step] = ()
    machines: dict[str, list[_Nest]] = field(default_factory=dict)
    schedule: str = ""
    variants: Sequence[_Variant] = ()
    tuning: Sequence[Record] = ()


def render(entries: Sequence[Entry], form: str) -> str:
    regions = [_region(entry) for entry in entries]
    if form != "text":  # the wrapper makes the page of this
        return json.dumps({"regions": [asdict(region) for region in regions]}, indent=2) + "\n"
    return "".join(f"{line}\n" for region in regions for line in _region_lines(region))


def _region(entry: Entry) -> _Region:
    file, line = entry.location.file, entry.location.line
    if isinstance(entry, Refused):
        return _Region(file, line, line, entry.is_unmarked, entry.reason)
    scop, steps, general = entry.general.scop, entry.general.steps, _variant(entry.general)
    guard = (entry.size_test.guard if entry.size_test and entry.size_test.inputs else ()) + scop.guard
    claims = (s.claim for s in statements(guard) if isinstance(s, Require) and s.claim)
    return _Region(
        file,
        line,
        entry.end.line if entry.end.file == file else line,
        entry.size_test is not None,
        None,
        list(dict.fromkeys(claims)),
        entry.unaudited,
        [*remarks(scop, steps, next(iter(entry.general.plans.values()))), *entry.elsewhere.remarks],
        general.restructuring,
        _on_device(entry.elsewhere) | general.machines,
        general.schedule,
        [*map(_variant, entry.special)],
        entry.records,
    )


def _variant(variant: Variant) -> _Variant:
    return _Variant(
        _when(variant.condition, 1),
        variant.kind,
        transcript(variant.scop, variant.steps, variant.plans),
        [_Step(step.loop.origin.line, str(step), step.applied, step.why, [*step.details]) for step in variant.steps],
        {machine.name: _users_nests(plans) for machine, plans in variant.plans.items()},
    )


def _on_device(elsewhere: Elsewhere) -> dict[str, list[_Nest]]:
    offload = elsewhere.offload
    return {offload.device.title: [*map(_kernel, offload.placed.kernels)]} if offload else {}


def _kernel(kernel: Offloaded) -> _Nest:
    grid, count = kernel.nest, len(kernel.versions)
    versions = [_Version(_when(v.condition, count), str(v), v.why, []) for v in kernel.versions]
    operators = "; ".join(dict.fromkeys(partial.operator.name for partial in grid.partials))
    combines = ", ".join(["++"] * len(grid.free) + [operators] * len(grid.reduced))
    names = [*map(loop_name, grid.loops)]
    return _Nest(kernel.origin.line, names, f"md_hom(f, ({combines}))", view(kernel.body), versions)


def _when(condition: Expr, versions: int) -> str:
    return f"if {condition}" if condition != TRUE else "otherwise" if versions > 1 else "always"


def _users_nests(plans: Sequence[Plan]) -> list[_Nest]:
    return [_nest(plan) for plan in plans if is_users(plan.nest.loops[0])]


def _nest(plan: Plan) -> _Nest:
    nest = plan.nest
    versions = [
        _Version(
            _when(version.condition, len(plan.versions)),
            version_text(nest, version),
            version.why,
            [*map(_nest, version.inside)],
            _shape(version.schedule),
        )
        for version in plan.versions
    ]
    return _Nest(nest.outer[0].origin.line, [*map(loop_name, nest.loops)], md_hom(nest), view(nest.loops[:1]), versions)


def _shape(schedule: Schedule) -> _Shape:
    return _Shape(schedule.levels, schedule.parallel, schedule.vector, dict(schedule.unrolled))


def _region_lines(region: _Region) -> Iterator[str]:
    if region.refused:
        yield f"{region.file}:{region.line}: {'unmarked nest ' * region.unmarked}compiled as written: {region.refused}"
        return
    yield f"{region.file}:{region.line}: {'unmarked nest' if region.unmarked else 'region'}"
    yield from (f"  checked at run time: {claim}" for claim in region.assumes)
    if region.unaudited:
        yield f"  not audited: {region.unaudited}"
    yield from (f"  line {remark.line}: {remark.text}" for remark in region.advice)
    yield from (f"  {line}" for line in _code_lines(region))
    yield from (f"  {record.summary}" for record in region.tuning)
    for variant in region.variants:
        yield f"  {variant.kind}, {variant.when}:"
        yield from (f"    {line}" for line in _code_lines(variant))


def _code_lines(code: _Region | _Variant) -> Iterator[str]:
    for step in code.restructuring:
        yield f"line {step.line}: {'' if step.applied else 'no '}schedule({step.command})"
        yield f"  why: {step.why}"
        yield from (f"    {line}" for line in step.details)
    for machine, nests in code.machines.items():
        yield f"on {machine}:" + " no nest to schedule" * (not nests)
        word = "mapping" if machine.startswith(tuple(Language)) else "schedule"
        yield from (f"  {line}" for nest in nests for line in _nest_lines(nest, word))
    yield f"in all: schedule({code.schedule})"


def _nest_lines(nest: _Nest, word: str = "schedule") -> Iterator[str]:
    yield f"loops {', '.join(nest.loops) or 'in order'} (line {nest.line}): {nest.md_hom} o {nest.view}"
    for version in nest.versions:
        yield f"  {version.when}:"
        yield f"    {word}({version.schedule})"
        yield f"    why: {version.why}"
        yield from (f"    {line}" for inner in version.inside for line in _nest_lines(inner))
