"""The schedules of one nest, at known sizes."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.commands.legality import violation
from mdhcc.polyhedral.commands.script import BARE
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import inner_statements, operands
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, SharedLoop
from mdhcc.polyhedral.nests import Nest, is_users, loop_name
from mdhcc.polyhedral.schedule import Schedule
from mdhcc.polyhedral.search.features import Estimate, estimate, register_tile, with_threads
from mdhcc.polyhedral.search.moves import MOVES, Move, mended
from mdhcc.polyhedral.search.trips import Trips
from mdhcc.polyhedral.strategies.candidates import candidates, operations, threaded
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.sizes import KnownSizes
from mdhcc.polyhedral.strategies.traffic import Traffic

_MOST_OPERATIONS, _MOST_COPIES = 450, 128
"""In a body. More would take the host compiler too long."""
_MOST_MOVES = 5


@dataclass(frozen=True)
class Gene:
    schedule: Schedule
    is_bare: bool = True
    """Or else the nests inside have genes of their own."""


Genes = Mapping[str, Gene]
"""By the name of each nest's first loop. A nest that has none runs by its usual one."""


@dataclass(frozen=True)
class Setup:
    scop: Scop
    """Restructured."""
    machine: Machine
    threads: int
    trips: Trips
    sites: Mapping[Var, Site]


class Part:
    """The nests of a block, and the time of its other statements."""

    def __init__(self, block: Block, setup: Setup, may_thread: bool) -> None:
        self.nests: list[NestSpace] = []
        self._setup, self._rest = setup, 0.0
        self._gather(block, may_thread, 0)

    def estimates(self, genes: Genes) -> Iterator[Estimate]:
        """For the whole run of the region."""
        yield Estimate(self._rest, {})
        for nest in self.nests:
            yield from nest.estimates(genes)

    def active(self, genes: Genes) -> Iterator[NestSpace]:
        """The nests that have a say, inner ones too."""
        for nest in self.nests:
            yield nest
            yield from () if nest.gene_in(genes).is_bare else nest.inside.active(genes)

    def _gather(self, block: Block, may_thread: bool, times: float) -> None:
        trips = self._setup.trips
        for statement in block:
            if nest := cuttable_nest(statement, self._setup.scop.twins):
                if trips.starts.get(nest.loops[0].counter):
                    self.nests.append(NestSpace(nest, self._setup, may_thread))
            elif isinstance(statement, For):
                is_lean = isinstance(statement, SharedLoop) and statement.is_lean
                runs = trips.starts.get(statement.counter, 0) * trips(statement)
                self._gather(statement.body, may_thread and not is_lean, runs)
            else:
                self._rest += times * (0.5 + sum(bool(n.children) for n in walk(tuple(operands(statement)))) / 4)
                self._gather(inner_statements(statement), may_thread, times)


class NestSpace:
    def __init__(self, nest: Nest, setup: Setup, may_thread: bool) -> None:
        first, scop = nest.loops[0], setup.scop
        self.nest, self.name, self.is_steerable = nest, loop_name(first), is_users(first)
        self.profile = Profile(nest, KnownSizes(first, setup.trips), setup.machine, scop.twins, scop.clauses.exact)
        self.inside = Part(nest.prologue + nest.body + nest.epilogue, setup, may_thread=False)
        self._setup, self._starts = setup, setup.trips.starts[first.counter]
        self._may_thread = may_thread and setup.threads > 1
        self._threads = 1 if first.counter in setup.trips.in_teams else setup.threads
        traffic = Traffic(self.profile)
        self._estimate = cache(lambda schedule: estimate(self.profile, traffic, schedule, self._threads))
        self.is_legal = cache(self._is_legal)

    @cached_property
    def is_steady(self) -> bool:
        """Whether it has the same sizes whenever it runs, so that one schedule is enough."""
        site = self._setup.sites[self.nest.loops[0].counter]
        within = {loop.counter for loop in find(self.nest.loops[0], For)}
        return all(loop.extent.variables <= site.parameters | within for loop in self.nest.loops)

    @cached_property
    def skeletons(self) -> list[Gene]:
        """The default strategy's candidates, the likeliest first."""
        plain = Schedule.plain(self.nest)
        alone = [Gene(each) for each in dict.fromkeys([plain, *candidates(self.profile)])]
        alone += [Gene(plain, is_bare=False)] * bool(self.inside.nests)
        teams = [(), *(threaded(self.profile) if self._may_thread else ())]
        genes = (replace(each, schedule=replace(each.schedule, parallel=team)) for each in alone for team in teams)
        return sorted(genes, key=lambda gene: sum(each.time for each in self.estimates({self.name: gene})))

    def gene_in(self, genes: Genes) -> Gene:
        return genes.get(self.name) or self.skeletons[0]

    def text(self, gene: Gene) -> str:
        return spell(gene.schedule) + f"; {BARE}()" * (
            gene.is_bare and bool(find(self.nest.loops[-1].body, For) or self.inside.nests)
        )

    def estimates(self, genes: Genes) -> Iterator[Estimate]:
        gene = self.gene_in(genes)
        if gene.is_bare:
            own = self._estimate(gene.schedule)
            yield Estimate(own.time * self._starts, own.features)
            return
        inner = list(self.inside.estimates(genes))
        work = sum(each.time for each in inner) / self._starts + 1
        share = with_threads(self.profile, gene.schedule, work, self._threads) / work
        yield from (Estimate(each.time * share, {**each.features, "nested": share}) for each in inner)

    def moved(self, gene: Gene, move: Move, rng: random.Random) -> Gene:
        return self.fitted(replace(gene, schedule=move(gene.schedule, self.profile, rng)), gene)

    def fitted(self, gene: Gene, otherwise: Gene) -> Gene:
        """Mended, unless it is out of bounds."""
        schedule = mended(gene.schedule, self.profile)
        schedule = schedule if self._may_thread else replace(schedule, parallel=())
        tile = register_tile(schedule)
        is_large = (
            tile.count(tile.copies) > _MOST_COPIES or operations(self.profile, tile, schedule.packs) > _MOST_OPERATIONS
        )
        in_lockstep = schedule.vector or schedule.unrolled or schedule.packs or schedule.prefetches
        if (is_large and schedule.unrolled) or (in_lockstep and not gene.is_bare):
            return otherwise
        return replace(gene, schedule=schedule)

    def drawn(self, rng: random.Random) -> Gene:
        """With no regard for its cost."""
        gene = rng.choice(self.skeletons)
        for move in rng.choices([*MOVES], [*MOVES.values()], k=rng.randint(0, _MOST_MOVES)):
            gene = self.moved(gene, move, rng)
        return gene

    def _is_legal(self, gene: Gene) -> bool:
        site = self._setup.sites[self.nest.loops[0].counter]
        return not violation(self.nest, gene.schedule, site, self.profile.exact)
