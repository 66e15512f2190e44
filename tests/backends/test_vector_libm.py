"""libm's functions on vectors, against numpy's in a higher precision."""

import numpy as np
import pytest

from mdhcc.polyhedral.machine import has_vector_form
from mdhcc.polyhedral.model.expressions import Call
from tests.backends.bench import SETTINGS, Bench, differing, on_every_machine

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 1 << 14
FLOATS = [np.dtype("f4"), np.dtype("f8")]
APPROXIMATE = {"exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos, "tanh": np.tanh, "pow": np.power}
EXACT = {
    "sqrt": np.sqrt,
    "fabs": np.fabs,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "nearbyint": np.rint,
    "round": lambda x: np.copysign(np.trunc(abs(x)) + (abs(x) - np.trunc(abs(x)) >= 0.5), x),
    "copysign": np.copysign,
    "fmin": np.fmin,
    "fmax": np.fmax,
}


def special_values(dtype):
    info = np.finfo(dtype)
    whole, below_half = 1 / info.eps, np.nextafter(dtype.type(0.5), dtype.type(0))
    sizes = [0, 1, 2, 3, 0.5, 1.5, 2.5, below_half, whole - 0.5, whole + 1, 2 * whole, 1 + info.eps]
    sizes = np.array([*sizes, info.max, info.tiny, info.smallest_subnormal, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def operands(name, dtype, count=COUNT):
    """All pairs of special values, any bits at all, and the ranges where each function is hardest to get right."""
    random, limit = np.random.default_rng(11), 1.2 * np.log(np.finfo(dtype).max)
    half_turns = np.floor(2 ** random.uniform(0, 31, count)).astype(np.longdouble) * np.arccos(np.longdouble(0))
    parts = [random.integers(0, 256, count * dtype.itemsize, "u1").view(dtype), half_turns]
    parts += [random.uniform(-limit, limit, count), random.uniform(-2, 2, count), random.uniform(0.5, 1.5, count)]
    x = random.choice(np.concatenate([part.astype(dtype) for part in parts]), count)
    y = random.uniform(-limit, limit, count) / np.log(abs(x))
    y = np.where(random.random(count) < 0.3, np.rint(y), y).astype(dtype)
    for values, special in zip((x, y), np.meshgrid(*[special_values(dtype)] * 2), strict=True):
        values[np.isnan(values)] = np.nan  # libm treats signalling ones apart
        values[: special.size] = special.ravel()
    if name in ("fmin", "fmax"):
        y[(x == 0) & (y == 0)] = 1  # C leaves the order of zeros open
    return [x, y] if name in ("pow", "copysign", "fmin", "fmax") else [x]


def worst_ulps(got, precise):
    """Infinite where a NaN, an infinity or a sign is wrong."""
    want = precise.astype(got.dtype)
    ordinary = np.isfinite(want)
    signs = np.isnan(want) | (np.signbit(got) == np.signbit(want))
    if not (signs.all() and np.array_equal(got[~ordinary], want[~ordinary], equal_nan=True)):
        return np.inf
    unit = np.spacing(np.minimum(abs(want), np.finfo(got.dtype).max * 0.75))
    return np.nan_to_num(abs(got - precise) / unit, nan=np.inf)[ordinary].max(initial=0)


def add_call(bench, name, dtype, lanes, values):
    function = name + "f" * (dtype == "f4")
    bench.map((name, dtype.name, lanes), lanes, lambda *x: Call(x[0].type, function, x), values, dtype)
    return name, dtype.name, lanes


@on_every_machine
def test_approximations_are_within_four_ulps(setting, tmp_path):
    bench, precise = Bench(setting), {}
    for name, function in APPROXIMATE.items():
        for dtype in FLOATS:
            values = operands(name, dtype)
            key = add_call(bench, name, dtype, setting.machine.vector_bytes // dtype.itemsize, values)
            precise[key] = function(*(x.astype(np.longdouble) for x in values))
    # Their reductions must survive a user's wish for reassociation.
    results = bench.run(tmp_path, ["-O2", "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"])
    errors = {key: worst_ulps(results[key], precise[key]) for key in precise}
    assert {key: error for key, error in errors.items() if not error <= 4} == {}


@on_every_machine
def test_exact_functions(setting, tmp_path):
    bench, expected = Bench(setting), {}
    for name, function in EXACT.items():
        assert has_vector_form(name, exact=True)
        for dtype in FLOATS:
            values = operands(name, dtype, 2048)
            for lanes in {0, setting.machine.vector_bytes // 8, setting.machine.vector_bytes // dtype.itemsize}:
                expected[add_call(bench, name, dtype, lanes, values)] = function(*values)
    integers, lanes = np.arange(-64, 64, dtype="i4") * 1001, setting.machine.vector_bytes // 4
    for name, result in {
        "abs": abs(integers),
        "popcount": [(n % 2**32).bit_count() for n in integers.tolist()],
    }.items():
        bench.map(name, lanes, lambda x, name=name: Call(x.type, name, (x,)), [integers], "i4")
        expected[name] = result
    assert differing(bench.run(tmp_path, exact=True), expected) == []


def test_an_exact_region_gets_the_results_of_libm(tmp_path):
    bench, dtype = Bench(SETTINGS[-1]), FLOATS[0]
    lanes = bench.setting.machine.vector_bytes // dtype.itemsize
    pairs = [[add_call(bench, name, dtype, n, operands(name, dtype)) for n in (0, lanes)] for name in APPROXIMATE]
    results = bench.run(tmp_path, exact=True)
    assert all(results[scalars].tobytes() == results[vectors].tobytes() for scalars, vectors in pairs)
