"""Index arithmetic in a canonical form, so that spelling decides nothing: `(i + 1) * n` is `i*n + n`."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from mdhcc.polyhedral.model.expressions import (
    FALSE,
    TRUE,
    Binary,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Var,
    all_of,
    any_of,
    binary,
    operand_text,
    select,
)
from mdhcc.polyhedral.model.nodes import Interned, Node, NodeClass, T, cached_property, find, map_nodes
from mdhcc.polyhedral.model.scalars import INDEX, Scalar

Monomial = tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Poly(Interned, Expr):
    """A polynomial with integer coefficients. Wherever an index is used as a value, it is a `Poly`.

    Its atoms are the other expressions of type `INDEX`: variables, floor quotients, minima and maxima, selections,
    and data that is cast to an index. Build one with `index` and Python's operators.
    """

    terms: tuple[tuple[Monomial, int], ...]

    def __new__(cls, type: Scalar, terms: tuple[tuple[Monomial, int], ...]) -> Poly:
        return cls._with_key(terms)

    def __add__(self, other: IndexLike) -> Poly:
        return _sum(self, other, 1)

    __radd__ = __add__

    def __mul__(self, other: IndexLike) -> Poly:
        return _product(self, other)

    __rmul__ = __mul__

    def __neg__(self) -> Poly:
        return _product(self, -1)

    def __sub__(self, other: IndexLike) -> Poly:
        return _sum(self, other, -1)

    def __rsub__(self, other: IndexLike) -> Poly:
        return -self + other

    def __floordiv__(self, other: IndexLike) -> Poly:
        """The divisor is positive."""
        divisor = index(other).value
        if not divisor:
            return _atom(binary(Op.FLOOR_DIVIDE, self, index(other)))
        # What is left of the constant lies below the divisor, so that `(n - 1) // 4 + 1` is `(n + 3) // 4`.
        whole = polynomial((m, c // divisor) for m, c in self.terms if c % divisor == 0 or not m)
        rest = self - whole * divisor
        if rest.value is not None:
            return whole
        match (rest - rest.constant).atom:
            case Binary(op=Op.FLOOR_DIVIDE, left=Poly() as inner, right=Poly(value=int(first))) if first > 0:
                return whole + (inner + rest.constant * first) // (first * divisor)  # `n // 2 // 2` is `n // 4`
        return whole + _atom(binary(Op.FLOOR_DIVIDE, rest, index(divisor)))

    def __mod__(self, other: IndexLike) -> Poly:
        return self - self // other * other

    @cached_property
    def constant(self) -> int:
        """The term that has no atom."""
        return dict(self.terms).get((), 0)

    @cached_property
    def value(self) -> int | None:
        """The number that this is, if it is one."""
        return None if any(monomial for monomial, _ in self.terms) else self.constant

    @property
    def atom(self) -> Expr | None:
        """The atom that this is, if it is one."""
        match self.terms:
            case (((atom,), 1),):
                return atom
        return None

    def slope(self, variable: Var) -> Poly | None:
        """How much this grows when `variable` grows by one, or None where that is not the same everywhere."""
        found = []
        for monomial, coefficient in self.terms:
            others = tuple(atom for atom in monomial if variable not in atom.variables)
            if len(others) < len(monomial):
                if variable not in monomial or len(others) + 1 < len(monomial):
                    return None
                found.append((others, coefficient))
        return polynomial(found)

    def map_children(self, change: Callable[[Any], Any]) -> Poly:
        changed = {atom: change(atom) for atom in self.children}
        if all(new is old for old, new in changed.items()):
            return self
        factors = {atom: (((atom,), 1),) if new is atom else index(new).terms for atom, new in changed.items()}
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            product: list[tuple[Monomial, int]] = [((), coefficient)]
            for atom in monomial:
                product = [(m + n, a * b) for m, a in product for n, b in factors[atom]]
            terms += product
        return polynomial(terms)

    def may_hold(self, node_class: NodeClass) -> bool:
        return _holds(self, node_class)

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        parts = []
        for monomial, coefficient in sorted(self.terms, key=lambda term: term[1] < 0):
            factors = [str(abs(coefficient))] * (abs(coefficient) != 1 or not monomial)
            parts.append(("- " if coefficient < 0 else "+ ") + "*".join([*factors, *map(operand_text, monomial)]))
        text = " ".join(parts)
        return "-" + text[2:] if text.startswith("-") else text[2:] or "0"


IndexLike = int | Expr
_MOST_ALTERNATIVES = 64


_remembered = lru_cache(maxsize=1 << 16)


@_remembered
def _sum(left: Poly, right: IndexLike, sign: int) -> Poly:
    return polynomial([*left.terms, *((monomial, sign * coefficient) for monomial, coefficient in index(right).terms)])


@_remembered
def _product(left: Poly, right: IndexLike) -> Poly:
    return polynomial((m + n, a * b) for m, a in left.terms for n, b in index(right).terms)


@_remembered
def _holds(value: Poly, node_class: NodeClass) -> bool:
    return bool(find(value.children, node_class))


@_remembered
def _term_rank(monomial: Monomial) -> tuple[int, list[str]]:
    return -len(monomial), [*map(_rank, monomial)]


@_remembered
def _rank(atom: Expr) -> str:
    """Orders atoms alike in every run, which their hashes would not."""
    return atom.name if isinstance(atom, Var) else f"~{atom}{sorted(v.name for v in atom.variables)}"


def polynomial(terms: Iterable[tuple[Monomial, int]]) -> Poly:
    total: defaultdict[Monomial, int] = defaultdict(int)
    for monomial, coefficient in terms:
        total[monomial if len(monomial) < 2 else tuple(sorted(monomial, key=_rank))] += coefficient
    kept = (term for term in total.items() if term[1])
    return Poly(INDEX, tuple(sorted(kept, key=lambda term: _term_rank(term[0]))))


def _atom(expr: Expr) -> Poly:
    return Poly(INDEX, (((expr,), 1),))


def index(value: IndexLike) -> Poly:
    """A number, an atom or integer data as a `Poly`. What has become constant inside an atom is folded."""
    return value if isinstance(value, Poly) else _as_index(value)


@_remembered
def _as_index(value: IndexLike) -> Poly:
    match value:
        case int():
            return Poly(INDEX, (((), value),) if value else ())
        case Const(value=int(number)):
            return index(number)
        case Expr(type=value_type) if value_type != INDEX:
            return _atom(Cast(INDEX, value))
        case Cast(operand=Const() as constant):
            return index(constant)
        case Binary(op=Op.FLOOR_DIVIDE, left=left, right=right):
            return index(left) // right
        case Binary(op=Op.MIN | Op.MAX as op, left=left, right=right):
            return _extreme(op, (left, right))
        case Select(condition=condition, then=then, otherwise=otherwise):
            chosen = select(condition, index(then), index(otherwise))
            return chosen if isinstance(chosen, Poly) else _atom(chosen)
    return _atom(value)


def minimum(*values: IndexLike) -> Poly:
    return _extreme(Op.MIN, values)


def maximum(*values: IndexLike) -> Poly:
    return _extreme(Op.MAX, values)


def alternatives(op: Op, value: Poly) -> list[Poly]:
    """The operands of which `value` is the minimum or the maximum: `min(a, b) + 1` gives `a + 1` and `b + 1`.

    Each further minimum in a sum doubles their number. Where they would be too many, it stays whole.
    """
    found = list(islice(_alternatives(op, value), _MOST_ALTERNATIVES + 1))
    return found if len(found) <= _MOST_ALTERNATIVES else [value]


def _alternatives(op: Op, value: Poly) -> Iterator[Poly]:
    for monomial, coefficient in value.terms:
        match monomial:
            case (Binary(op=Op.MIN | Op.MAX as found) as atom,) if (found is op) == (coefficient > 0):
                rest = value - _atom(atom) * coefficient
                for side in atom.left, atom.right:
                    yield from _alternatives(op, rest + index(side) * coefficient)
                return
    yield value


@_remembered
def _extreme(op: Op, values: tuple[IndexLike, ...]) -> Poly:
    pick = min if op is Op.MIN else max
    offsets: dict[Poly, int] = {}
    for value in (a for whole in values for a in alternatives(op, index(whole))):
        varying = value - value.constant
        offsets[varying] = pick(offsets.get(varying, value.constant), value.constant)
    result, *others = (varying + offsets[varying] for varying in sorted(offsets, key=_rank))
    for other in others:
        result = _atom(binary(op, result, other))
    return result


_HOLDS = {
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
}


def compare(op: Op, left: IndexLike, right: IndexLike) -> Expr:
    difference = (index(left) - right).value
    if difference is None:
        return binary(op, index(left), index(right))
    return TRUE if _HOLDS[op](difference, 0) else FALSE


def convert(value: Expr, target: Scalar) -> Expr:
    """`Cast`, unless it changes nothing or can be done now."""
    if target == INDEX:
        return index(value)
    if value.type == target:
        return value
    number = value.value if isinstance(value, Const | Poly) else None
    if isinstance(number, int) and target.is_integer:
        return Const(target, target.wrap(number))
    return Cast(target, value)


def folded(node: Any) -> Any:
    """A rule for `rewrite` that decides the conditions and conversions whose indices have become known."""
    match node:
        case Binary(op=op, left=Poly() as left, right=right) if op in _HOLDS:
            decided = compare(op, left, right)
            return decided if isinstance(decided, Const) else node
        case Binary(op=Op.AND | Op.OR, left=left, right=right) if isinstance(left, Const) or isinstance(right, Const):
            return (all_of if node.op is Op.AND else any_of)(left, right)
        case Select(condition=Const()):
            return select(node.condition, node.then, node.otherwise)
        case Cast(operand=Poly(value=int())):
            return convert(node.operand, node.type)
    return node


def substitute(tree: T, values: Mapping[Any, Expr]) -> T:
    """Replace variables, or any other expressions, wherever they are read or assigned."""
    only_variables = all(isinstance(key, Var) for key in values)
    done: dict[int, Any] = {}

    def visit(node: Node) -> Any:
        if only_variables and isinstance(node, Expr) and node.variables.isdisjoint(values):
            return node
        if only_variables and isinstance(node, Poly):
            return _substituted(node, frozenset((v, values[v]) for v in node.variables if v in values))
        if id(node) not in done:
            changed = node.map_children(visit)
            done[id(node)] = values[changed] if isinstance(changed, Expr) and changed in values else folded(changed)
        return done[id(node)]

    return map_nodes(tree, visit) if values else tree


@_remembered
def _substituted(value: Poly, values: frozenset[tuple[Var, Expr]]) -> Poly:
    return value.map_children(partial(substitute, values=dict(values)))
