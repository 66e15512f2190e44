"""Reads the arguments of a scheduling command."""

from __future__ import annotations

import re

from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.schedule import Level

MAX_TILE = 1 << 30
_LONGEST_SHOWN = 200

USAGE = {
    "tile": "tile(i:64, j:32)",
    "split": "split(i:4)",
    "interchange": "interchange(i, j)",
    "order": "order(k:256, i, j, k)",
    "skew": "skew(t, i:1)",
    "parallel": "parallel(i, j)",
    "vectorize": "vectorize(j)",
    "unroll": "unroll(k:4)",
    "jam": "jam(i:4)",
    "pack": "pack(B:k:256)",
    "cache": "cache(B:k:256)",
    "layout": "layout(B, j, k)",
    "prefetch": "prefetch(A:i:8)",
    "isolate": "isolate(i, j)",
    "serial": "serial(i)",
    "affine": "affine(i: i + j, j: j)",
    "shift": "shift(i:2)",
}
_OTHER_NAMES = {"jam": "unroll", "cache": "pack"}

Argument = tuple[str, ...]


def usual_name(command: CommandText) -> str:
    return _OTHER_NAMES.get(command.name, command.name)


def spelt(command: CommandText) -> str:
    return f"{command.name}({', '.join(':'.join(argument) for argument in command.arguments)})"


def refusal(command: CommandText, reason: str, hint: str = "") -> SourceError:
    shown = text if len(text := spelt(command)) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
    return SourceError(command.location, f"cannot apply '{shown}': {reason}", hint)


def malformed(command: CommandText, reason: str) -> SourceError:
    return refusal(command, reason, f"write it like '{USAGE[command.name]}'")


def loops_named(command: CommandText) -> list[str]:
    if command.name not in USAGE:
        known = ", ".join(USAGE)
        raise SourceError(command.location, f"unknown scheduling command '{command.name}'", f"the commands are {known}")
    if not all(part for argument in command.arguments for part in argument):
        raise malformed(command, "an argument is empty")
    if not command.arguments and command.name != "serial":
        raise malformed(command, "it needs arguments")
    if usual_name(command) in ("pack", "prefetch"):
        return [argument[1] for argument in command.arguments if len(argument) > 1]
    if command.name == "layout":
        return [argument[0] for argument in command.arguments[1:]]
    return [argument[0] for argument in command.arguments]


def counted(command: CommandText, count: int) -> tuple[Argument, ...]:
    if len(command.arguments) != count:
        raise malformed(command, f"it takes {count} argument{'s' * (count > 1)}")
    return command.arguments


def bare_name(command: CommandText, argument: Argument) -> str:
    if len(argument) > 1:
        raise malformed(command, f"'{argument[0]}' takes no number")
    return argument[0]


def with_number(command: CommandText, argument: Argument, least: int, greatest: int) -> tuple[str, int]:
    if len(argument) != 2:
        raise malformed(command, f"'{argument[0]}' needs one number")
    name, text = argument
    digits = re.fullmatch(r"\(*([-+]?(?:0|[1-9][0-9]{0,18}))[uUlL]*\)*", text)
    if not digits or not least <= int(digits[1]) <= greatest:
        raise malformed(command, f"'{text}' is not a decimal number from {least} to {greatest}")
    return name, int(digits[1])


def level(command: CommandText, argument: Argument) -> Level:
    """`i` stands for the points of a loop, and `i:64` for its tiles of that size."""
    return Level(argument[0]) if len(argument) == 1 else Level(*with_number(command, argument, 1, MAX_TILE))


def level_text(each: Level) -> str:
    return each.loop if each.tile is None else f"{each.loop}:{each.tile}"
