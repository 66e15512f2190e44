"""The text of one function, line by line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mdhcc.polyhedral.model.scalars import Kind, Scalar


class UnsupportedError(Exception):
    """Names what has no form in the dialects that are used."""


def type_name(scalar: Scalar) -> str:
    match scalar.kind, scalar.size:
        case Kind.INDEX, _:
            return "index"
        case Kind.TRUTH, _:
            return "i1"
        case Kind.SIGNED | Kind.UNSIGNED, size:
            return f"i{8 * size}"
        case Kind.FLOAT, 4 | 8 as size:
            return f"f{8 * size}"
    raise UnsupportedError({Kind.POINTER: "a pointer's value", Kind.COMPLEX: "complex"}.get(scalar.kind, "long double"))


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        """Of the functions that it calls."""
        self._uses, self._depth = Counter[str](), 1
        self._scopes: list[dict[str, str]] = [{}]

    def name(self, hint: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint, flags=re.ASCII).strip("_")
        stem = stem if stem[:1].isalpha() else f"v{stem}"
        self._uses[stem] += 1
        return f"%{stem}" if self._uses[stem] == 1 else f"%{stem}.{self._uses[stem] - 1}"

    def say(self, text: str, results: Sequence[str] = ()) -> None:
        self.lines.append("  " * self._depth + f"{', '.join(results)} = " * bool(results) + text)

    def effect(self, text: str, hint: str = "v") -> str:
        """The result of an operation that has to stand just here."""
        self.say(text, [name := self.name(hint)])
        return name

    def pure(self, text: str, hint: str = "v") -> str:
        """The result of one that need not be repeated."""
        for scope in self._scopes:
            if text in scope:
                return scope[text]
        self._scopes[-1][text] = self.effect(text, hint)
        return self._scopes[-1][text]

    @contextmanager
    def region(self, head: str, results: Sequence[str] = (), tail: str = "") -> Iterator[None]:
        if head.startswith(("else", "do")):
            self.lines[-1] += f" {head} {{"
        else:
            self.say(f"{head} {{", results)
        self._depth += 1
        self._scopes.append({})
        yield
        self._scopes.pop()
        self._depth -= 1
        self.say(f"}}{tail}")
