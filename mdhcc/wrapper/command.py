"""A `cc` command line, parsed once."""

from __future__ import annotations

import os
from collections.abc import Iterator

from mdhcc.wrapper.flags import Role, classify

_C_SUFFIXES = {".c": "c", ".i": "cpp-output"}


class Argument:
    """A flag with its value, or an input file."""

    def __init__(self, role: Role, words: list[str], name: str, value: str, language: str = "none") -> None:
        self.role, self.words, self.name, self.value = role, words, name, value
        self.language = language
        """For an input, the `-x` that is in force."""

    @property
    def c_language(self) -> str | None:
        """`c` or `cpp-output` if this is an input in C."""
        if self.role is not Role.INPUT:
            return None
        language = _C_SUFFIXES.get(os.path.splitext(self.value)[1]) if self.language == "none" else self.language
        return language if language in _C_SUFFIXES.values() else None

    @property
    def alone(self) -> list[str]:
        """This input, for a command that has no other."""
        return self.words if self.language == "none" else ["-x", self.language, *self.words]

    @property
    def stem(self) -> str:
        return os.path.splitext(os.path.basename(self.value))[0]


class Command:
    def __init__(self, words: list[str]) -> None:
        self.arguments = list(_parse(words))
        self.inputs = self.having(Role.INPUT)
        self.output = self.last("-o")
        self.stage = next((stage for stage in ("-fsyntax-only", "-S", "-c") if self.has(stage)), None)
        """The flag that stops the compiler before it links."""

    @property
    def makes_code(self) -> bool:
        """False for a query, for preprocessing, and for a command that the host is sure to refuse."""
        shares_output = self.stage in ("-c", "-S") and self.output and sum(bool(a.c_language) for a in self.inputs) > 1
        return not (self.having(Role.NO_CODE) or shares_output or self.overwrites_source)

    @property
    def overwrites_source(self) -> bool:
        sources = (source.value for source in self.inputs if source.c_language and os.path.isfile(source.value))
        output = self.output or ""
        return os.path.isfile(output) and any(os.path.samefile(output, source) for source in sources)

    def having(self, *roles: Role) -> list[Argument]:
        return [argument for argument in self.arguments if argument.role in roles]

    def words(self, *roles: Role) -> list[str]:
        return [word for argument in self.having(*roles) for word in argument.words]

    def has(self, *names: str) -> bool:
        return any(argument.name in names for argument in self.arguments)

    def last(self, name: str) -> str | None:
        """The value of the last flag of this name."""
        return next((argument.value for argument in reversed(self.arguments) if argument.name == name), None)

    def choice(self, *prefixes: str) -> str:
        """The last flag that starts with one of these, which overrides the others."""
        return next((a.name for a in reversed(self.arguments) if a.name.startswith(prefixes)), "")


def _parse(words: list[str]) -> Iterator[Argument]:
    language = "none"
    rest = iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            yield Argument(Role.INPUT, [word], "", word, language)
            continue
        argument = _flag(word, rest)
        if argument.role is Role.LANGUAGE:
            language = argument.value
        yield argument


def _flag(word: str, rest: Iterator[str]) -> Argument:
    role, name, value = classify(word)
    if value is not None:
        return Argument(role, [word], name, value)
    value = next(rest, None)
    if value is None:
        return Argument(Role.NO_CODE, [word], name, "")
    if name in ("-Xclang", "-Xpreprocessor"):
        inner_role, _, inner_value = classify(value)
        if inner_role in (Role.PREPROCESS, Role.BYPRODUCT):
            takes_file = inner_value is None or value in ("-MD", "-MMD")
            more = [following for _, following in zip(range(2 * takes_file), rest, strict=False)]
            return Argument(inner_role, [word, value, *more], name, value)
    return Argument(role, [word, value], name, value)
