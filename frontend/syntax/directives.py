"""The grammar of a `#pragma mdh` line."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from mdhcc.frontend.sparse.grammar import TensorText, tensor_text
from mdhcc.frontend.syntax.phrases import Phrase, phrase_of, tokens_of
from mdhcc.frontend.syntax.tokens import WORD, Token, closing_bracket
from mdhcc.polyhedral.device import Language
from mdhcc.polyhedral.input_limits import MAX_COMMANDS
from mdhcc.polyhedral.model.diagnostics import Location, SourceError
from mdhcc.polyhedral.model.directives import Clauses, CommandText

OPERATORS = ("+", "*", "min", "max", "&", "|", "^", "&&", "||")
TARGETS = ("openmp", *Language)
_SLOT_HINT = "a slot is empty, '++', or 'OPERATOR:LVALUE' such as '+:sum'"


@dataclass(frozen=True)
class ReductionText:
    operator: Token
    target: Phrase
    scan: bool


@dataclass(frozen=True)
class SlotText:
    reductions: tuple[ReductionText, ...]
    location: Location


@dataclass(frozen=True)
class SectionText:
    base: Phrase
    ranges: tuple[tuple[Phrase | None, Phrase | None], ...]
    """The start and the length of each `[start:length]`."""


@dataclass(frozen=True)
class Directive:
    slots: tuple[SlotText, ...] = ()
    clauses: Clauses = Clauses()  # noqa: RUF009 (immutable)
    names: tuple[Token, ...] = ()
    """The variables that the clauses mention."""
    sparse: tuple[TensorText, ...] = ()
    data: tuple[SectionText, ...] = ()


def is_directive(pragma: Token) -> bool:
    return pragma.source.first_word(pragma) in ("mdh", "scop", "endscop")


def says_exact(pragma: Token) -> bool:
    return is_directive(pragma) and parse_directive(pragma).clauses.exact


def says_sparse(pragma: Token) -> bool:
    return is_directive(pragma) and bool(parse_directive(pragma).sparse)


def parse_directive(pragma: Token) -> Directive:
    """Parse a `#pragma mdh` line. A `scop` or an `endscop` says nothing more."""
    rest = Phrase(tokens_of(pragma), pragma)
    if rest.tokens[0].value != "mdh":
        return Directive()
    slots, rest = rest.after(1).group()
    directive = Directive(tuple(map(_slot, slots.split(","))) if slots else ())
    seen: set[str] = set()
    while rest.tokens:
        keyword = rest
        arguments, rest = rest.after(1).group()
        if keyword.anchor.value in seen:
            raise keyword.error(f"the clause '{keyword.anchor.value}' is given twice", "join the two into one")
        seen.add(keyword.anchor.value)
        directive = _with_clause(directive, keyword, arguments)
        if directive.data and (slots or len(seen) > 1):
            hint = "give 'data' a '#pragma mdh' line of its own, above the other"
            raise keyword.error("'data' cannot share a directive with slots or other clauses", hint)
    return directive


def parse_schedule(text: str) -> tuple[CommandText, ...]:
    """What a `schedule(...)` clause would hold, from outside any source."""
    return _schedule(Directive(), phrase_of(text)).clauses.schedule


def _slot(slot: Phrase) -> SlotText:
    reductions = () if slot.text in ("", "++") else tuple(map(_reduction, slot.split(";")))
    return SlotText(reductions, slot.anchor.location)


def _reduction(reduction: Phrase) -> ReductionText:
    operator, *rest = reduction.split(":")
    target = reduction.after(len(operator.tokens) + 1)
    if not rest or not operator.tokens or not target.tokens:
        raise reduction.error(f"malformed slot '{reduction.text}'", _SLOT_HINT)
    scan = operator.anchor.value == "scan" and len(operator.tokens) > 1
    if scan:
        _, operator = operator.call("scan(+)")
    if operator.text not in OPERATORS and not re.fullmatch(WORD, operator.text):
        hint = "a loop that subtracts reduces with '+'" if operator.text == "-" else operator_hint()
        raise operator.error(f"unknown operator '{operator.text}'", hint)
    return ReductionText(operator.anchor, target, scan)


def operator_hint() -> str:
    return f"use one of {' '.join(OPERATORS)}, or a function 'T f(T, T)' of this file"


def _with_clause(directive: Directive, keyword: Phrase, arguments: Phrase | None) -> Directive:
    name = keyword.anchor.value
    if name in _SWITCHES:
        if arguments is not None:
            raise keyword.error(f"the clause '{name}' takes no arguments", "slots go first, just after 'mdh'")
        return replace(directive, clauses=_SWITCHES[name](directive.clauses))
    if name not in _CLAUSES:
        known = [*_SWITCHES, *_CLAUSES]
        close = get_close_matches(name, known, n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"the clauses are {', '.join(known)}"
        raise keyword.error(f"unknown clause '{name}'", hint)
    read, example = _CLAUSES[name]
    if arguments is None or not arguments.tokens:
        raise keyword.error(f"the clause '{name}' needs arguments", f"write it like '{example}'")
    return read(directive, arguments)


def _temp(directive: Directive, arguments: Phrase) -> Directive:
    arrays = arguments.split(",")
    clauses = replace(directive.clauses, temp=tuple(array.name("an array's name") for array in arrays))
    return replace(directive, clauses=clauses, names=directive.names + tuple(array.anchor for array in arrays))


def _target(directive: Directive, arguments: Phrase) -> Directive:
    if arguments.text not in TARGETS:
        raise arguments.error(f"unknown target '{arguments.text}'", f"the targets are {', '.join(TARGETS)}")
    return replace(directive, clauses=replace(directive.clauses, target=arguments.text))


def _sizes(directive: Directive, arguments: Phrase) -> Directive:
    sizes: dict[str, int] = {}
    for entry in arguments.split(","):
        name, *values = entry.split("=")
        number = re.fullmatch(r"[(\s]*(0|[1-9][0-9]{0,18})[uUlL]*[)\s]*", values[0].text) if len(values) == 1 else None
        if number is None:
            raise entry.error(f"expected a name and a number, like 'N=500', not '{entry.text}'")
        spelling = name.compact().replace("->", ".")
        if spelling in sizes:
            raise name.error(f"the size of '{name.text}' is given twice")
        if re.fullmatch(rf"{WORD}(\.{WORD})*", spelling):
            sizes[spelling] = int(number[1])
        elif not re.fullmatch(r"[-+*/<>()0-9uUlL]+", spelling):  # a macro's size is fixed already
            raise name.error(f"expected a variable or a member, like 'n' or 'a->rows', not '{name.text}'")
    return replace(directive, clauses=replace(directive.clauses, sizes=tuple(sizes.items())))


def _schedule(directive: Directive, arguments: Phrase) -> Directive:
    commands = tuple(_command(command) for command in arguments.split(";") if command.tokens)
    if len(commands) > MAX_COMMANDS:
        raise SourceError(commands[MAX_COMMANDS].location, f"the schedule has over {MAX_COMMANDS} commands")
    spreads = [command for command in commands if command.name == "spread"]
    if len(spreads) > 1:
        raise SourceError(spreads[1].location, "a schedule has one 'spread' at most", "name all its loops in one")
    rest = tuple(command for command in commands if command.name != "spread")
    return replace(directive, clauses=replace(directive.clauses, schedule=rest, spread=next(iter(spreads), None)))


def _command(command: Phrase) -> CommandText:
    name, inside = command.call("tile(i:32, j:32)")
    arguments = inside.split(",") if inside.tokens else []
    parts = tuple(tuple(part.compact() for part in argument.split(":")) for argument in arguments)
    return CommandText(name, parts, command.anchor.location)


def _sparse(directive: Directive, arguments: Phrase) -> Directive:
    return replace(directive, sparse=tuple(map(tensor_text, arguments.split(","))))


def _data(directive: Directive, arguments: Phrase) -> Directive:
    return replace(directive, data=tuple(map(_section, arguments.split(","))))


def _section(entry: Phrase) -> SectionText:
    tokens, ranges, position = entry.tokens, [], 0
    base = list[Token]()
    while position < len(tokens):
        group = tokens[position : closing_bracket(tokens, position) + 1]
        position += len(group)
        if group[0].value == "[" and group[-1].value == "]" and (bounds := _range(group[1:-1])):
            ranges.append(bounds)
        else:
            base += group
    if not base or base != tokens[: len(base)]:
        raise entry.error(f"expected an array section, like 'A[0:n]', not '{entry.text}'")
    return SectionText(Phrase(base, entry.anchor), tuple(ranges))


def _range(tokens: list[Token]) -> tuple[Phrase | None, Phrase | None] | None:
    """Cut at the colon that belongs to no `?`. None if there is none, as in a plain subscript."""
    depth = 0
    for position, token in enumerate(tokens):
        depth += token.nesting + (token.value == "?") - (token.value == ":")
        if depth < 0:
            start, length = tokens[:position], tokens[position + 1 :]
            return Phrase(start, start[0]) if start else None, Phrase(length, length[0]) if length else None
    return None


_SWITCHES: dict[str, Callable[[Clauses], Clauses]] = {
    "exact": lambda clauses: replace(clauses, exact=True),
    "tf32": lambda clauses: replace(clauses, tf32=True),
}
_CLAUSES: dict[str, tuple[Callable[[Directive, Phrase], Directive], str]] = {
    "temp": (_temp, "temp(a, b)"),
    "target": (_target, "target(openmp)"),
    "sizes": (_sizes, "sizes(M=10, N=500)"),
    "schedule": (_schedule, "schedule(tile(i:64, j:32); parallel(i))"),
    "sparse": (_sparse, "sparse(A: csr(pos, crd, val))"),
    "data": (_data, "data(A[0:n])"),
}
