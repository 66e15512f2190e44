"""`on(...)` cuts a schedule into sections, each for some machines or devices."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set

from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.device import Device, Language
from mdhcc.polyhedral.machine import AVX2, AVX512, GENERIC, NEON, SSE2, Machine
from mdhcc.polyhedral.model.directives import CommandText

ON = "on"
MACHINES = tuple(machine.name for machine in (AVX512, AVX2, SSE2, NEON, GENERIC))


def on_machine(commands: Sequence[CommandText], machine: Machine) -> tuple[CommandText, ...]:
    """What stands before the first `on` is for every processor. Raises `SourceError`."""
    return tuple(command for command, names in _sections(commands) if not names or machine.name in names)


def on_device(commands: Sequence[CommandText], device: Device) -> tuple[CommandText, ...]:
    return tuple(command for command, names in _sections(commands) if names & {device.language, device.name})


def common(commands: Sequence[CommandText]) -> tuple[CommandText, ...]:
    return tuple(command for command, names in _sections(commands) if not names)


def on_processors(commands: Sequence[CommandText]) -> tuple[CommandText, ...]:
    """Those for any processor at all."""
    return tuple(command for command, names in _sections(commands) if not names or not names.isdisjoint(MACHINES))


def for_devices(commands: Sequence[CommandText]) -> Iterator[CommandText]:
    """Their sections, each with its `on`."""
    is_wanted = False
    for command in commands:
        is_wanted = _targets(command).isdisjoint(MACHINES) if command.name == ON else is_wanted
        yield from [command] * is_wanted


def _sections(commands: Sequence[CommandText]) -> Iterator[tuple[CommandText, Set[str]]]:
    names: Set[str] = frozenset()
    for command in commands:
        if command.name == ON:
            names = _targets(command)
        else:
            yield command, names


def _targets(command: CommandText) -> frozenset[str]:
    names = frozenset(":".join(argument) for argument in command.arguments)
    devices = {name for name in names if name in tuple(Language) or re.fullmatch(r"sm_[0-9]{2,3}", name)}
    if not names or not (names == devices or names <= set(MACHINES)):
        hint = f"name processors ({', '.join(MACHINES)}), or else devices (opencl, cuda, sm_90)"
        raise refusal(command, "these are not targets of one kind", hint)
    return names
