"""Finds the kernel that each of a device's commands is for, and gives it the versions that the scripts ask for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.describe import why_serial
from mdhcc.polyhedral.commands.arguments import refusal, spelt
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.commands import mapping_of
from mdhcc.polyhedral.gpu.legality import requirement
from mdhcc.polyhedral.gpu.mapping import Mapping, Version
from mdhcc.polyhedral.gpu.offloaded import Offloaded, kernels_of, on_the_host, with_kernels
from mdhcc.polyhedral.gpu.shapes import Shape
from mdhcc.polyhedral.gpu.syntax import loops_named, number, only_argument
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, all_of
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Reduce
from mdhcc.polyhedral.nests import loop_name

Script = tuple[Expr, Sequence[CommandText]]
"""Commands for a device, and the condition on the sizes under which they apply."""


def steer(block: Block, scripts: Sequence[Script], device: Device, scop: Scop) -> Block:
    """Raises `SourceError`. The kernels have their default versions, and earlier scripts go before later ones."""
    kernels = kernels_of(block)
    wishes: list[list[tuple[Expr, Mapping]]] = [[] for _ in kernels]
    for condition, commands in scripts:
        for place, own in _Region(block, kernels, scop).by_kernel(commands).items():
            wishes[place].append((condition, _mapping(own, kernels[place], device, scop)))
    steered = map(_with_versions, kernels, wishes, _labels(kernels))
    return with_kernels(block, lambda _: next(steered))


def why_fixed(kernel: Offloaded) -> str | None:
    """Why no command can change its mapping."""
    names = _names(kernel)
    if kernel.nest.team:
        return "the kernel runs a fused group of stages, whose tiles fix its mapping"
    if len(set(names)) < len(names):
        return "two of the kernel's loops have one name"
    return None if names else "the kernel has no parallel loop"


def _names(kernel: Offloaded) -> list[str]:
    return [*map(loop_name, kernel.nest.loops)]


def _labels(kernels: Sequence[Offloaded]) -> list[int]:
    """A mapping names all the free loops of its kernel, and perhaps no others."""
    uses = Counter(name for kernel in kernels for name in _names(kernel))

    def is_plain(kernel: Offloaded) -> bool:
        return len(kernels) == 1 or (bool(kernel.nest.free) and all(uses[name] == 1 for name in _names(kernel)))

    return [0 if is_plain(kernel) else label for label, kernel in enumerate(kernels, 1)]


def _mapping(commands: Sequence[CommandText], kernel: Offloaded, device: Device, scop: Scop) -> Mapping:
    defaults = [version.mapping for version in kernel.versions]
    if not (reason := why_fixed(kernel)):
        return mapping_of(commands, Shape(kernel.nest, device, scop), defaults)
    for default in defaults:  # so that a whole report can be pasted back
        if "; ".join(map(spelt, commands)) == str(default):
            return default
    raise refusal(commands[0], reason)


def _with_versions(kernel: Offloaded, wishes: Sequence[tuple[Expr, Mapping]], label: int) -> Offloaded:
    """Behind a mapping for all sizes, only the last default stays, for the sizes that are too short for its runs."""
    versions: list[Version] = []
    for condition, mapping in wishes:
        why = "the schedule says so" if condition == TRUE else "it was tuned for these sizes"
        versions.append(Version(all_of(condition, requirement(mapping, kernel.nest)), mapping, why))
        if condition == TRUE:
            versions += kernel.versions[-1:] * (versions[-1].condition != TRUE)
            break
    else:
        versions += kernel.versions
    return replace(kernel, versions=tuple(replace(v, kernel=label) for v in versions if v.condition != FALSE))


@dataclass(frozen=True)
class _Region:
    block: Block
    kernels: Sequence[Offloaded]
    scop: Scop

    def by_kernel(self, commands: Sequence[CommandText]) -> dict[int, list[CommandText]]:
        """A command stays with the kernel of the one before, if that has the loops which it names."""
        found: dict[int, list[CommandText]] = {}
        current = 0 if len(self.kernels) == 1 else None
        for before, command in zip([None, *commands], commands, strict=False):
            names = loops_named(command)
            if command.name == "kernel":
                current = number(command, ":".join(only_argument(command)), 1, len(self.kernels)) - 1
                continue
            if current is None or not set(names) <= set(_names(self.kernels[current])):
                current = self._kernel_with(names, command)
                if before and before.name == "kernel":
                    raise refusal(command, f"its loops are not in '{spelt(before)}', but in 'kernel({current + 1})'")
            found.setdefault(current, []).append(command)
        return found

    def _kernel_with(self, names: Sequence[str], command: CommandText) -> int:
        known = dict.fromkeys(name for kernel in self.kernels for name in _names(kernel))
        for name in (name for name in names if name not in known):
            raise self._not_a_kernels(name, command, f"the kernels' loops are {', '.join(known) or 'none'}")
        places = [place for place, kernel in enumerate(self.kernels) if set(names) <= set(_names(kernel))]
        if not places:
            raise refusal(command, "these loops are not in one kernel")
        if len(places) > 1:
            choices = (
                f"'kernel({n + 1})' for loops {', '.join(_names(self.kernels[n])) or 'in order'}" for n in places
            )
            raise refusal(command, "it may be for several kernels", f"put before it {' or '.join(choices)}")
        return places[0]

    def _not_a_kernels(self, name: str, command: CommandText, hint: str) -> SourceError:
        loop = next((loop for loop in find(self.scop.body, For) if loop_name(loop) == name), None)
        if loop is None:
            return refusal(command, f"the device's code has no loop '{name}'", hint)
        on_host = {loop_name(each) for each, _ in on_the_host(self.block) if isinstance(each, For)}
        if loop.combine is Combine.SERIAL:
            reason = f"must keep its order: {why_serial(loop, self.scop)}"
        elif self.scop.clauses.exact and any(not update.operator.exact for update in find(loop, Reduce)):
            reason = "must keep its order: the region is exact, and to regroup the reduction would round differently"
        elif name in on_host:
            reason = "runs on the host, around its kernels"
        elif name in map(loop_name, find(self.block, For)):
            reason = "runs inside each point of its kernel"
        else:
            reason = "is rewritten for the device, as the report shows"
        return refusal(command, f"loop '{name}' {reason}", hint)
