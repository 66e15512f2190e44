"""Random loops, and the sizes at which to run them."""

import math
import random
from dataclasses import dataclass

CONSTANT_SIZES = (3, 1, 2, 4, 5, 7, 8, 16, 17, 24, 31, 32, 33, 64, 100, 130, 257, 1000)
MOST_CONSTANT_TERMS = 4096
"""Of a reduction whose sizes are known at compile time."""
MOST_ELEMENTS = 1 << 20
POINT_BITS = (2, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14, 16, 16, 18, 18, 20, 20, 21, 22, 23, 24)
"""Each run has about 2 to this power iterations. The larger ones reach the threaded, tiled and packed versions."""

_FORMS = (
    *["{t} {i} = 0; {i} < {n}; ++{i}"] * 10,
    "{t} {i} = 1; {i} + 1 < {n}; {i}++",
    "{t} {i} = 0; {i} < {n}; {i} += 2",
    "{t} {i} = 2; {i} < {n}; {i} += 3",
    "{t} {i} = {n}; {i}-- > 0;",
    "int {i} = {n} - 1; {i} >= 0; --{i}",
    "long {i} = {n} - 1; {i} > 0; {i} -= 2",
)
_TRIANGULAR_FORMS = (
    "int {i} = 0; {i} <= (int){outer}; ++{i}",
    "{t} {i} = 0; {i} < {outer}; ++{i}",
    "{t} {i} = {outer}; {i} < {n}; ++{i}",
    "{t} {i} = {outer} + 1; {i} < {n}; ++{i}",
    "int {i} = {outer}; {i} < {n} && {i} < {outer} + 19; ++{i}",
    "int {i} = {outer}; {i} >= 0; --{i}",
)


@dataclass(frozen=True)
class Loop:
    name: str
    size: str
    """A parameter or a number. The counter stays from 0 up to it."""
    header: str
    reduces: bool
    triangular: bool


def draw_loops(choose, roles):
    """One loop for each role, which says whether it reduces."""
    counter_type = choose.pick("int", "int", "int", "long", "size_t", "unsigned")
    constant_share = choose.pick(0, 0, 1, 3)
    loops = []
    for name, reduces in zip("ijklmpq", roles, strict=False):
        triangular = bool(loops) and choose.one_in(8)
        outer = choose.pick(*loops) if triangular else None
        size = outer.size if outer else f"n{name}"
        if not outer and choose.pick(0, 1, 2) < constant_share:
            size = str(choose.pick(*CONSTANT_SIZES))
        if not _is_modest([*loops, Loop(name, size, "", reduces, triangular)]):
            size, triangular = f"n{name}", False
        form = choose.pick(*(_TRIANGULAR_FORMS if triangular else _FORMS))
        header = form.format(t=counter_type, i=name, n=size, outer=outer and outer.name)
        loops.append(Loop(name, size, f"for ({header})", reduces, triangular))
    return loops


def _is_modest(loops):
    constant = [loop for loop in loops if loop.size.isdigit()]
    reducing = [loop for loop in constant if loop.reduces]
    return points(constant, {}) <= MOST_ELEMENTS and points(reducing, {}) <= MOST_CONSTANT_TERMS


def parameters(loops):
    return list(dict.fromkeys(loop.size for loop in loops if not loop.size.isdigit()))


def points(loops, sizes):
    return math.prod(int(sizes.get(loop.size, loop.size)) for loop in loops)


def draw_sizes(choose, loops, limits):
    """The parameters' values in each run. `limits` pairs groups of loops with the most points that they may have."""
    names, generator = parameters(loops), random.Random(choose.seed())
    if not names:
        return [()] * 4  # each run has other data, strides and alignments
    runs = [dict.fromkeys(names, 1), dict.fromkeys(names, 0)]
    for bits in POINT_BITS:
        spare = max(bits - math.log2(points(loops, runs[0])), 3)
        shares = {name: generator.random() ** generator.choice((0.2, 2)) for name in names}
        sizes = {name: int(2 ** (spare * share / sum(shares.values()))) for name, share in shares.items()}
        sizes = {name: _varied(size, generator) for name, size in sizes.items()}
        for group, most in [*limits, (loops, 2 << POINT_BITS[-1])]:
            while points(group, sizes) > most and max(map(sizes.get, parameters(group)), default=1) > 1:
                largest = max(parameters(group), key=sizes.get)
                sizes[largest] = sizes[largest] * 2 // 3
        runs.append(sizes)
    runs += [runs[len(runs) // 3] | {name: 0} for name in names]
    return list(dict.fromkeys(tuple(sizes.values()) for sizes in runs))


def _varied(size, generator):
    """Often at or beside a multiple of the vector length, where edges are handled differently."""
    if size > 12 and generator.random() < 0.4:
        return round(size / 16) * 16 + generator.choice((-1, 0, 0, 1))
    return size + generator.randrange(3)
