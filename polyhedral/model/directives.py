"""What a `#pragma mdh` line says."""

from __future__ import annotations

from dataclasses import dataclass

from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.statements import Place


@dataclass(frozen=True)
class CommandText:
    """One command of a `schedule(...)` clause, cut up but not yet understood."""

    name: str
    arguments: tuple[tuple[str, ...], ...]
    """Split at the commas and then at the colons, without spaces: `tile(i:64, j.1)` has `("i", "64"), ("j.1",)`."""
    location: Location


@dataclass(frozen=True)
class Clauses:
    exact: bool = False
    tf32: bool = False
    target: str | None = None
    temp: tuple[str, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    schedule: tuple[CommandText, ...] = ()
    spread: CommandText | None = None
    """That command of the schedule. It is for ranks and devices, and the others for what each of those runs."""


@dataclass(frozen=True)
class ClaimedReduction:
    operator: str
    """One of `+ * min max & | ^ && ||`, or the name of the user's function."""
    targets: tuple[Place, ...]
    """The lvalue, a field at a time, as the loop's body has it."""
    scan: bool
    spelling: str
    """The lvalue as the directive has it."""
    location: Location


@dataclass(frozen=True)
class Slot:
    """The user's claim about one loop. With no reductions, it claims that the iterations are independent."""

    counter: Var
    reductions: tuple[ClaimedReduction, ...]
    location: Location


@dataclass(frozen=True)
class Section:
    """Consecutive elements of an array. Its parts are C expressions, to be evaluated where the directive stands."""

    base: str
    start: str | None = None
    length: str | None = None
    """None for all the rest of a true array."""
    row_lengths: tuple[str | None, ...] = ()
    """What the directive gives for each further dimension. These must be whole."""


@dataclass(frozen=True)
class DataBlock:
    """A statement, for the duration of which some arrays stay on the device."""

    location: Location
    number: int
    """It tells the blocks of a unit apart."""
    sections: tuple[Section, ...]
    reaches_end: bool = True
    """False where it is always left by a jump."""
    has_break: bool = False
    """A `break` in it ends a loop or a `switch` around it."""
    ends_open_if: bool = False
    """An `else` after it would belong to an `if` before it."""
