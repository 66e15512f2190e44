"""Macros for the operations that C has no operator for. Unlike functions, they suit any target and cost no inlining."""

from __future__ import annotations

import re
from collections.abc import Sequence

import cgen

from mdhcc.backends.c.spelling import call

_PARAMETERS = "ABC"
_PARAMETER = re.compile(rf"\b[{_PARAMETERS}]\b")
_NEW_BUILTIN = re.compile(r"__builtin_elementwise_\w+")


class Macros:
    """A name always stands for the same text, so several regions of a unit may each define it."""

    def __init__(self) -> None:
        self._definitions: dict[str, cgen.Generable] = {}

    @property
    def definitions(self) -> list[cgen.Generable]:
        return list(self._definitions.values())

    def apply(self, name: str, operands: Sequence[str], *forms: str) -> str:
        """A use of the macro, whose `forms` call its operands A, B and C. Each operand is evaluated once.

        The last form is gcc's. One before it serves if the compiler has its element-wise built-in or, where it names
        none, is clang. A form may start with statements.
        """
        name = f"mdh_{name}"
        if name not in self._definitions:
            self._definitions[name] = _choice(name, _PARAMETERS[: len(operands)], forms)
        return call(name, *(f"({operand})" if "{" in operand else operand for operand in operands))


def _choice(name: str, parameters: str, forms: Sequence[str]) -> cgen.Generable:
    definitions = [cgen.Define(call(name, *parameters), _expansion(name, form)) for form in forms]
    if len(forms) == 1:
        return definitions[0]
    lines: list[cgen.Generable] = []
    for form, definition in zip(forms[:-1], definitions, strict=False):
        builtin = _NEW_BUILTIN.search(form)
        condition = f"__has_builtin({builtin[0]})" if builtin else "defined __clang__"
        lines += [cgen.Line(f"#{'elif' if lines else 'if'} {condition}"), definition]
    return cgen.Collection([*lines, cgen.Line("#else"), definitions[-1], cgen.Line("#endif")])


def _expansion(name: str, form: str) -> str:
    uses = _PARAMETER.findall(form)
    if ";" not in form and len(uses) == len(set(uses)):
        return "(" + _PARAMETER.sub(r"(\g<0>)", form) + ")"
    # The macro's name keeps its temporaries apart from those of the macros that use it.
    bindings = "".join(f"__auto_type {name}_{parameter} = ({parameter}); " for parameter in sorted(set(uses)))
    return "({ " + bindings + _PARAMETER.sub(rf"{name}_\g<0>", form) + "; })"
