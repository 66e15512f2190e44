"""Indices as affine expressions, where they are such. A stride may be a symbol."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, alternatives, index


@dataclass(frozen=True)
class Affine:
    """The variables that MLIR takes as dimensions and as symbols at some place, each with its value there."""

    dimensions: Mapping[Var, str]
    symbols: Mapping[Var, str]

    def inside(self, counter: Var, name: str) -> Affine:
        return Affine({**self.dimensions, counter: name}, self.symbols)

    def admits(self, *values: Expr) -> bool:
        return all(
            sum(not atom.variables.isdisjoint(self.dimensions) for atom in monomial) <= 1
            and all(map(self._is_term, monomial))
            for value in values
            for monomial, _ in index(value).terms
        )

    def inline(self, value: Poly) -> str:
        """As a subscript is written."""
        return self._text(value, {**self.dimensions, **{key: f"symbol({name})" for key, name in self.symbols.items()}})

    def bound(self, op: Op, value: Poly) -> str:
        """Of an `affine.for`, which takes the `op` of its alternatives."""
        if value.value is not None or value.atom in self.symbols:
            return self._text(value, self.symbols)
        sides = [[each for each in known if each in value.variables] for known in (self.dimensions, self.symbols)]
        names = {each: f"{'ds'[side]}{n}" for side, used in enumerate(sides) for n, each in enumerate(used)}
        formal, actual = (
            "({})[{}]".format(*(", ".join(spelling[each] for each in used) for used in sides))
            for spelling in (names, {**self.dimensions, **self.symbols})
        )
        results = [self._text(each, names) for each in alternatives(op, value)]
        return f"{op} " * (len(results) > 1) + f"affine_map<{formal} -> ({', '.join(results)})>{actual}"

    def parallel_bound(self, op: Op, value: Poly) -> str:
        results = [*map(self.inline, alternatives(op, value))]
        return f"({op}({', '.join(results)}))" if results[1:] else f"({results[0]})"

    def _is_term(self, atom: Expr) -> bool:
        if isinstance(atom, Binary):
            return atom.op is Op.FLOOR_DIVIDE and index(atom.right).value is not None and self.admits(atom.left)
        return atom in self.dimensions or atom in self.symbols

    def _text(self, value: Poly, names: Mapping[Var, str]) -> str:
        def factor(atom: Expr) -> str:
            if isinstance(atom, Var):
                return names[atom]
            assert isinstance(atom, Binary)
            return f"(({self._text(index(atom.left), names)}) floordiv {index(atom.right).value})"

        terms = ([*map(factor, atoms), *[str(number)] * (number != 1 or not atoms)] for atoms, number in value.terms)
        return " + ".join(map(" * ".join, terms)) or "0"
