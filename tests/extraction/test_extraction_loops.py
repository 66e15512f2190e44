"""Loops are counted, variables substituted and jumps removed, with the results that C has."""

import pytest

from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Break, For, If, Reduce, Repeat
from tests.extraction.kernels import A, B, C, Kernel

SIZES = (0, 1, 2, 7, 12)
HEADERS = {
    "int i = 0; i < n; i++": "i: 0 .. n",
    "int i = 2; n >= i; i = 1 + i": "i: 2 .. n + 1",
    "int i = 0; i != n; i++": "i: 0 .. n",
    "int i = 0; !(i >= n); i++": "i: 0 .. n",
    "int i = n - 1; i >= 0; i--": "i: 0 .. n",
    "int i = 0; i < 3 * n; i += 3": "i: 0 .. n",
    "int i = 0; i < n && i < 5; i++": "i: 0 .. min(5, n)",
    "unsigned i = 0; i + 1 < n; i++": "i: 0 .. n - 1",
    "unsigned long i = n; i-- > 0;": "i: 0 .. n",
    "unsigned i = n - 1; i != -1u; i--": "i: 0 .. n",
    "unsigned char i = 0; i < n; i++": "i: 0 .. n",
    "short i = n; i > 0; --i": "i: 0 .. n",
    "int i = n; i--;": "i: 0 .. n",
}


@pytest.mark.parametrize(("header", "loop"), HEADERS.items())
def test_a_counted_loop_goes_up_by_one(header, loop):
    kernel = Kernel("int n, int *a", f"for ({header}) a[i] += i;")
    assert kernel.loops == [loop]
    assert assigned(kernel.scop.body) == {kernel.scop.body[0].counter}
    assert [kernel.run(n, A) for n in SIZES] == [None] * len(SIZES)


@pytest.mark.parametrize(
    ("parameters", "header", "n"),
    [
        ("int n", "unsigned char i = 0; i < n; i++", 256),
        ("unsigned n", "unsigned i = 0; i <= n; i++", 2**32 - 1),
        ("unsigned n", "unsigned i = 0; i < n; i += 4", 2**32 - 2),
        ("unsigned long n", "unsigned long i = 0; i < n - 1; i++", 0),
        ("int n", "unsigned i = 0; i < n; i++", -1),
        ("int n", "int i = 0; i != n; i += 2", 7),
        ("long n", "long i = n; i < -n; i++", 2**63 - 1),
    ],
)
def test_a_counter_that_would_wrap_fails_the_guard(parameters, header, n):
    kernel = Kernel(f"{parameters}, int *a", f"for ({header}) a[i] += 1;")
    assert (kernel.run(n, A), kernel.run(4, A)) == ("wrap", None)


@pytest.mark.parametrize("step", ["s", "*p"])
def test_a_step_may_be_known_only_at_run_time(step):
    kernel = Kernel("int n, int s, const int *p, int *a", f"for (int i = 1; i < n; i += {step}) a[i] += i;")
    outcomes = [kernel.run(n, s, B, A, memory=[(B, "i", s)]) for n, s in [(2, 3), (10, 3), (11, 3), (10, 0), (1, 0)]]
    assert outcomes == [None, None, None, "stride", None]
    assert kernel.run(0, 1, 0, A) is None


@pytest.mark.parametrize(
    "body",
    [
        "for (int *p = a; p < a + n; p++) *p += *b++;",
        "for (int *p = a; p != end; ++p, ++b) *p += *b;",
        "while (a < end) *a++ += *b++;",
        "while (n-- > 0) *a++ += *b++;",
    ],
)
def test_pointers_are_counters(body):
    kernel = Kernel("int n, int *a, int *end, const int *b", body, after=["n", "a", "b"])
    assert {element.rpartition("[")[0] for element in kernel.elements} == {"a", "b"}
    assert assigned(kernel.scop.body[0].body) == set()
    assert [kernel.run(n, A, A + 4 * n, B) for n in SIZES] == [None] * len(SIZES)


