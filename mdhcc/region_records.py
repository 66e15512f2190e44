"""Which tuning records belong to a region, and which of them a build follows at which sizes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.commands.arguments import spelt
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Severity
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Var, all_of, negation
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.sizing import have, loop_sizes, near
from mdhcc.records import Record

MOST_RECORDS = 4
"""For one region and target. Each adds to the code."""


def region_key(text: str, scop: Scop) -> str:
    """Stored records depend on this recipe. It takes only what the user wrote, so that it outlasts the model."""
    types = sorted({f"{element.type.kind}{8 * element.type.size}" for element in elements(scop.body)})
    clauses = scop.clauses
    parts = [text, *types, "exact" * clauses.exact, *sorted(clauses.temp), *map(spelt, clauses.schedule)]
    parts += (f"{each.name} {level.kind} {level.axis.dimension}" for each in scop.tensors for level in each.levels)
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogateescape")).hexdigest()[:20]


def in_force(scop: Scop, records: Sequence[Record], target: str) -> dict[Expr, Record]:
    """Those of a region's records that a build follows, by the test for their sizes. Later ones come first."""
    latest = dict[Expr, Record]()
    for record in (record for record in reversed(records) if record.target == target):
        latest.setdefault(have(_sizes(record, scop)), record)
    return dict(list(latest.items())[:MOST_RECORDS])


class RegionRecords:
    """One region's records during a build, which notes those that it cannot follow."""

    def __init__(self, scop: Scop, key: str, records: Sequence[Record]) -> None:
        self._scop, self._own = scop, [record for record in records if record.region == key]
        self.stale: dict[str, str] = {}
        """The reason for each schedule that does not apply."""
        self.fitting = list(self._with_known_sizes())

    def serving(self, target: str) -> Iterator[tuple[Expr, Record]]:
        """The records with a schedule for the target, each with the sizes at which it runs. Later ones come first."""
        kept = in_force(self._scop, self.fitting, target)
        for record in (record for record in kept.values() if record.schedule):
            rivals = (test for test, other in kept.items() if other is not record and test != TRUE)
            yield all_of(near(_sizes(record, self._scop)), *map(negation, rivals)), record

    def warnings(self) -> Iterator[Diagnostic]:
        for record in {each.schedule: each for each in self._own if each.schedule in self.stale}.values():
            message = f"the region's tuning record is not used: {self.stale[record.schedule]}"
            sizes = ", ".join(f"{name}={size}" for name, size in record.sizes.items())
            hint = f"tune it again with --mdh-tune{f' at {sizes}' * bool(sizes)}, or remove the record"
            yield Diagnostic(Severity.WARNING, self._scop.location, _printable(message), _printable(hint))

    def _with_known_sizes(self) -> Iterator[Record]:
        """One with a size that the region lacks would serve every value of the size that it means."""
        known = loop_sizes(self._scop)
        for record in self._own:
            if unknown := [name for name in record.sizes if name not in known and record.schedule]:
                self.stale[record.schedule] = f"the region has no size '{unknown[0]}'"
            else:
                yield record


def _printable(text: str) -> str:
    """A record may hold any character, such as one that a terminal obeys."""
    return text.encode("unicode_escape").decode()


def _sizes(record: Record, scop: Scop) -> dict[Var, Poly]:
    return {variable: index(record.sizes[name]) for name, variable in loop_sizes(scop).items() if name in record.sizes}
