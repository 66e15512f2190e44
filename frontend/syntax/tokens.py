"""GNU C as the tokens that pycparser's parser takes. Its own lexer knows neither the extensions nor offsets."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

from pycparser.c_lexer import _fixed_tokens

from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.escapes import unescaped
from mdhcc.polyhedral.input_limits import MAX_BRACKETS, MAX_TOKENS
from mdhcc.polyhedral.model.diagnostics import LimitError, Location

STRING = r'"(?:[^"\\\n]|\\.)*+"'
RAW_STRING = r'R"(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)\)(?P=delimiter)"'
CHARACTER = r"'(?:[^'\\\n]|\\.)*+'"
COMMENT = r"/\*(?s:.*?)\*/|//[^\n]*"
HASH_LINE = r"^[ \t]*\#[^\n]*"
WORD = r"(?:[^\W\d]|\$|\\[uU])(?:[\w$]|\\[uU])*+"
TOO_MANY_BRACKETS = f"the braces, parentheses and brackets nest over {MAX_BRACKETS} deep"

_PUNCTUATORS: dict[str, str] = {token.literal: token.tok_type for token in _fixed_tokens}
_TOKEN = re.compile(
    rf"""(?P<line>{HASH_LINE}) | (?P<comment>{COMMENT})
    | (?P<STRING_LITERAL>(?:u8|[uUL])?(?:{RAW_STRING}|{STRING})) | (?P<CHAR_CONST>(?:u8|[uUL])?{CHARACTER})
    | (?P<INT_CONST_DEC>\.?\d(?:[eEpP][+-]|'\w|[\w.])*) | (?P<ID>{WORD})
    | (?P<punctuator>{"|".join(map(re.escape, sorted(_PUNCTUATORS, key=len, reverse=True)))}|\S)""",
    re.VERBOSE | re.MULTILINE,
)
_MARKER = re.compile(rf"^[ \t]*#[ \t]*(?:line[ \t]+)?([0-9]{{1,20}})(?:[ \t]+({STRING}))?.*\n", re.MULTILINE)
_LINE_OR_LITERAL = re.compile(f"{HASH_LINE}|{RAW_STRING}|{STRING}|{CHARACTER}", re.MULTILINE)
_PRAGMA = re.compile(r"[ \t]*#[ \t]*pragma[ \t]+(.*)")
_IGNORED = frozenset(["__extension__", "_Nonnull", "_Nullable", "_Null_unspecified"])
_BRACKETS = {"LPAREN": 1, "LBRACKET": 1, "LBRACE": 1, "RPAREN": -1, "RBRACKET": -1, "RBRACE": -1}


@dataclass(slots=True)
class Token:
    """It also serves as the coordinate of the syntax tree's nodes."""

    type: str
    value: str
    offset: int
    source: Source
    attributes: frozenset[str] = frozenset()
    """The words of the attributes that stand just before it, without their underscores."""

    @property
    def location(self) -> Location:
        return self.source.location(self.offset, self.value.split()[0] if self.type == "PPPRAGMA" else self.value)

    @property
    def nesting(self) -> int:
        return _BRACKETS.get(self.type, 0)


class Source:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self.dialect = text, dialect
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
        self._marker_ends, self._markers = [0], [(1, '"<stdin>"')]
        for marker in hash_lines(_MARKER, text):
            self._marker_ends.append(marker.end())
            self._markers.append((int(marker[1]), marker[2] or self._markers[-1][1]))

    def location(self, offset: int, token: str = "") -> Location:
        marker = bisect_right(self._marker_ends, offset) - 1
        first_line, quoted = self._markers[marker]
        row = bisect_right(self._line_starts, offset)
        line = first_line + row - bisect_right(self._line_starts, self._marker_ends[marker])
        file = os.fsdecode(unescaped(quoted[1:-1]))
        return Location(file, line, offset - self._line_starts[row - 1] + 1, token)

    def is_in_system_header(self, offset: int) -> bool:
        end = self._marker_ends[bisect_right(self._marker_ends, offset) - 1]
        return self.text.endswith((" 3\n", " 3 4\n"), 0, end)

    def tokens(self, spans: Iterable[tuple[int, int]]) -> list[Token]:
        """A pragma is one token. Attributes and assembler names are left out, and noted on the token after them.

        Raises `LimitError`.
        """
        raw = list(islice((token for start, end in spans for token in self._scan(start, end)), MAX_TOKENS + 1))
        if len(raw) > MAX_TOKENS:
            message = f"this function or declaration has over {MAX_TOKENS} tokens"
            raise LimitError(raw[0].location, message, "move the region to a function of its own")
        if bracket := first_too_deep(raw):
            raise LimitError(bracket.location, TOO_MANY_BRACKETS, "move the inner part to a variable or a function")
        kept: list[Token] = []
        noted: set[str] = set()
        position = 0
        while position < len(raw):
            token = raw[position]
            if (opening := _decoration(raw, position)) is None:
                if noted:
                    token.attributes, noted = frozenset(noted), set()
                kept.append(token)
                position += 1
            else:
                end = closing_bracket(raw, opening) + 1
                noted.update(word.value.strip("_") for word in raw[position:end] if word.type in ("ID", "ASM"))
                position = end
        return kept

    def pragma_tokens(self, pragma: Token) -> list[Token]:
        return list(self._scan(pragma.offset, pragma.offset + len(pragma.value)))

    def first_word(self, pragma: Token) -> str:
        return next(self._scan(pragma.offset, pragma.offset + len(pragma.value))).value

    def _scan(self, start: int, end: int) -> Iterator[Token]:
        for match in _TOKEN.finditer(self.text, start, end):
            kind, value = match.lastgroup or "", match[0]
            if kind == "punctuator":
                yield Token(_PUNCTUATORS.get(value, "STRAY"), value, match.start(), self)
            elif kind == "line":
                pragma = _PRAGMA.match(value)
                if pragma and self.dialect.heeds(re.findall(WORD, pragma[1])):
                    yield Token("PPPRAGMA", pragma[1], match.start() + pragma.start(1), self)
            elif kind != "comment" and value not in _IGNORED:
                yield Token(*self.dialect.keywords.get(value, (kind, value)), match.start(), self)


def hash_lines(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches of a pattern for whole `#` lines. Only a raw string can hold a false one."""
    if 'R"' not in text:
        return pattern.finditer(text)
    return filter(None, (pattern.match(text, found.start()) for found in _LINE_OR_LITERAL.finditer(text)))


def first_too_deep(tokens: list[Token]) -> Token | None:
    depths = accumulate(token.nesting for token in tokens)
    return next((token for token, depth in zip(tokens, depths, strict=True) if depth > MAX_BRACKETS), None)


def closing_bracket(tokens: list[Token], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the end of the list."""
    depth = 0
    for position in range(opening, len(tokens)):
        depth += tokens[position].nesting
        if depth == 0:
            return position
    return len(tokens)


def _decoration(tokens: list[Token], position: int) -> int | None:
    """Where the brackets open, if an attribute or a declarator's assembler name begins at `position`."""
    token = tokens[position]
    if token.value in ("__attribute__", "__attribute"):
        return position + 1
    if token.type not in ("LBRACKET", "ASM") or position + 1 == len(tokens):
        return None
    if token.type == "LBRACKET":
        return position if tokens[position + 1].type == "LBRACKET" else None
    before = tokens[position - 1].type if position else "SEMI"
    is_name = before in ("ID", "RBRACKET") or (before == "RPAREN" and not _closes_control(tokens, position - 1))
    return position + 1 if is_name else None


def _closes_control(tokens: list[Token], position: int) -> bool:
    depth = tokens[position].nesting
    while depth and position:
        position -= 1
        depth += tokens[position].nesting
    return tokens[position - 1].type in ("IF", "FOR", "WHILE", "SWITCH")