@pytest.mark.parametrize("kind", ["int", "unsigned", "long", "unsigned long"])
def test_bounds_may_be_data(kind):
    body = f"for (int i = 0; i < n; i++) for ({kind} k = from[i]; k < from[i + 1]; k++) a[i] += b[k];"
    kernel = Kernel(f"int n, const {kind} *from, const int *b, int *a", body, slots="( , +:a[i])")
    assert len(kernel.loops) == 2
    layout = "5q" if "long" in kind else "5i"
    assert kernel.run(4, C, B, A, memory=[(C, layout, 0, 3, 3, 2, 9)]) is None


def test_a_bound_that_the_loop_changes_is_read_every_time():
    kernel = Kernel("int n, int *a", "for (int i = 0; i < n; i++) for (int j = 0; j < a[i]; j++) a[j] -= 1;")
    assert len(find(kernel.scop.body, Repeat)) == 1
    assert kernel.run(6, A) is None


def test_inner_counters_get_their_last_values_outside_the_nest():
    body = "for (i = 2; i < m; i += 3) for (j = n; j > 0; j--) for (k = 0; k < p; k++) a[k] += j;"
    kernel = Kernel("int m, int n, int p, int i, int j, int k, int *a", body, after=["i", "j", "k"])
    assert all(variable.type.kind == "index" for variable in assigned(kernel.scop.body[:1]))
    assert len(kernel.scop.outputs) == 3
    for sizes in [(0, 3, 3), (9, -1, 3), (9, 3, -1), (3, 1, 1), (9, 2, 4)]:
        assert kernel.run(*sizes, -7, -8, -9, A) is None


@pytest.mark.parametrize("inner", ["int j = 0; j <= i; j++", "int j = i + 1; j < n; j++"])
@pytest.mark.parametrize("store", ["a[k++]", "*a++"])
def test_a_packed_triangle_carries_nothing(inner, store):
    body = f"for (int i = 0; i < n; i++) for ({inner}) {store} = b[i] - b[j];"
    kernel = Kernel("int n, int k, int *a, const int *b", body, after=["k", "a"])
    assert not {output.variable for output in kernel.scop.outputs} & assigned(kernel.scop.body[:1])
    assert [kernel.run(n, 1, A, B) for n in SIZES] == [None] * len(SIZES)
    size = 21 if "<=" in inner else 15
    assert [kernel.run(6, 0, A, A + 4 * gap) for gap in (size - 1, size)] == ["overlap", None]


def test_a_wrapping_state_is_exact_in_its_low_bits():
    body = "for (int i = 0; i < n; i++) { s += 0x9e3779b97f4a7c15; c += 100; a[i] = (s >> 40) + c; }"
    kernel = Kernel("int n, unsigned long s, unsigned char c, int *a", body, after=["s", "c"])
    assert kernel.run(12, 2**63 + 5, 200, A) is None


def test_division_rounds_towards_zero():
    body = """for (int i = lo / 2; i < hi / 2; i++)
        for (int j = i / 3; j < 4 + i % 4; j++) if (j % 2 != -1) a[i * 40 + j] += b[j / d * 9 + i % d];"""
    kernel = Kernel("int lo, int hi, int d, int *a, const int *b", body)
    assert [kernel.run(*sizes, A, B) for sizes in [(-15, 13, 4), (-7, -3, 1), (3, 3, 0)]] == [None] * 3
    assert kernel.run(-15, 13, -2, A, B) == "divisor"


@pytest.mark.parametrize("subscript", ["i * 2654435761u % 64", "(unsigned char)(i * 50)", "(i - 3u) & 15"])
def test_arithmetic_that_is_meant_to_wrap_passes_the_guard(subscript):
    assert (
        Kernel("int n, int *a, const int *b", f"for (int i = 0; i < n; i++) a[i] = b[{subscript}];").run(9, A, B)
        is None
    )


