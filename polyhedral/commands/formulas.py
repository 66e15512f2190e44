"""Arguments that are formulas over loops: polynomials, and conditions on them."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.input_limits import MAX_FORMULA
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var, all_of, any_of, operands_of
from mdhcc.polyhedral.model.indices import Poly, compare, index

_MOST_TERMS, _LARGEST = 64, 1 << 53
_WORD = re.compile(r"[\w$.]+")
_ARITHMETIC: dict[type, Callable[[Any, Any], Poly]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_RELATIONS = {
    ast.Lt: Op.LESS,
    ast.LtE: Op.LESS_EQUAL,
    ast.Gt: Op.GREATER,
    ast.GtE: Op.GREATER_EQUAL,
    ast.Eq: Op.EQUAL,
    ast.NotEq: Op.NOT_EQUAL,
}


def polynomial_in(command: CommandText, text: str, counters: Mapping[str, Var]) -> Poly:
    """Of `+`, `-`, `*`, decimal numbers and these loops. Raises `SourceError`."""
    reader = _Reader(command, text, counters, "a sum of products of loops and numbers, like 'i + 2*j'")
    return reader.polynomial(reader.tree())


def condition_in(command: CommandText, text: str, counters: Mapping[str, Var]) -> Expr:
    """Comparisons of such polynomials, joined by `&&` and `||`."""
    reader = _Reader(command, text, counters, "a condition on the loops' lengths, like 'i*j <= 4096 || k < 8'")
    return reader.condition(reader.tree())


def condition_text(condition: Expr, is_operand: bool = False) -> str:
    assert isinstance(condition, Binary)
    if condition.op not in (Op.AND, Op.OR):
        return f"{condition.left} {condition.op.value} {condition.right}"
    text = f" {condition.op.value} ".join(condition_text(part, True) for part in operands_of(condition.op, condition))
    return f"({text})" if is_operand else text


class _Reader:
    """Python's parser does the work, once every word is a placeholder."""

    def __init__(self, command: CommandText, text: str, counters: Mapping[str, Var], expected: str) -> None:
        self._command, self._text, self._counters = command, text, counters
        self._malformed = refusal(command, f"expected {expected}")
        self._words: dict[str, Poly] = {}

    def tree(self) -> ast.expr:
        if len(self._text) > MAX_FORMULA:
            raise refusal(self._command, f"a formula may have at most {MAX_FORMULA} characters")
        if not re.fullmatch(r"[-+*()<>=!&|\w$.]*", self._text):
            raise self._malformed
        text = _WORD.sub(lambda word: self._placeholder(word[0]), self._text)
        try:
            return ast.parse(text.replace("&&", " and ").replace("||", " or "), mode="eval").body
        except (SyntaxError, MemoryError):  # the latter for deep brackets
            raise self._malformed from None

    def _placeholder(self, word: str) -> str:
        number = re.fullmatch(r"(0|[1-9][0-9]{0,18})[uUlL]*", word)
        if not number and word not in self._counters:
            raise refusal(self._command, f"there is no loop '{word}'", f"the loops are {', '.join(self._counters)}")
        name = f"w{len(self._words)}"
        self._words[name] = index(int(number[1]) if number else self._counters[word])
        return name

    def polynomial(self, node: ast.expr) -> Poly:
        match node:
            case ast.Name():
                value = self._words[node.id]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                value = self.polynomial(node.operand) * (-1 if isinstance(node.op, ast.USub) else 1)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                value = _ARITHMETIC[type(node.op)](self.polynomial(node.left), self.polynomial(node.right))
            case _:
                raise self._malformed
        if len(value.terms) > _MOST_TERMS or any(abs(factor) > _LARGEST for _, factor in value.terms):
            raise refusal(self._command, "the formula has too many terms, or too large a number")
        return value

    def condition(self, node: ast.expr) -> Expr:
        match node:
            case ast.BoolOp():
                return (all_of if isinstance(node.op, ast.And) else any_of)(*map(self.condition, node.values))
            case ast.Compare(ops=[relation], comparators=[right]) if type(relation) in _RELATIONS:
                return compare(_RELATIONS[type(relation)], self.polynomial(node.left), self.polynomial(right))
        raise self._malformed
