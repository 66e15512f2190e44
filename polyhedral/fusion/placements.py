"""`inline`, `compute_at` and `compute_root`: the user's word on where a pipeline's arrays are computed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.model.directives import CommandText


class Place(StrEnum):
    INLINE = "inline"
    """Where it is read, with no array."""
    STRIP = "compute_at"
    """Into a buffer, for each strip of its readers."""
    ROOT = "compute_root"
    """As a whole array."""


@dataclass(frozen=True)
class Wish:
    place: Place
    loop: str | None
    """The readers' loop whose strips are meant."""
    command: CommandText


@dataclass(frozen=True)
class Outcome:
    place: Place
    loops: tuple[str, ...] = ()
    """Those that the strips cut."""
    why: str = ""


def wishes(commands: Sequence[CommandText]) -> dict[str, Wish]:
    """By the arrays' names. Raises `SourceError`."""
    found: dict[str, Wish] = {}
    for command in (command for command in commands if command.name in tuple(Place)):
        place = Place(command.name)
        parts = 2 if place is Place.STRIP else 1
        if not command.arguments or not all(all(each) and len(each) <= parts for each in command.arguments):
            example = "gx:y" if place is Place.STRIP else "gx, gy"
            raise refusal(command, "it takes the names of arrays", f"write it like '{place}({example})'")
        for array, *loop in command.arguments:
            if array in found:
                raise refusal(command, f"'{array}' has a place already")
            found[array] = Wish(place, loop[0] if loop else None, command)
    return found


def check(wanted: Mapping[str, Wish], outcomes: Mapping[str, Outcome]) -> None:
    """Raises `SourceError` for a wish that has not come true."""
    for array, wish in wanted.items():
        outcome = outcomes.get(array)
        if outcome is None:
            hint = f"the arrays that pass between stages are {', '.join(outcomes) or 'none'}"
            raise refusal(wish.command, f"no stage of a pipeline passes on '{array}'", hint)
        if outcome.place is not wish.place:
            raise refusal(wish.command, _obstacle(array, wish, outcome))
        if wish.loop and wish.loop not in outcome.loops:
            hint = f"its group takes strips of {', '.join(outcome.loops)}"
            raise refusal(wish.command, f"'{array}' cannot be computed for strips of '{wish.loop}'", hint)


def _obstacle(array: str, wish: Wish, outcome: Outcome) -> str:
    if wish.place is Place.INLINE and outcome.place is Place.STRIP:
        return f"'{array}' is not one expression of operands that stay as they are, or its readers would grow too large"
    return f"'{array}' has to be a whole array: {outcome.why}"
