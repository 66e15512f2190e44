"""An array's subscripts, and the test that different subscripts never name the same element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from mdhcc.frontend.extraction.algebra import (
    ONE,
    ZERO,
    content,
    divide,
    exact_quotient,
    extreme,
    holds,
    total,
    varying_part,
)
from mdhcc.frontend.extraction.domains import Domain, hull
from mdhcc.frontend.extraction.strides import flat_strides, magnitude, split
from mdhcc.frontend.extraction.values import Access
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, any_of, select
from mdhcc.polyhedral.model.indices import Poly, compare, index

LONG_ROW = 16
"""A constant in a flat subscript is taken for a row's length from here on, even if the rows may be longer."""


@dataclass(frozen=True)
class Dimension:
    stride: Poly
    """In bytes."""
    subscripts: tuple[Poly, ...]
    """One for each access."""
    declared: bool
    """The source has a subscript with this stride."""


@dataclass
class Layout:
    """Each access is at `sum(stride * subscript) + field`, plus an invariant that is the same for all."""

    accesses: Sequence[Access]
    context: Domain
    dimensions: list[Dimension] = field(default_factory=list)
    """The greatest stride first."""
    fields: list[int] = field(default_factory=list)
    tests: list[tuple[Expr, str]] = field(default_factory=list)
    """Each with its claim."""
    _ends: dict[Dimension, tuple[Poly, Poly] | None] = field(default_factory=dict)

    @cached_property
    def has_field_subscript(self) -> bool:
        """Fields that overlap in part count as one."""
        spans = sorted({(start, start + access.size) for start, access in zip(self.fields, self.accesses, strict=True)})
        return len(spans) > 1 and all(first[1] <= second[0] for first, second in combinations(spans, 2))

    @property
    def has_structs(self) -> bool:
        """Whether the fields lie in the elements of an array that the loops walk. A lone struct may be cut short."""
        last = self.dimensions[-1] if self.dimensions and self.has_field_subscript else None
        if last is None or not last.declared or _is_constant(last, self):
            return False
        ends = (start + access.size for start, access in zip(self.fields, self.accesses, strict=True))
        return min(self.fields) >= 0 and max(ends) <= (last.stride.value or 0)

    def ends(self, dimension: Dimension) -> tuple[Poly, Poly] | None:
        """Its least and its greatest subscript."""
        if dimension not in self._ends:
            domains = (access.domain for access in self.accesses)
            self._ends[dimension] = hull(zip(dimension.subscripts, domains, strict=True), self.context)
        return self._ends[dimension]

    def box(self) -> tuple[Poly, Poly] | None:
        """The least and the greatest offset, if the subscripts could all reach their ends at once."""
        rests = [
            self.context.simplified(access.address.offset)
            - total(dimension.stride * dimension.subscripts[number] for dimension in self.dimensions)
            for number, access in enumerate(self.accesses)
        ]
        if not all(map(self.context.is_invariant, rests)):
            return None
        low, high = extreme([*dict.fromkeys(rests)], -1), extreme([*dict.fromkeys(rests)], 1)
        for dimension in self.dimensions:
            if not self.context.proves(dimension.stride) or not (ends := self.ends(dimension)):
                return None
            low, high = low + dimension.stride * ends[0], high + dimension.stride * ends[1]
        return low, high

    def subscripts(self, number: int) -> tuple[Poly, ...]:
        last = [index(self.fields[number])] if self.has_field_subscript else []
        return (*(dimension.subscripts[number] for dimension in self.dimensions), *last)


def lay_out(accesses: Sequence[Access], context: Domain) -> Layout | None:
    """None if accesses overlap in part."""
    layout = Layout(accesses, context, _dimensions(accesses, context), [access.address.field for access in accesses])
    while (doubtful := _test(layout)) is not None:
        if not _merge_down(layout, doubtful) and not _absorb_fields(layout):
            return _by_widest(accesses, context)
    layout.dimensions = [d for d in layout.dimensions if not _is_idle(d, layout)]
    return layout


