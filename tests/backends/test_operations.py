"""Each operation of the loop IR, on each type and width, against numpy."""

import functools
import itertools
import operator

import numpy as np
import pytest

from mdhcc.backends.ir import AnyLane, Broadcast, Hold, Lane, Lanes, Masked, MaskedStore, MultiplyAdd, Shuffle, Vector
from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Op, Select, Unary, UnaryOp, Var, binary
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.scalars import TRUTH, Kind
from mdhcc.polyhedral.model.statements import Assign
from tests.backends.bench import Bench, differing, on_every_machine, on_this_machine, scalar, vector

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 128
TYPES = [np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")]
COMPARE = {
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
}


class Checks:
    def __init__(self, setting):
        self.bench, self.machine = Bench(setting), setting.machine
        self.expected = {}
        self.random = np.random.default_rng(5)

    def widths(self, *dtypes):
        """A whole register, and the fewest lanes that the vectoriser asks for: those of a vector of doubles."""
        return sorted({self.machine.vector_bytes // size for size in (8, max(dtype.itemsize for dtype in dtypes))})

    def shapes(self):
        return [(dtype, lanes) for dtype in TYPES for lanes in self.widths(dtype)]

    def values(self, dtype):
        """Half are of a few special ones, so that operands are often equal."""
        if dtype.kind == "f":
            special, others = [0.0, -0.0, np.nan, np.inf, 1.0], self.random.normal(0, 100, COUNT).astype(dtype)
        else:
            least, greatest = scalar(dtype).limits
            special, others = [0, 1, least, greatest], self.random.integers(least, greatest, COUNT, dtype)
        return np.where(self.random.random(COUNT) < 0.5, self.random.choice(np.array(special, dtype), COUNT), others)

    def expect(self, name, lanes, formula, operands, result):
        name = f"{name} {operands[0].dtype} x{lanes}"
        self.bench.map(name, lanes, formula, operands, result.dtype)
        self.expected[name] = result

    def expect_statements(self, name, lanes, compute, operands, initial, result):
        name = f"{name} {initial.dtype} x{lanes}"
        self.bench.add(name, lanes, compute, operands, initial)
        self.expected[name] = result

    def verify(self, folder, flags):
        assert differing(self.bench.run(folder, flags), self.expected) == []


@pytest.fixture
def checks(setting):
    return Checks(setting)


def compared(op, left, right):
    return Binary(left.type.mask if isinstance(left.type, Vector) else TRUTH, op, left, right)


def chosen(mask, then, otherwise):
    return Select(then.type, mask, then, otherwise)


def truncated_quotient(a, b):
    return np.array(
        [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) for x, y in zip(a.tolist(), b.tolist(), strict=True)],
        a.dtype,
    )


def arithmetic(checks, dtype, lanes):
    a, b = checks.values(dtype), checks.values(dtype)
    cases = [(Op.ADD, b, a + b), (Op.SUBTRACT, b, a - b), (Op.MULTIPLY, b, a * b)]
    cases += [(Op.MIN, b, np.where(a < b, a, b)), (Op.MAX, b, np.where(a > b, a, b))]
    if dtype.kind == "f":
        cases.append((Op.DIVIDE, b, a / b))
    elif dtype.itemsize >= 4:
        shift, divisor = b & 31, np.where((b == 0) | (b + 1 == 0), dtype.type(7), b >> 20 | 2)
        quotient = truncated_quotient(a, divisor)
        cases += [(Op.SHIFT_LEFT, shift, a << shift), (Op.SHIFT_RIGHT, shift, a >> shift), (Op.BIT_XOR, b, a ^ b)]
        cases += [(Op.DIVIDE, divisor, quotient), (Op.REMAINDER, divisor, a - quotient * divisor)]
    for op, right, result in cases:
        checks.expect(op, lanes, lambda x, y, op=op: binary(op, x, y), [a, right], result)
    checks.expect("negate", lanes, lambda x: Unary(x.type, UnaryOp.NEGATE, x), [a], -a)


def comparisons(checks, dtype, lanes):
    a, b = checks.values(dtype), checks.values(dtype)

    def all_outcomes(x, y):
        total = Const(x.type, 0)
        for op in COMPARE:
            total = binary(Op.ADD, binary(Op.MULTIPLY, total, Const(x.type, 2)), Cast(x.type, compared(op, x, y)))
        return total

    outcomes = sum(holds(a, b) << shift for shift, holds in enumerate(reversed(COMPARE.values())))
    checks.expect("compare", lanes, all_outcomes, [a, b], outcomes.astype(dtype))
    for op in (Op.LESS, Op.GREATER_EQUAL):
        result = np.where(COMPARE[op](a, b), b, a)
        checks.expect(f"pick {op}", lanes, lambda x, y, op=op: chosen(compared(op, x, y), y, x), [a, b], result)


def conversion(checks, source, target, lanes):
    a = checks.values(source)
    if source.kind == "f" and target.kind != "f":
        a = checks.random.uniform(*(0.99 * limit for limit in scalar(target).limits), COUNT).astype(source)
    checks.expect(f"to {target}", lanes, lambda x: Cast(vector(target, lanes), x), [a], a.astype(target))


def movement(checks, dtype, lanes):
    a, b = checks.values(dtype), checks.values(dtype)
    rows, positions = a.reshape(-1, lanes), checks.random.integers(0, 2 * lanes, lanes)
    picked = np.hstack([rows, b.reshape(-1, lanes)])[:, positions].ravel()
    checks.expect("shuffle", lanes, lambda x, y: Shuffle(x.type, x, y, tuple(positions.tolist())), [a, b], picked)

    def last_everywhere(x):
        return Broadcast(x.type, Lane(scalar(dtype), x, index(lanes - 1)))

    def backwards(x):
        return Lanes(x.type, tuple(Lane(scalar(dtype), x, index(n)) for n in reversed(range(lanes))))

    def held(x, target):
        variable = Var(x.type, f"held_{dtype}_{lanes}")
        return Assign(variable, x), Hold(variable), Assign(target, variable)

    checks.expect("broadcast", lanes, last_everywhere, [a], rows[:, -1].repeat(lanes))
    checks.expect("lanes", lanes, backwards, [a], rows[:, ::-1].ravel())
    checks.expect_statements("hold", lanes, held, [a], b, a)


def masks(checks, dtype, lanes):
    a, b, c = (checks.values(dtype) for _ in range(3))
    less = (a < b).reshape(-1, lanes)

    def load(x, y, z):
        return Masked(z.type, z, compared(Op.EQUAL, x, y))

    def store(x, y, target):
        return (MaskedStore(Masked(x.type, target, Unary(x.type.mask, UnaryOp.NOT, compared(Op.LESS, x, y))), x),)

    def any_lane(x):
        unset = Unary(x.type.mask, UnaryOp.NOT, compared(Op.NOT_EQUAL, x, Const(x.type, 0)))
        return Cast(x.type, Broadcast(x.type.mask, AnyLane(TRUTH, unset)))

    def rearranged(x, y):
        mask = compared(Op.LESS, x, y)
        swapped = Shuffle(mask.type, mask, mask, tuple(n ^ 1 for n in range(lanes)))
        first = Lanes(mask.type, (Lane(TRUTH, mask, index(1)), *[Const(TRUTH, 1)] * (lanes - 1)))
        return Cast(x.type, chosen(mask, Binary(mask.type, Op.EQUAL, swapped, first), Const(mask.type, 1)))

    rare = (checks.random.random(COUNT) > 0.7 / lanes).astype(dtype)
    swapped, first = less[:, np.arange(lanes) ^ 1], np.where(np.arange(lanes) == 0, less[:, 1:2], True)
    checks.expect("masked load", lanes, load, [a, b, c], np.where(a == b, c, dtype.type(0)))
    checks.expect_statements("masked store", lanes, store, [a, b], c, np.where(a < b, c, a))
    checks.expect("any", lanes, any_lane, [rare], (rare == 0).reshape(-1, lanes).any(1).repeat(lanes).astype(dtype))
    checks.expect("mask lanes", lanes, rearranged, [a, b], np.where(less, swapped == first, 1).ravel().astype(dtype))


def resized_mask(checks, source, target, lanes):
    a, b, c = checks.values(source), checks.values(source), checks.values(target)

    def formula(x, y, z):
        mask = Cast(Vector(Kind.TRUTH, target.itemsize, lanes), compared(Op.LESS, x, y))
        return chosen(mask, z, Const(z.type, 3))

    checks.expect(f"mask for {target}", lanes, formula, [a, b, c], np.where(a < b, c, target.type(3)))


def fusion(checks, dtype, lanes):
    """The product is 1 - tiny**2, which rounds to 1."""
    tiny = np.finfo(dtype).eps
    operands = [np.full(COUNT, value, dtype) for value in (1 + tiny, 1 - tiny, -1)]
    fused = np.full(COUNT, -tiny * tiny if checks.machine.fused_multiply_add else 0, dtype)
    checks.expect("fused", lanes, lambda x, y, z: MultiplyAdd(x.type, x, y, z), operands, fused)
    negated = lambda x, y, z: MultiplyAdd(x.type, Unary(x.type, UnaryOp.NEGATE, x), y, z)  # noqa: E731
    checks.expect("negated", lanes, negated, [*operands[:2], -operands[2]], -fused + 0)
    apart = np.zeros(COUNT, dtype)
    checks.expect("apart", lanes, lambda x, y, z: binary(Op.ADD, binary(Op.MULTIPLY, x, y), z), operands, apart)


def guarded_repeats(checks, dtype, lanes):
    """A part that occurs twice gets a variable, but not ahead of the test that it depends on."""

    def formula(x, y):
        quotient = binary(Op.DIVIDE, x, y)
        zero = AnyLane(TRUTH, compared(Op.EQUAL, y, Const(y.type, 0)))
        return binary(Op.ADD, Select(x.type, zero, x, binary(Op.ADD, quotient, quotient)), binary(Op.MULTIPLY, x, x))

    a, b = np.arange(COUNT, dtype=dtype), (np.arange(COUNT, dtype=dtype) // lanes) % 3
    checks.expect("repeats", lanes, formula, [a, b], np.where(b == 0, a, 2 * (a // b)) + a * a)


@on_every_machine
def test_vectors(checks, tmp_path):
    for dtype, lanes in checks.shapes():
        arithmetic(checks, dtype, lanes)
        comparisons(checks, dtype, lanes)
        if dtype.kind != "u":
            movement(checks, dtype, lanes)
            masks(checks, dtype, lanes)
        if dtype.kind == "f":
            fusion(checks, dtype, lanes)
    for source, target in itertools.permutations(TYPES, 2):
        for lanes in checks.widths(source, target):
            conversion(checks, source, target, lanes)
            if source.kind == target.kind == "i":
                resized_mask(checks, source, target, lanes)
    guarded_repeats(checks, np.dtype("i4"), 4)
    checks.verify(tmp_path, ["-O2", "-funsigned-char"])  # the built-ins take vectors of plain `char`


def constants(checks, dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        values = [0.1, -0.0, 1e22, 16777216, info.max, -info.smallest_subnormal, -np.inf, np.nan]
    else:
        values = [*scalar(dtype).limits, 1]
    for value in np.array(values, dtype):
        result = np.full(COUNT, value)
        checks.expect(repr(value), 0, lambda x, value=value: Const(x.type, value.item()), [result], result)


def long_sum(checks, dtype, lanes):
    def formula(x):
        return functools.reduce(lambda total, n: MultiplyAdd(x.type, x, Const(x.type, n), total), range(130), x)

    a = np.arange(COUNT).astype(dtype)
    checks.expect("long sum", lanes, formula, [a], a * (1 + sum(range(130))))


@on_this_machine
def test_scalars(checks, tmp_path):
    for dtype in TYPES:
        arithmetic(checks, dtype, 0)
        comparisons(checks, dtype, 0)
        constants(checks, dtype)
        for target in TYPES:
            conversion(checks, dtype, target, 0)
    for dtype in TYPES[-2:]:
        fusion(checks, dtype, 0)
    long_sum(checks, np.dtype("i4"), 0)
    long_sum(checks, np.dtype("f4"), 4)

    numbers = np.arange(-64, 64)
    for divisor in (1, 7, 8):
        checks.expect(
            f"// {divisor}", 0, lambda x, d=divisor: Cast(x.type, index(x) // d), [numbers], numbers // divisor
        )
    waves = (numbers + 1j * numbers[::-1]).astype("c8")
    checks.expect("turned", 0, lambda x: binary(Op.MULTIPLY, x, Const(x.type, 2 - 1j)), [waves], waves * (2 - 1j))
    checks.verify(tmp_path, ["-O1", "-fsanitize=signed-integer-overflow,shift", "-fsanitize-undefined-trap-on-error"])
