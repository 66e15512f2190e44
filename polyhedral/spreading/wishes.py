"""The command `spread(i:4, j:2)`: which loops are cut, and perhaps into how many shares."""

from __future__ import annotations

from dataclasses import dataclass

from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import is_users, loop_name

MOST_SHARES = 1 << 16
_HINT = "write it like 'spread(i)' or 'spread(i:4, j:2)'"


@dataclass(frozen=True)
class Wish:
    command: CommandText
    shares: dict[str, int]
    """By the names of loops. Zero leaves the number open."""

    def refusal(self, reason: str) -> SourceError:
        return refusal(self.command, reason)


def wish(scop: Scop) -> Wish | None:
    """Raises `SourceError`."""
    command = scop.clauses.spread
    if command is None:
        return None
    loops, shares = [loop_name(loop) for loop in find(scop.body, For) if is_users(loop)], dict[str, int]()
    for name, *count in command.arguments:
        if name not in loops:
            raise refusal(command, f"there is no loop '{name}'", f"the loops are {', '.join(loops) or 'none'}")
        if name in shares:
            raise refusal(command, f"it names '{name}' twice")
        is_number = len(count) == 1 and count[0].isascii() and count[0].isdecimal() and len(count[0]) < 9
        if count and not (is_number and 0 < int(count[0]) <= MOST_SHARES):
            raise refusal(command, f"a loop takes one number of shares, from 1 to {MOST_SHARES}", _HINT)
        shares[name] = int(count[0]) if count else 0
    return Wish(command, shares)