def _dimensions(accesses: Sequence[Access], context: Domain) -> list[Dimension]:
    steps = [[(context.simplified(s), context.simplified(c)) for s, c in access.address.steps] for access in accesses]
    found: dict[Poly, Dimension] = {}
    for unit in dict.fromkeys(stride for each in steps for stride, _ in each if stride.terms):
        counts = [total(count for stride, count in each if stride == unit) for each in steps]
        strides = flat_strides(counts, context)
        parts: dict[Poly, list[Poly]] = {}  # Equal offsets get equal subscripts, wherever they stand.
        for count, access in zip(counts, accesses, strict=True):
            if count not in parts:
                parts[count] = split(count, strides, access.domain)
        for position, stride in enumerate(strides):
            new = Dimension(unit * stride, tuple(parts[count][position] for count in counts), stride == ONE)
            found[new.stride] = _sum(found[new.stride], new, ONE) if new.stride in found else new
    return sorted(found.values(), key=lambda dimension: magnitude(dimension.stride), reverse=True)


def _sum(lower: Dimension, upper: Dimension, ratio: Poly) -> Dimension:
    subscripts = tuple(low + high * ratio for low, high in zip(lower.subscripts, upper.subscripts, strict=True))
    return Dimension(lower.stride, subscripts, lower.declared or (upper.declared and ratio == ONE))


def _spread(dimension: Dimension, layout: Layout) -> Poly | None:
    """How far apart two of its subscripts can be."""
    if _is_constant(dimension, layout):
        return ZERO
    ends = layout.ends(dimension)
    return None if ends is None else ends[1] - ends[0]


def _is_constant(dimension: Dimension, layout: Layout) -> bool:
    return len(set(dimension.subscripts)) == 1 and layout.context.is_invariant(dimension.subscripts[0])


def _is_idle(dimension: Dimension, layout: Layout) -> bool:
    """What is left of a flat subscript once its rows are taken out, if that is the same everywhere."""
    split_off = any(not other.declared for other in layout.dimensions)
    return _is_constant(dimension, layout) and split_off and dimension is layout.dimensions[-1]


def _test(layout: Layout) -> Dimension | None:
    """Require each stride to step over all that the smaller ones span. Gives a dimension for which that is unlikely."""
    context, layout.tests = layout.context, []
    ends = [start + access.size for start, access in zip(layout.fields, layout.accesses, strict=True)]
    width = max(ends) - min(layout.fields)
    spreads = {dimension: _spread(dimension, layout) for dimension in layout.dimensions}
    for dimension, spread in reversed(spreads.items()):
        if spread == ZERO:
            continue
        if not dimension.declared and _is_tested_with_next(dimension, layout):
            return dimension
        spans = [_span(other, spreads[other], dimension, context) for other in spreads if other is not dimension]
        if None in spans:
            return dimension
        margin = context.absolute(dimension.stride) - total(span for span in spans if span is not None) - width
        if context.proves(margin):
            continue
        is_short = not dimension.declared and 0 < (dimension.stride.value or 0) < LONG_ROW * width
        if is_short or context.proves(-margin - 1) or _is_overrun(dimension, layout):
            return dimension
        single = [] if spread is None else [holds(-spread)]
        if (test := any_of(holds(margin), *single)) != TRUE:
            layout.tests.append((test, f"rows are no longer than their stride of {dimension.stride} bytes"))
    return None


