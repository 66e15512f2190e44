"""What `--mdh-report` says of each region: what was found, how it runs, and why."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from mdhcc.advice import Remark, remarks
from mdhcc.backends.gpu.offload import Offload
from mdhcc.polyhedral.analysis.describe import md_hom, view
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.device import Language
from mdhcc.polyhedral.gpu.offloaded import Offloaded
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Require
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan


@dataclass(frozen=True)
class Optimised:
    scop: Scop
    """As analysed."""
    steps: Sequence[Step]
    plans: Mapping[Machine, Sequence[Plan]]
    offload: Offload | None = None
    size_test: Scop | None = None
    """For a nest that `--mdh-auto` has taken."""

    @property
    def location(self) -> Location:
        return self.scop.location


@dataclass(frozen=True)
class Refused:
    location: Location
    reason: str
    is_unmarked: bool = False


Entry = Optimised | Refused


@dataclass(frozen=True)
class _Version:
    when: str
    schedule: str
    why: str
    inside: list[_Nest]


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
class _Region:
    file: str
    line: int
    unmarked: bool
    refused: str | None
    assumes: list[str]
    advice: list[Remark]
    restructuring: list[_Step]
    machines: dict[str, list[_Nest]]


def render(entries: Sequence[Entry], form: str) -> str:
    regions = [_region(entry) for entry in entries]
    if form == "json":
        return json.dumps({"regions": [asdict(region) for region in regions]}, indent=2) + "\n"
    return "".join(f"{line}\n" for region in regions for line in _region_lines(region))


def _region(entry: Entry) -> _Region:
    if isinstance(entry, Refused):
        return _Region(entry.location.file, entry.location.line, entry.is_unmarked, entry.reason, [], [], [], {})
    scop = entry.scop
    guard = (entry.size_test.guard if entry.size_test and entry.size_test.inputs else ()) + scop.guard
    claims = (s.claim for s in statements(guard) if isinstance(s, Require) and s.claim)
    return _Region(
        scop.location.file,
        scop.location.line,
        entry.size_test is not None,
        None,
        list(dict.fromkeys(claims)),
        remarks(scop, entry.steps, next(iter(entry.plans.values()))) + _device_steps(entry.offload),
        [_Step(step.loop.origin.line, str(step), step.applied, step.why, [*step.details]) for step in entry.steps],
        _on_device(entry.offload) | {machine.name: _users_nests(plans) for machine, plans in entry.plans.items()},
    )


def _device_steps(offload: Offload | None) -> list[Remark]:
    steps = offload.placed.steps if offload else ()
    return [
        Remark(step.loop.origin.line, text)
        for step in steps
        for text in (
            f"on the device, {'' if step.applied else 'no '}{step}: {step.why}",
            *(f"  {line}" for line in step.details),
        )
    ]


def _on_device(offload: Offload | None) -> dict[str, list[_Nest]]:
    if offload is None:
        return {}
    kernels = (statement for statement in statements(offload.placed.block) if isinstance(statement, Offloaded))
    return {f"{offload.device.language} {offload.device.name}": [*map(_kernel, kernels)]}


def _kernel(kernel: Offloaded) -> _Nest:
    grid, count = kernel.nest, len(kernel.versions)
    versions = [_Version(_when(v.condition, count), str(v.mapping), v.why, []) for v in kernel.versions]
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
            spell(version.schedule),
            version.why,
            [*map(_nest, version.inside)],
        )
        for version in plan.versions
    ]
    return _Nest(nest.outer[0].origin.line, [*map(loop_name, nest.loops)], md_hom(nest), view(nest.loops[:1]), versions)


def _region_lines(region: _Region) -> Iterator[str]:
    if region.refused:
        yield f"{region.file}:{region.line}: {'unmarked nest ' * region.unmarked}compiled as written: {region.refused}"
        return
    yield f"{region.file}:{region.line}: {'unmarked nest' if region.unmarked else 'region'}"
    yield from (f"  checked at run time: {claim}" for claim in region.assumes)
    yield from (f"  line {remark.line}: {remark.text}" for remark in region.advice)
    for step in region.restructuring:
        yield f"  line {step.line}: {'' if step.applied else 'no '}schedule({step.command})"
        yield f"    why: {step.why}"
        yield from (f"      {line}" for line in step.details)
    for machine, nests in region.machines.items():
        yield f"  on {machine}:"
        word = "mapping" if machine.startswith(tuple(Language)) else "schedule"
        yield from (f"    {line}" for nest in nests for line in _nest_lines(nest, word))


def _nest_lines(nest: _Nest, word: str = "schedule") -> Iterator[str]:
    yield f"loops {', '.join(nest.loops) or 'in order'} (line {nest.line}): {nest.md_hom} o {nest.view}"
    for version in nest.versions:
        yield f"  {version.when}:"
        yield f"    {word}({version.schedule})"
        yield f"    why: {version.why}"
        yield from (f"    {line}" for inner in version.inside for line in _nest_lines(inner))