@pytest.mark.parametrize(
    "statement",
    [
        "if (y >= 0 && y < n) a[i] += b[y];",
        "if (y < 0 || y >= n) continue; a[i] += b[y];",
        "if ((unsigned)y < (unsigned)n) a[i] += b[y];",
        "unsigned long z = y; if (z >= n) continue; a[i] += b[z];",
    ],
)
def test_a_padding_test_is_on_indices_and_bounds_the_footprint(statement):
    body = f"for (int i = 0; i < n; i++) for (int r = 0; r < 3; r++) {{ int y = i + r - 1; {statement} }}"
    kernel = Kernel("int n, int *a, const int *b", body)
    (branch,) = find(kernel.scop.body, If)
    assert isinstance(branch.condition.left.left, Poly)
    assert kernel.elements == {"a[i]", "b[i + r - 1]"}
    assert [kernel.run(5, A, A + 4 * gap) for gap in (-5, -4, 4, 5)] == [None, "overlap", "overlap", None]


def test_a_clamp_becomes_a_minimum():
    body = """for (int t = 0; t < n; t += 4) {
        int end = t + 4;
        if (end > n) end = n;
        for (int i = t; i < end; i++) a[i] += b[i + 1]; }"""
    kernel = Kernel("int n, int *a, const int *b", body)
    assert kernel.loops[1] == "i: 4*t .. min(4*t + 4, n)"
    assert [kernel.run(10, A, A + 4 * gap) for gap in (8, 9)] == ["overlap", None]


def test_returns_and_continues_leave_only_inner_breaks():
    helper = """static int find(const int *b, int x) {
        if (x == 0) return -1;
        for (int r = 0; r < 3; r++) for (int s = 0; s < 2; s++) { if (s == r) continue; if (b[r + s] == x) return r; }
        return 9; }"""
    body = """for (int i = 0; i < n; i++) {
        if (b[i] > 1) { a[i] += 1; if (b[i] > 5) continue; a[i] *= 2; }
        a[i] += find(b + i, b[i + 7]); }"""
    kernel = Kernel("int n, int *a, const int *b", body, before=helper)
    assert (len(kernel.loops), len(find(kernel.scop.body, Break))) == (3, 2)
    assert kernel.run(60, A, B) is None


def test_a_loop_with_no_counter_repeats():
    body = "for (int i = 0; i < n; i++) { int x = b[i] + 1; do a[i]++; while ((x = x & 1 ? 3 * x + 1 : x / 2) > 1); }"
    kernel = Kernel("int n, int *a, const int *b", body)
    assert (len(kernel.loops), len(find(kernel.scop.body, Repeat))) == (1, 1)
    assert kernel.run(20, A, B) is None


@pytest.mark.parametrize("header", ["int i = 1; i < n; i *= 2", "float i = 0; i < n; i++", "int i = 0; a[i]; i++"])
def test_a_slot_needs_a_counted_loop(header):
    with pytest.raises(UnmodelledError, match="cannot be counted") as refusal:
        Kernel("int n, int *a", f"for ({header}) a[(int)i] = 1;", slots="(++)")
    assert refusal.value.location.line == 4


def test_slots_name_counters_and_the_elements_of_the_body():
    body = "for (int i = 0; i < n; i++) { int *row = a + i * n; for (int j = 0; j < n; j++) row[i] += b[j], s += 2; }"
    kernel = Kernel("int n, int s, int *a, const int *b", body, slots="(+:s, +:a[i * n + i]; +:s)", after=["s"])
    outer, inner = kernel.scop.slots
    assert [outer.counter, inner.counter] == [loop.counter for loop in find(kernel.scop.body, For)]
    assert inner.reductions[0].targets[0].array == kernel.array("a")
    assert outer.reductions[0].targets[0] in assigned(find(kernel.scop.body, For)[1].body)
    assert kernel.run(4, 1, A, B) is None


def test_a_slot_s_function_becomes_an_operator():
    helper = "static int gcd(int x, int y) { while (y) { int r = x % y; if (!r) return y; x = y, y = r; } return x; }"
    body = "for (int i = 0; i < n; i++) g = gcd(g, 6 * b[i]);"
    kernel = Kernel("int n, int g, const int *b", body, slots="(gcd:g)", before=helper, after=["g"])
    assert [update.operator.name for update in find(kernel.scop.body, Reduce)] == ["gcd"]
    assert kernel.run(9, 36, B) is None
