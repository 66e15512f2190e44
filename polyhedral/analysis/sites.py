"""Where a statement stands: the loops and conditions around it, and the variables that are live after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from mdhcc.polyhedral.model.dataflow import assigned, live_before, mentioned
from mdhcc.polyhedral.model.expressions import Expr, Var, negation
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.nodes import T, find, rewrite
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, If, Local, Repeat, Statement, Workspace

Path = tuple[For | Expr, ...]
"""Loops, and conditions that hold, outermost first."""


@dataclass(frozen=True)
class Site:
    parameters: frozenset[Var]
    """The variables that the region never assigns."""
    twins: Twins
    live: frozenset[Var]
    at_break: frozenset[Var] = frozenset()
    path: Path = ()
    is_repeated: bool = False
    """Whether any loop is around it, counted or not."""

    @staticmethod
    def of(scop: Scop) -> Site:
        """The end of the region."""
        parameters = frozenset(mentioned(scop.body) - assigned(scop.body))
        return Site(parameters, scop.twins, frozenset(output.variable for output in scop.outputs))

    @property
    def loops(self) -> list[For]:
        return loops_on(self.path)

    def is_static(self, expr: Expr) -> bool:
        """Whether it depends on nothing but parameters and the counters around."""
        known = self.parameters.union(loop.counter for loop in self.loops)
        return expr.variables <= known and not find(expr, Element)

    def before(self, block: Block) -> Site:
        return replace(self, live=frozenset(live_before(block, self.live, self.at_break)))

    def along(self, block: Block) -> list[tuple[Statement, Site]]:
        """The statements of a block that ends here, each with its own site."""
        sites = [self]
        for statement in reversed(block[1:]):
            sites.append(sites[-1].before((statement,)))
        return list(zip(block, reversed(sites), strict=False))

    def inside(self, loop: For) -> Site:
        """The end of the body of a loop that stands here."""
        live = self.live | (live_before(loop.body) - {loop.counter})
        return replace(self, live=live, at_break=self.live, path=(*self.path, loop), is_repeated=True)

    def blocks(self, statement: Statement) -> dict[str, Site]:
        """The ends of the blocks of a statement that stands here, by their fields' names."""
        match statement:
            case For():
                return {"body": self.inside(statement)}
            case If(condition=condition):
                branches = {"then": condition, "otherwise": negation(condition)}
                return {name: replace(self, path=(*self.path, holds)) for name, holds in branches.items()}
            case Repeat():
                return {"body": replace(self.before((statement,)), at_break=self.live, is_repeated=True)}
            case Local():
                return {"body": self}
            case Workspace():
                return {"body": self, "fallback": self}
        return {}

    def rebuilt(self, statement: Statement, change: Callable[[Block, Site], Block]) -> Statement:
        """A statement that stands here, with each of its blocks changed."""
        blocks = {name: change(getattr(statement, name), end) for name, end in self.blocks(statement).items()}
        return replace(statement, **blocks) if blocks else statement  # type: ignore[arg-type]


def loops_on(path: Path) -> list[For]:
    return [step for step in path if isinstance(step, For)]


def located_loops(block: Block, end: Site) -> Iterator[tuple[For, Site]]:
    """Every loop with its site, parents first."""
    for statement, site in end.along(block):
        if isinstance(statement, For):
            yield statement, site
        for name, inside in site.blocks(statement).items():
            yield from located_loops(getattr(statement, name), inside)


def replaced(tree: T, old: Statement, new: Statement) -> T:
    return rewrite(tree, lambda node: new if node == old else node)


def rewrite_blocks(scop: Scop, rule: Callable[[Block, Site], Block]) -> Scop:
    """Apply `rule` to every block and the site at its end, innermost first."""
    return replace(scop, body=with_blocks_rewritten(scop.body, Site.of(scop), rule))


def rewrite_loops(scop: Scop, rule: Callable[[For, Site], Block]) -> Scop:
    """Replace every loop by what `rule` makes of it, innermost first."""
    return replace(scop, body=with_loops_rewritten(scop.body, Site.of(scop), rule))


def with_blocks_rewritten(block: Block, end: Site, rule: Callable[[Block, Site], Block]) -> Block:
    descend = partial(with_blocks_rewritten, rule=rule)
    return rule(tuple(site.rebuilt(statement, descend) for statement, site in end.along(block)), end)


def with_loops_rewritten(block: Block, end: Site, rule: Callable[[For, Site], Block]) -> Block:
    def each(inner: Block, at: Site) -> Block:
        return tuple(new for s, site in at.along(inner) for new in (rule(s, site) if isinstance(s, For) else (s,)))

    return with_blocks_rewritten(block, end, each)
