"""All the schedules of a region on the CPU: a structure, the sizes of its commands, and a gene for each nest."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.diagnostics import LocatedError
from mdhcc.polyhedral.model.expressions import TRUE, Var
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.search.features import Estimate, summed
from mdhcc.polyhedral.search.moves import MOVES, crossed
from mdhcc.polyhedral.search.nests import Gene, Genes, NestSpace, Part
from mdhcc.polyhedral.search.structures import Commands, Dial, Structure
from mdhcc.polyhedral.strategies.restructure import restructure

_SKELETONS, _MUTANTS = 48, 12
"""For the model to choose from."""
_HOT_NESTS, _TRIED_AT_ONCE = 3, 2
_FACTORS = (0.25, 0.5, 0.5, 0.75, 1.5, 2, 2, 4)


@dataclass(frozen=True, eq=False)
class Point:
    structure: Structure
    sizes: Mapping[Dial, int]
    genes: Genes


class RegionSpace:
    def __init__(self, scop: Scop, machine: Machine, values: Mapping[Var, Poly]) -> None:
        """The values are those of the sizes, and of `THREADS`."""
        self._scop, self._machine, self._values = scop, machine, values
        self._structures: dict[str, Structure] = {}
        self._untried: dict[Structure, list[Commands]] = {}

    def point_of(self, clause: Commands, final: Scop, steps: Sequence[Step], plans: Sequence[Plan]) -> Point:
        """What planned code runs at these sizes, as nearly as a point can say it."""
        structure = Structure(clause, final, steps, self._machine, self._values)
        genes = dict(_genes(structure.part, plans, structure.values))
        return Point(self._structures.setdefault(structure.text({}), structure), structure.sizes, genes)

    def text(self, point: Point) -> str:
        return "; ".join([point.structure.text(point.sizes), *_texts(point.structure.part, point.genes)])

    def is_legal(self, point: Point) -> bool:
        nests = point.structure.part.active(point.genes)
        return all(nest.is_legal(point.genes[nest.name]) for nest in nests if nest.name in point.genes)

    def estimate(self, point: Point) -> Estimate:
        structure = point.structure
        features: dict[str, float] = {**Counter(f"step {step.command}" for step in structure.steps)}
        for (number, name), size in point.sizes.items():
            features[f"{structure.steps[number].command} {name}"] = math.log2(
                size / structure.knobs[number, name].typical
            )
        whole = summed(structure.part.estimates(point.genes))
        return Estimate(whole.time, {**whole.features, **features})

    def alternatives(self, point: Point, rng: random.Random) -> list[list[Point]]:
        """Other structures, and for each hot nest its other skeletons."""
        self._explore(point.structure, rng)
        groups = [[_inheriting(each, point) for each in self._structures.values() if each is not point.structure]]
        shares = self._shares(point)
        for nest in sorted(shares, key=shares.__getitem__, reverse=True)[:_HOT_NESTS]:
            groups.append([_with(point, {nest.name: gene}) for gene in nest.skeletons[:_SKELETONS]])
        return groups

    def mutants(self, point: Point, rng: random.Random) -> list[Point]:
        """All by one kind of change."""
        shares, knobs = self._shares(point), point.structure.knobs
        if knobs and (not shares or rng.random() < 0.45):
            return [self._resized(point, rng.choice([*knobs]), rng) for _ in range(2)]
        if not shares:
            return []
        (move,) = rng.choices([*MOVES], [*MOVES.values()])
        nests = [*shares] if rng.random() < 0.35 else rng.choices([*shares], [*shares.values()])
        return [
            _with(point, {n.name: n.moved(n.gene_in(point.genes), move, random.Random(seed)) for n in nests})
            for seed in (rng.random() for _ in range(_MUTANTS))
        ]

    def crossed(self, first: Point, second: Point, rng: random.Random) -> Point:
        if first.structure is not second.structure:
            return _inheriting(first.structure, second)
        genes = dict(first.genes)
        for nest in self._shares(first):
            if (other := second.genes.get(nest.name)) and rng.random() < 0.7:
                own = nest.gene_in(genes)
                mixed = nest.fitted(replace(other, schedule=crossed(own.schedule, other.schedule)), other)
                genes[nest.name] = rng.choice([other, mixed])
        return Point(first.structure, {**first.sizes, **second.sizes}, genes)

    def drawn(self, rng: random.Random) -> Point:
        """With no regard for its cost."""
        self._explore(rng.choice([*self._structures.values()]), rng)
        point = Point(rng.choice([*self._structures.values()]), {}, {})
        for dial in (dial for dial in point.structure.knobs if rng.random() < 0.5):
            point = self._resized(point, dial, rng)
        return _with(point, {nest.name: nest.drawn(rng) for nest in self._shares(point)})

    def _resized(self, point: Point, dial: Dial, rng: random.Random) -> Point:
        knob = point.structure.knobs[dial]
        size = round(point.sizes.get(dial, knob.typical) * rng.choice(_FACTORS))
        return replace(point, sizes={**point.sizes, dial: min(max(size, 1), knob.most)})

    def _shares(self, point: Point) -> dict[NestSpace, float]:
        """Of the attention that the nests deserve. The estimate may be wrong, so each gets some."""
        nests = [nest for nest in point.structure.part.active(point.genes) if nest.is_steerable]
        times = [sum(each.time for each in nest.estimates(point.genes)) for nest in nests]
        return {nest: time / sum(times) + 0.1 / len(nests) for nest, time in zip(nests, times, strict=True)}

    def _explore(self, structure: Structure, rng: random.Random) -> None:
        """A few of its neighbours at a time, since each may take isl a second."""
        if structure not in self._untried:
            default, *others = structure.neighbours()
            self._untried[structure] = [*rng.sample(others, len(others)), default]
        for _ in range(min(_TRIED_AT_ONCE, len(self._untried[structure]))):
            clause = self._untried[structure].pop()
            scop = replace(self._scop, clauses=replace(self._scop.clauses, schedule=clause))
            try:
                found = Structure(clause, *restructure(scop, self._machine), self._machine, self._values)
            except LocatedError:
                continue
            self._structures.setdefault(found.text({}), found)


def _with(point: Point, genes: Genes) -> Point:
    return replace(point, genes={**point.genes, **genes})


def _inheriting(structure: Structure, point: Point) -> Point:
    """A gene passes to a nest that is just the same."""
    theirs = {nest.name: nest.nest for nest in point.structure.part.nests}
    alike = (nest.name for nest in structure.part.nests if theirs.get(nest.name) == nest.nest)
    return Point(structure, {}, {name: point.genes[name] for name in alike if name in point.genes})


def _genes(part: Part, plans: Sequence[Plan], values: Mapping[Var, Poly]) -> Iterator[tuple[str, Gene]]:
    planned = {plan.nest.loops: plan for plan in plans}
    for nest in part.nests:
        versions = planned[nest.nest.loops].versions if nest.nest.loops in planned and nest.is_steady else ()
        for version in [each for each in versions if substitute(each.condition, values) == TRUE][:1]:
            is_alone = substitute(version.threads, values).value == 1
            schedule = replace(version.schedule, parallel=()) if is_alone else version.schedule
            yield nest.name, Gene(schedule, is_bare=not version.inside)
            yield from _genes(nest.inside, version.inside, values)


def _texts(part: Part, genes: Genes) -> Iterator[str]:
    """A nest whose sizes vary is left to the default's several versions, until it gets a gene."""
    for nest in part.nests:
        if nest.is_steerable and (nest.name in genes or nest.is_steady):
            yield nest.text(gene := nest.gene_in(genes))
            yield from () if gene.is_bare else _texts(nest.inside, genes)