def _is_overrun(dimension: Dimension, layout: Layout) -> bool:
    """Whether some accesses have no use for this stride, and are likely to run past it."""
    below = layout.dimensions[layout.dimensions.index(dimension) + 1 :]
    lower = next((other for other in below if exact_quotient(dimension.stride, other.stride)), None)
    moving = [n for n, subscript in enumerate(dimension.subscripts) if not layout.context.is_invariant(subscript)]
    flat = [n for n in range(len(layout.accesses)) if n not in moving]
    if dimension.declared or lower is None or not moving or not flat:
        return False

    def spread(numbers: Sequence[int]) -> Poly | None:
        ends = hull(((lower.subscripts[n], layout.accesses[n].domain) for n in numbers), layout.context)
        return ends and ends[1] - ends[0]

    spreads = filter(None, (spread([number]) for number in flat))
    if dimension.stride.variables and any(divide(s * lower.stride, dimension.stride)[0].variables for s in spreads):
        return True  # a loop through many rows
    window, whole = spread(moving), spread(flat)
    if window is None or whole is None or not whole.variables or not window.variables.isdisjoint(whole.variables):
        return False
    # This is the `y` of `a[step*y + i]`. With constants, that is affine as it stands, and a read need not be.
    is_affine = not window.variables and dimension.stride.variables == lower.stride.variables
    return is_affine or not any(layout.accesses[n].writes for n in moving)


def _is_tested_with_next(dimension: Dimension, layout: Layout) -> bool:
    """A padding test on `p*step + r` shows that to be one subscript, and `step` no stride."""
    is_invariant = layout.context.is_invariant
    tested = {varying_part(fact, is_invariant) for fact in layout.accesses[0].domain.facts}
    return not is_invariant(dimension.subscripts[0]) and any(
        varying_part(_sum(lower, dimension, ratio).subscripts[0], is_invariant) in tested
        for lower in layout.dimensions
        if (ratio := exact_quotient(dimension.stride, lower.stride)) and ratio.value is None
    )


def _span(other: Dimension, spread: Poly | None, dimension: Dimension, context: Domain) -> Poly | None:
    """What another dimension adds to the bytes that this one's stride has to step over."""
    if spread == ZERO or _is_below(dimension.stride, other.stride):
        return ZERO
    if spread is None:
        return None
    size = context.absolute(other.stride)
    if _is_below(other.stride, dimension.stride):
        return size * spread
    return index(select(compare(Op.LESS_EQUAL, size, context.absolute(dimension.stride)), size * spread, ZERO))


def _is_below(lower: Poly, upper: Poly) -> bool:
    """Whether their form settles the order of two strides. If it does not, their values do."""
    if lower.value is not None:
        return upper.value is None or abs(lower.value) < abs(upper.value)
    return magnitude(lower) < magnitude(upper) and exact_quotient(upper, lower) is not None


def _merge_down(layout: Layout, doubtful: Dimension) -> bool:
    """Fold a dimension into the nearest one whose stride divides its own."""
    for lower in layout.dimensions[layout.dimensions.index(doubtful) + 1 :]:
        ratio = exact_quotient(doubtful.stride, lower.stride)
        if ratio is not None:
            layout.dimensions[layout.dimensions.index(lower)] = _sum(lower, doubtful, ratio)
            layout.dimensions.remove(doubtful)
            return True
    return False


def _absorb_fields(layout: Layout) -> bool:
    """Arrays that are fields of one struct continue each other's subscripts."""
    last = layout.dimensions[-1]
    stride = last.stride.value
    if stride is None or all(0 <= start < stride for start in layout.fields):
        return False
    whole = Dimension(last.stride, tuple(index(start // stride) for start in layout.fields), declared=False)
    layout.dimensions[-1], layout.fields = _sum(last, whole, ONE), [start % stride for start in layout.fields]
    return True


def _by_widest(accesses: Sequence[Access], context: Domain) -> Layout | None:
    """One dimension, whose cells each hold whole accesses."""
    widest = max(access.size for access in accesses)
    offsets = [access.address.offset - access.address.head for access in accesses]
    if any(content(offset) % a.size or widest % a.size for offset, a in zip(offsets, accesses, strict=True)):
        return None
    cells = Dimension(index(widest), tuple(offset // widest for offset in offsets), declared=True)
    return Layout(accesses, context, [cells], [0] * len(accesses))
