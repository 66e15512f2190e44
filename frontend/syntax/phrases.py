"""Stretches of a directive's tokens, and the ways to cut them up."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.tokens import TOO_MANY_BRACKETS, WORD, Source, Token, closing_bracket, first_too_deep
from mdhcc.polyhedral.input_limits import MAX_DIRECTIVE
from mdhcc.polyhedral.model.diagnostics import SourceError


@dataclass(frozen=True)
class Phrase:
    """Some of a directive's tokens."""

    tokens: list[Token]
    anchor: Token
    """Where to point: the first token, or the one before an empty phrase."""

    @property
    def text(self) -> str:
        if not self.tokens:
            return ""
        first, last = self.tokens[0], self.tokens[-1]
        return first.source.text[first.offset : last.offset + len(last.value)]

    def compact(self) -> str:
        """Without spaces, which an array's name may hold. But `6 4` must not pass for 64, nor `i 2` for `i2`."""
        for first, second in pairwise(self.tokens):
            if re.fullmatch(r"[\w$]\d", first.value[-1] + second.value[0]):
                raise SourceError(second.location, f"expected punctuation between '{first.value}' and '{second.value}'")
        return "".join(self.text.split())

    def error(self, message: str, hint: str = "") -> SourceError:
        return SourceError(self.anchor.location, message, hint)

    def split(self, separator: str) -> list[Phrase]:
        """Cut at the separators that no bracket encloses."""
        parts, anchors, depth = [list[Token]()], [self.anchor], 0
        for token in self.tokens:
            depth += token.nesting
            if token.value == separator and depth == 0:
                parts.append([])
                anchors.append(token)
            else:
                parts[-1].append(token)
        return [Phrase(part, part[0] if part else anchor) for part, anchor in zip(parts, anchors, strict=True)]

    def after(self, count: int) -> Phrase:
        rest = self.tokens[count:]
        return Phrase(rest, rest[0] if rest else self.tokens[-1] if self.tokens else self.anchor)

    def group(self) -> tuple[Phrase | None, Phrase]:
        """The contents of the parentheses that the phrase begins with, if it does, and what follows."""
        if not self.tokens or self.tokens[0].value != "(":
            return None, self
        end = closing_bracket(self.tokens, 0)
        if end == len(self.tokens) or self.tokens[end].value != ")":
            raise self.error("this '(' is never closed", "add ')'; end a line with '\\' to continue the directive")
        return Phrase(self.tokens[1:end], self.tokens[min(1, end - 1)]), self.after(end + 1)

    def call(self, example: str) -> tuple[str, Phrase]:
        """Read `name(...)`."""
        inside, rest = self.after(1).group()
        if inside is None or rest.tokens or not self.anchor.value.isidentifier():
            raise self.error(f"expected something like '{example}', not '{self.text}'")
        return self.anchor.value, inside

    def name(self, what: str) -> str:
        if not re.fullmatch(WORD, self.text):
            raise self.error(f"expected {what}" + (f", not '{self.text}'" if self.tokens else ""))
        return self.text


def tokens_of(directive: Token) -> list[Token]:
    """Raises `SourceError` past a limit."""
    if len(directive.value) > MAX_DIRECTIVE:
        message = f"the directive has over {MAX_DIRECTIVE} characters, with its macros expanded"
        raise SourceError(directive.location, message, "mark smaller parts of the region")
    tokens = directive.source.pragma_tokens(directive)
    if bracket := first_too_deep(tokens):
        raise SourceError(bracket.location, TOO_MANY_BRACKETS)
    return tokens


def phrase_of(text: str) -> Phrase:
    """From outside any source."""
    source = Source(text, Dialect({}, is_c23=False, openmp=False, openmp_simd=False, openacc=False))
    whole = Token("PPPRAGMA", text, 0, source)
    tokens = tokens_of(whole)
    return Phrase(tokens, tokens[0] if tokens else whole)
