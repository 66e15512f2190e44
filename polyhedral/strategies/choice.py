"""A few of many priced candidates, and cheap tests on the sizes that pick a good one at run time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Binary, Expr, Op, all_of, any_of, negation, operands_of
from mdhcc.polyhedral.model.indices import Poly, compare
from mdhcc.polyhedral.strategies.sizes import Samples

_PRICE_OF_CODE, _WORTH_A_TEST = 0.00003, 0.0003
"""What an operation in a version, and a test, must take off the mean regret."""
_MOST_TESTS_IN_A_ROW = 10
_NEARLY_BEST = 0.15
"""A regret."""


def shortlist(costs: Samples, weights: Samples, sizes: Samples, budget: float) -> list[int]:
    """The rows that together are best over all columns, and whose sizes fit the budget. The first is always there."""
    regrets = _regrets(costs, weights).astype(np.float32)
    chosen = [0]
    while True:
        least = regrets[chosen].min(axis=0)
        gains = least.sum() - np.minimum(least, regrets).sum(axis=1) - _PRICE_OF_CODE * sizes
        fits = sizes <= budget - sizes[chosen].sum() if len(chosen) > 1 else True
        if (gains * fits).max() <= 0:
            return chosen
        chosen.append(int((gains * fits / np.maximum(sizes, 1) ** (len(chosen) > 1)).argmax()))
        for position in range(1, len(chosen)):  # an early choice was a compromise, which a later one may outdate
            others = chosen[:position] + chosen[position + 1 :]
            losses = np.minimum(regrets[others].min(axis=0), regrets).sum(axis=1) + _PRICE_OF_CODE * sizes
            room = max(budget - sizes[others].sum(), sizes[chosen[position]])
            chosen[position] = int(np.where(sizes <= room, losses, np.inf).argmin())
        chosen = list(dict.fromkeys(chosen))


def _regrets(costs: Samples, weights: Samples) -> Samples:
    """What is lost against the best row. A rare, large loss counts for more than many small ones."""
    logs = np.log(costs / costs.min(axis=0))
    regrets: Samples = (logs + logs**2) * weights
    return regrets


@dataclass(frozen=True)
class _Test:
    condition: Expr
    holds: _Test | int
    fails: _Test | int


def conditions(costs: Samples, weights: Samples, features: Mapping[Poly, Samples]) -> dict[int, Expr]:
    """For each row that ever runs, in order: when it does, given that none before it has."""
    tests = [(feature, bound) for feature, values in features.items() for bound in _bounds(values)]
    holding = np.array([features[feature] <= bound for feature, bound in tests], float).reshape(-1, len(weights))
    regrets = _regrets(costs, weights)
    votes = np.exp(-regrets / weights / _NEARLY_BEST)
    tree, _ = _grow(tests, _Sample(regrets, votes / votes.sum(axis=0) * weights, holding), _MOST_TESTS_IN_A_ROW)
    found = {}
    while isinstance(tree, _Test):
        options = {row: _condition(tree, row) for row in _rows(tree)}
        row = min(options, key=lambda row: len(str(options[row])))
        found[row], tree = options[row], _without(tree, row)
    return found | {tree: TRUE}


def _bounds(values: Samples) -> Iterator[int]:
    bound = 1
    while bound < values.max():
        yield from {bound, bound * 3 // 2}
        bound *= 2


class _Sample(NamedTuple):
    """Each has a column for each size."""

    regrets: Samples
    votes: Samples
    """A size's weight, shared among the rows that are nearly best for it."""
    holding: Samples
    """One where a test holds, and else zero."""


def _grow(tests: Sequence[tuple[Poly, int]], sample: _Sample, depth: int) -> tuple[_Test | int, float]:
    """With its regret, and the price of its tests.

    The test that gains most at once peels off a corner, and such trees do badly between the sampled sizes. So the test
    that sorts the votes best comes first, and is dropped again if its subtree does not pay.
    """
    totals = sample.regrets.sum(axis=1)
    leaf = int(totals.argmin()), float(totals.min())
    if not depth or not tests or totals.min() < _WORTH_A_TEST:
        return leaf
    ayes = np.einsum("rs,ts->rt", sample.votes, sample.holding)
    best = int((_purity(ayes) + _purity(sample.votes.sum(axis=1, keepdims=True) - ayes)).argmax())
    sides = sample.holding[best] == 1, sample.holding[best] == 0
    if not all(side.any() for side in sides):
        return leaf
    (holds, first), (fails, second) = (
        _grow(tests, _Sample(*(each[:, side] for each in sample)), depth - 1) for side in sides
    )
    regret = first + second + _WORTH_A_TEST
    return (_Test(compare(Op.LESS_EQUAL, *tests[best]), holds, fails), regret) if regret < leaf[1] else leaf


def _purity(votes: Samples) -> Samples:
    """Gini's, times the weight."""
    purity: Samples = (votes**2).sum(axis=0) / np.maximum(votes.sum(axis=0), 1e-9)
    return purity


def _rows(tree: _Test | int) -> list[int]:
    return [tree] if isinstance(tree, int) else sorted({*_rows(tree.holds), *_rows(tree.fails)})


def _without(tree: _Test | int, row: int) -> _Test | int:
    """The tree for the sizes at which that row does not run."""
    if isinstance(tree, int):
        return tree
    holds, fails = _without(tree.holds, row), _without(tree.fails, row)
    if row in (holds, fails) or holds == fails:
        return fails if holds == row else holds
    return _Test(tree.condition, holds, fails)


def _condition(tree: _Test | int, row: int) -> Expr:
    if isinstance(tree, int):
        return TRUE if tree == row else FALSE
    holds, fails = _condition(tree.holds, row), _condition(tree.fails, row)
    if holds == TRUE:
        return _joined(Op.OR, tree.condition, fails)
    if fails == TRUE:
        return _joined(Op.OR, negation(tree.condition), holds)
    return any_of(_joined(Op.AND, tree.condition, holds), _joined(Op.AND, negation(tree.condition), fails))


def _joined(op: Op, test: Expr, later: Expr) -> Expr:
    """A later test of the same size in the same direction makes the first one idle."""
    assert isinstance(test, Binary)
    if any(isinstance(p, Binary) and (p.op, p.left) == (test.op, test.left) for p in operands_of(op, later)):
        return later
    return (all_of if op is Op.AND else any_of)(test, later)
