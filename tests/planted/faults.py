"""Faults to plant, one at a time. Each would give some program a wrong result."""

from typing import NamedTuple


class Fault(NamedTuple):
    file: str
    right: str
    wrong: str
    first: str
    """The folder of tests that is tried before the others."""


FAULTS = {
    # Analysis
    "no-anti-dependences": Fault(
        "polyhedral/analysis/dependences.py", "[(store, other), (other, store)]", "[(store, other)]", "analysis"
    ),
    "strides-always-miss": Fault(
        "polyhedral/analysis/dependences.py", "gap == 0 or gap % step != 0 if", "gap == 0 or gap != step if", "analysis"
    ),
    "twins-never-overlap": Fault("polyhedral/model/memory.py", " or frozenset([first, second]) in twins", "", "trust"),
    "any-two-operators-reduce": Fault(
        "polyhedral/analysis/dependences.py", " or first.operator != second.operator", "", "analysis"
    ),
    "exact-sums-reorder": Fault(
        "polyhedral/model/statements.py",
        "self.commutative and (self.exact or not exact)",
        "self.commutative",
        "commands",
    ),
    "forwarding-past-stores": Fault(
        "polyhedral/analysis/temporaries.py",
        "if not effects.reach((variable, value)) and (_is_copy",
        "if not effects.reach(variable) and (_is_copy",
        "analysis",
    ),
    "coverage-one-short": Fault(
        "polyhedral/fusion/coverage.py", "wanted.last, filled.last)", "wanted.last, filled.last + 1)", "trust"
    ),
    # Guards
    "no-overlap-test-for-readers": Fault(
        "frontend/extraction/overlaps.py",
        "(first.is_written or second.is_written)",
        "(first.is_written and second.is_written)",
        "extraction",
    ),
    "twins-with-other-strides": Fault(
        "frontend/extraction/overlaps.py", "starts[0] - starts[1]), *strides)", "starts[0] - starts[1]))", "extraction"
    ),
    "rows-may-overlap": Fault(
        "frontend/extraction/overlaps.py", "if array.rows and array.is_written:", "if False:", "extraction"
    ),
    "types-hold-one-more": Fault(
        "frontend/extraction/integers.py",
        "min(scalar.limits[1], INT64",
        "min(scalar.limits[1] + 1, INT64",
        "extraction",
    ),
    "footprint-ignores-last-row": Fault(
        "frontend/extraction/layouts.py",
        "high + dimension.stride * ends[1]",
        "high + dimension.stride * ends[0]",
        "extraction",
    ),
    "short-rows-wrap": Fault(
        "frontend/extraction/wrapping.py", "Assumption(length - least,", "Assumption(length - 1,", "extraction"
    ),
    # Code generation
    "partial-results-merge-backwards": Fault(
        "backends/lowering/partials.py",
        "{self._part: index(part)})",
        "{self._part: self._parts - 1 - part})",
        "lowering",
    ),
    "last-vector-repeats-updates": Fault(
        "backends/lowering/row_ends.py",
        "return not any(effects.write(element.array) for element in loads(body))",
        "return True",
        "lowering",
    ),
    "jammed-copies-may-accumulate": Fault(
        "backends/lowering/jam.py",
        "return not carried and all(map(harmless, block)) and",
        "return not carried and",
        "trust",
    ),
    "remainders-are-natural": Fault(
        "backends/lowering/narrow/bounds.py", "Bounds(max(min(left.low, 0), -most),", "Bounds(0,", "trust"
    ),
    "float-ties-do-not-matter": Fault(
        "backends/c/simd/expressions.py",
        "ties_matter = choice.type.kind is Kind.FLOAT",
        "ties_matter = False",
        "backends",
    ),
    "no-barrier-between-rounds": Fault(
        "backends/gpu/joining.py", "(Barrier(),) * used + memory.round", "memory.round", "devices"
    ),
    "threads-drop-a-part": Fault(
        "runtime/include/threads.h",
        "parts * (worker + 1) / size, worker)",
        "parts / size * (worker + 1), worker)",
        "runtime",
    ),
}
