"""Homomorphisms between views, one after another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mdhcc.frontend.notation.formulas import Formula
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.scalars import INDEX

CONCATENATE = "++"
OPERATORS = ("+", "*", "min", "max", "&", "|", "^")


def dimension(number: int) -> Var:
    """Stands for a stage's counter in its subscripts."""
    return Var(INDEX, f"d{number}_y0")


def unnamed(number: int) -> str:
    """The name of a result that no view names."""
    return f"result{number}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"result\d+'*", name) is not None


@dataclass(frozen=True)
class Reduction:
    operator: str | Formula
    """A formula takes all the fields of one partial result, and then those of the next."""
    is_scan: bool = False

    def __str__(self) -> str:
        return f"scan({self.operator})" if self.is_scan else str(self.operator)


@dataclass(frozen=True)
class Access:
    array: str
    subscripts: tuple[Poly, ...]


@dataclass(frozen=True)
class Stage:
    loops: tuple[str, ...]
    combines: tuple[Reduction | None, ...]
    """None concatenates."""
    function: Formula
    reads: tuple[Access, ...]
    writes: tuple[Access, ...]
    """One for each of the function's results."""
    sizes: tuple[tuple[str, int], ...] = ()
    is_indexed: bool = False
    """The function takes the counters too, after the elements."""
    stored: str | None = None
    """The dtype of what it writes, if that is not the function's."""

    @property
    def kept(self) -> list[int]:
        """The dimensions that its results have."""
        return [number for number, each in enumerate(self.combines) if each is None or each.is_scan]

    @property
    def written(self) -> list[str]:
        return list(dict.fromkeys(access.array for access in self.writes))

    def renamed(self, names: Mapping[str, str]) -> Stage:
        def change(accesses: Iterable[Access]) -> tuple[Access, ...]:
            return tuple(replace(access, array=names.get(access.array, access.array)) for access in accesses)

        return replace(self, reads=change(self.reads), writes=change(self.writes))

    def spelt(self, access: Access) -> str:
        counters = {dimension(n): index(Var(INDEX, f"d{n}_y1", name)) for n, name in enumerate(self.loops)}
        return f"{access.array}[{', '.join(map(str, substitute(access.subscripts, counters)))}]"

    def __str__(self) -> str:
        """Tuning records know a region by this text, so it must not change."""
        writes, reads = (", ".join(map(self.spelt, each)) for each in (self.writes, self.reads))
        combines = ", ".join(
            f"{name}: {each or CONCATENATE}" for name, each in zip(self.loops, self.combines, strict=True)
        )
        details = [*(f"{name}={size}" for name, size in self.sizes), *["indexed"] * self.is_indexed]
        arguments = ", ".join([str(self.function), f"({combines})", *details, *filter(None, [self.stored])])
        return f"{writes} = md_hom({arguments}) o view({reads})"


@dataclass(frozen=True)
class Program:
    """Each array is written by one stage at most. Primes tell apart those that a user has given one name."""

    stages: tuple[Stage, ...]
    outputs: tuple[str, ...]

    @staticmethod
    def of(stage: Stage) -> Program:
        names = _fresh(stage.written, {access.array for access in stage.reads})
        stage = replace(stage, writes=stage.renamed(names).writes)
        return Program((stage,), tuple(stage.written))

    @property
    def written(self) -> list[str]:
        return [name for stage in self.stages for name in stage.written]

    @cached_property
    def inputs(self) -> Sequence[str]:
        read = dict.fromkeys(access.array for stage in self.stages for access in stage.reads)
        return [name for name in read if name not in self.written]

    def after(self, first: Program) -> Program:
        """Unnamed results go to the first inputs, and any other array to the input of its name."""
        latest = {name.rstrip("'"): name for name in first.written}
        bound = {name: latest[name] for name in self.inputs if name in latest}
        results = [name for name in first.outputs if is_unnamed(name)]
        bound |= dict(zip([name for name in self.inputs if name not in bound], results, strict=False))
        names = bound | _fresh(self.written, {*first.written, *first.inputs, *self.inputs})
        outputs = [name for name in first.outputs if name not in bound.values()] + [names[n] for n in self.outputs]
        return Program(first.stages + tuple(stage.renamed(names) for stage in self.stages), tuple(outputs))

    def keeping(self, names: Iterable[str]) -> Program:
        latest = {name.rstrip("'"): name for name in self.written}
        if unknown := [name for name in names if name not in latest]:
            raise ValueError(f"no stage writes {unknown[0]!r}")
        wanted = {*self.outputs, *(latest[name] for name in names)}
        return replace(self, outputs=tuple(name for name in self.written if name in wanted))


def _fresh(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        found[name] = name
        while found[name] in taken:
            found[name] += "'"
        taken = taken | {found[name]}
    return found
