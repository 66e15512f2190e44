"""The line of C that opens a `data` block.

Nothing can be put after the block. So it becomes the body of a `for` that runs once, and whose variable has a `cleanup`
function. That ends the block, by whichever way it is left.
"""

from __future__ import annotations

from mdhcc.backends.c.spelling import call, place_literal
from mdhcc.polyhedral.model.directives import DataBlock, Section


def opening(block: DataBlock) -> str:
    name = f"mdh_data{block.number}"
    place = place_literal(block.location)
    sections = f"(const struct mdh_section[]){{{', '.join(map(_initialiser, block.sections))}}}"
    entered = call("mdh_enter_data", place, len(block.sections), sections)
    declaration = f"void *{name} __attribute__((__cleanup__(mdh_leave_data), __unused__)) = {entered}"
    if block.ends_open_if and not block.has_break:  # an `else` here would draw -Wdangling-else
        return f"for ({declaration}, *{name}_once = &{name}; {name}_once; {name}_once = 0)"
    # These loops have no condition, by which the host would see a way past the block and warn of a missing `return`.
    end = f"{name}_end" if block.reaches_end else None
    ending = f"if (0) {{ {end}:; }} else " if end else ""
    if not block.has_break:
        return ending + _loop(declaration, end)
    passing_on = f"if (0) {{ {name}_break: break; }} else {_loop(declaration, f'{name}_break')}"
    return f"{ending}{passing_on} {_loop('', end)}"


def _loop(declaration: str, label: str | None) -> str:
    """The head of a loop that goes to the label when its body ends."""
    return f"for ({declaration};; __extension__({{ goto {label}; }}))" if label else f"for ({declaration};;)"


def _initialiser(section: Section) -> str:
    """The address is worked out as an integer, since the array may be null or `volatile`."""
    base, element = f"({section.base})", f"({section.base})[0]"
    skipped = f"(long)({section.start or 0}) * (long)sizeof {element}"
    size = (
        f"(long)({section.length}) * (long)sizeof {element}" if section.length else f"(long)sizeof {base} - {skipped}"
    )
    for depth, length in enumerate(section.row_lengths):
        if length:  # parts of rows make the section empty, which leaves the array to the host
            row = element + "[0]" * depth
            size = f"(long)({length}) * (long)sizeof {row}[0] == (long)sizeof {row} ? {size} : 0"
    return f"{{(const void *)((long){base} + {skipped}), {size}}}"
