"""Reads the arguments of a device's commands."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from mdhcc.polyhedral.commands.arguments import Argument, refusal
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText

USAGE = {
    "kernel": "kernel(2)",
    "cut": "cut(j, warps:4, copies:2, lanes:32, run:4)",
    "split": "split(k, groups:8, least:256)",
    "local": "local(A, B, k:16, stages:3)",
    "layout": "layout(A, i)",
    "tensor": "tensor(warp)",
    "vectorize": "vectorize(j:8)",
    "unroll": "unroll(4)",
    "occupancy": "occupancy(2)",
    "serial": "serial()",
    "team": "team(256)",
}


def malformed(command: CommandText, reason: str) -> SourceError:
    return refusal(command, reason, f"write it like '{USAGE[command.name]}'")


def loops_named(command: CommandText) -> list[str]:
    """Also checks that the arguments which name them are there."""
    if command.name not in USAGE:
        hint = f"the commands for a device are {', '.join(USAGE)}"
        raise SourceError(command.location, f"unknown scheduling command '{command.name}'", hint)
    if not all(part for argument in command.arguments for part in argument):
        raise malformed(command, "an argument is empty")
    if bool(command.arguments) == (command.name == "serial"):
        raise malformed(command, "it takes no arguments" if command.arguments else "it needs arguments")
    numbered = [argument[0] for argument in command.arguments if len(argument) > 1]
    match command.name, command.arguments:
        case "cut", [(loops,), *_]:
            return loops.split("*")
        case ("split", [(loop,), *_]) | ("vectorize", [(loop, *_)]) | ("layout", [(_,), (loop,)]):
            return [loop]
        case "local", _ if numbered:
            return numbered[:1]
        case "cut" | "split" | "vectorize" | "layout" | "local", _:
            raise malformed(command, "its loop is missing or misplaced")
    return []


def only_argument(command: CommandText) -> Argument:
    if len(command.arguments) != 1:
        raise malformed(command, "it takes 1 argument")
    return command.arguments[0]


def number(command: CommandText, text: str, least: int, greatest: int) -> int:
    """A macro may have put it in parentheses."""
    digits = re.fullmatch(r"\(*(0|[1-9][0-9]{0,18})[uUlL]*\)*", text)
    if not digits or not least <= int(digits[1]) <= greatest:
        raise malformed(command, f"'{text}' is not a decimal number from {least} to {greatest}")
    return int(digits[1])


def options(
    command: CommandText, arguments: Sequence[Argument], ranges: Mapping[str, tuple[int, int]]
) -> dict[str, int]:
    """Arguments like `lanes:8`, each in its range."""
    found: dict[str, int] = {}
    for name, *texts in arguments:
        if name in found or name not in ranges:
            raise malformed(
                command, f"'{name}' is {'given twice' if name in found else 'none of ' + ', '.join(ranges)}"
            )
        if len(texts) != 1:
            raise malformed(command, f"'{name}' needs one number")
        found[name] = number(command, texts[0], *ranges[name])
    return found
