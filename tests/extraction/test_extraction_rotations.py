"""Time loops that take their buffers in turn come out over plain arrays, however they are spelt."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.model.dataflow import assigned, loads, stores
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import For, Local, Repeat
from tests.extraction.kernels import A, B, C, D, Kernel, at
from tests.toolchain import Builds

TABLE = at(0)
PARAMETERS = "int steps, int k, int n, unsigned *a, unsigned *b, unsigned *c, unsigned *d, unsigned **u"
HELPERS = """
#define SWAP(x, y) do { __typeof__(x) kept = x; x = y; y = kept; } while (0)
#define STEP(in, out) for (int i = 1; i < n - 1; i++) (out)[i] = (in)[i - 1] + 3 * (in)[i + 1] + 1;
static void swap(unsigned **x, unsigned **y) { unsigned *z = *x; *x = *y; *y = z; }
"""
TIME = "for (int t = 0; t < steps; t++)"
COUNTED = {
    "temporary": ("", TIME + "{ STEP(a, b) unsigned *old = a; a = b; b = old; }"),
    "function": ("", TIME + "{ swap(&a, &b); STEP(a, b) }"),
    "in the header": ("", "for (int t = steps; t > 0; t--, swap(&a, &b)) STEP(a, b)"),
    "three": ("", TIME + "{ STEP(a, c) STEP(b, a) SWAP(a, b); SWAP(b, c); }"),
    "pairs": ("", TIME + "{ STEP(a, b) STEP(c, d) SWAP(a, b); SWAP(c, d); }"),
    "halves": ("", "{ b = a + n; " + TIME + "{ STEP(a, b) SWAP(a, b); } }"),
    "while": ("int t = 0;", "while (t < steps) { STEP(a, b) SWAP(a, b); t++; }"),
    "countdown": ("", "while (steps-- > 0) { STEP(a, b) SWAP(a, b); }"),
    "do": ("int t = 0;", "do { STEP(a, b) SWAP(a, b); } while (++t < steps);"),
    "do, stepped in the body": ("", "do { k++; STEP(a, b) SWAP(a, b); } while (k <= steps);"),
    "parity": ("", TIME + "{ unsigned *in = t % 2 ? a : b, *out = t % 2 == 0 ? a : b; STEP(in, out) }"),
    "parity from any start": ("", "for (int t = k; t < steps; t++) { if (t & 1) STEP(a, b) else STEP(b, a) }"),
    "table": ("", TIME + "STEP(u[t & 1], u[(t + 1) % 2])"),
    "toggled table": ("", TIME + "{ STEP(u[k], u[!k]) k ^= 1; }"),
    "toggled plane": ("int now = 1;", TIME + "{ STEP(a + now * n, a + (1 - now) * n) now = 1 - now; }"),
    "three planes": ("", TIME + "{ STEP(a + k * n, a + (k + 1) % 3 * n) k = (k + 1) % 3; }"),
    "result used": ("", "{" + TIME + "{ STEP(a, b) SWAP(a, b); } STEP(a, c) STEP(c, b) }"),
    "local array": ("", TIME + "{ unsigned w[80] = {0}; STEP(a, w) STEP(w, b) SWAP(a, b); }"),
}
CONVERGING = {
    "while": ("", "while (steps * steps > k) { STEP(a, b) SWAP(a, b); k += 1 + b[1] % 4; }"),
    "do": ("", "do { STEP(a, b) SWAP(a, b); k += 1 + a[1] % 4; } while (k < 2 * steps);"),
    "both": ("", "for (int t = 0; t < steps && k < 7; t++) { STEP(a, b) SWAP(a, b); k += a[1] % 4; }"),
    "break": ("", "{" + TIME + "{ STEP(a, b) if (b[2] % 5 == 0) break; SWAP(a, b); } STEP(b, c) STEP(c, a) }"),
    "forever": ("", "{ for (;;) { STEP(a, b) SWAP(a, b); if (++k >= steps) break; } STEP(a, c) STEP(c, b) }"),
    "parity": ("int t = 0;", "while (t * t < 3 * steps) { STEP(t % 2 ? a : b, t & 1 ? b : a) t++; }"),
}


def rotating(setup, body):
    kernel = Kernel(PARAMETERS, body, before=HELPERS, after=("a", "b", "c", "d", "k", "steps"), setup=setup)
    for steps, k in (-1, 1), (0, 0), (1, 1), (2, 1), (3, 0), (4, 0):
        assert kernel.run(steps, k, 6, A, B, C, D, TABLE, memory=[(TABLE, "2P", A, B)]) is None
    return kernel


def is_plain(kernel):
    elements = loads(kernel.scop.body) + stores(kernel.scop.body)
    return all(element.array.storage is not Storage.UNKNOWN for element in elements)


@pytest.mark.parametrize("name", COUNTED)
def test_a_counted_time_loop_is_unrolled_by_its_period(name):
    kernel = rotating(*COUNTED[name])
    time = find(kernel.scop.body, For)[0]
    assert is_plain(kernel) and not find(kernel.scop.body, Repeat)
    assert {v for v in assigned((time,)) if v.type == POINTER} == {local.base for local in find(time, Local)}
    assert all(subscript.variables.isdisjoint([time.counter]) for e in stores((time,)) for subscript in e.subscripts)


@pytest.mark.parametrize("name", CONVERGING)
def test_so_is_one_that_data_end(name):
    assert is_plain(rotating(*CONVERGING[name]))


@pytest.mark.parametrize(
    "body",
    [
        TIME + "{ STEP(a, b) if (b[1] & 2) SWAP(a, b); }",
        TIME + "{ STEP(a, b) if (t == 2) continue; SWAP(a, b); }",
        TIME + "{ STEP(a, b) SWAP(a, b); a++; }",
        "for (int s = 0; s < 3; s++) { " + TIME + "{ STEP(a, b) SWAP(a, b); } STEP(a, c) }",
        "{" + TIME + "{ STEP(a, b) b = c; if (a[1] & 1) break; b = a; a = d; d = b; b = c; } STEP(a, b) }",
    ],
)
def test_an_uneven_rotation_is_still_right(body):
    rotating("", body)


def test_the_guard_keeps_the_buffers_apart():
    kernel = Kernel(PARAMETERS, COUNTED["temporary"][1], before=HELPERS)
    assert [kernel.run(3, 0, 6, A, A + shift, C, D, 0) for shift in (0, 20, 24)] == ["overlap", "overlap", None]


def test_the_guard_reads_only_the_rows_that_the_steps_taken_do():
    body = TIME + "{ STEP(u[0], v[1]) STEP(u[2], v[1]) SWAP(u, v); }"
    kernel = Kernel("int steps, int n, unsigned **u, unsigned **v", body, before=HELPERS)
    memory = [(TABLE, "6P", A, B, C, B, D, B)]
    assert is_plain(kernel)
    assert [kernel.run(steps, 6, TABLE, TABLE + 24, memory=memory) for steps in (1, 2)] == [None, "overlap"]


def test_a_toggle_has_to_start_in_its_range():
    kernel = Kernel(PARAMETERS, TIME + "{ STEP(a + k * n, b) k = !k; }", before=HELPERS)
    assert [kernel.run(3, k, 6, A, B, C, D, 0) for k in (1, 2)] == [None, "wrap"]


@pytest.mark.parametrize(
    ("setup", "start"),
    [
        ("int t; t = 1; n++;", "1"),
        ("int t = 1; if (n) t = 2;", "t"),
        ("int t = 2; if (n) goto in; t = 1; in:;", "t"),
        ("int t = 1; for (int again = 0; again < 2; again++)", "t"),
    ],
)
def test_a_counter_that_is_set_just_before_the_region_has_a_known_start(setup, start):
    kernel = Kernel("int n, int *a", "do a[t] += t; while (++t < n);", setup=setup)
    assert str(find(kernel.scop.body, For)[0].start) == start


def test_the_generated_code_has_threads(tmp_path):
    builds = Builds(Path(__file__).with_name("time_loops.c"), "gcc", tmp_path, ("--mdh-exact", "-march=native"))
    (outcome,) = builds.build_and_compare(threads=("2",))
    assert [(line.path, line.threads) for line in outcome.trace[-5:]] == [("openmp", 2)] * 5
