"""What a lowered region tells the later stages."""

import pytest

from mdhcc.frontend.lowered import Advance, Combination, Inlined, Loop, LoweredRegion, Memory
from mdhcc.frontend.unit import directive_count, regions
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Call, Cast, Const
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import FLOAT32, UINT8
from mdhcc.polyhedral.model.statements import Assign, Local
from tests.frontend.units import lowered, marked, predefined, preprocess, regions_of


def texts(captures):
    return sorted(capture.text for capture in captures)


def stores(region):
    return [assignment.target for assignment in find(region.body, Assign) if isinstance(assignment.target, Memory)]


def test_variables_that_a_pointer_can_reach_are_objects():
    region = lowered("""float table[9], gain; extern float other[] __attribute__((weak)); void keep(int *);
        void f(int n, int m, float *x) { keep(&m);
        #pragma mdh
        for (int i = 0; i < n + m; i++) x[i] = table[i] * gain + other[i]; }""")
    assert texts(region.inputs) == ["&gain", "&m", "n", "other", "table", "x"]
    assert texts(c for c in region.inputs if c.variable in region.objects) == ["&gain", "&m", "table"]


@pytest.mark.parametrize(
    ("before", "after", "outputs"),
    [
        ("", "", []),
        ("", "*x = t;", ["t"]),
        ("", "t = 1; *x = t;", []),
        ("", "if (n) t = 1; *x = t;", ["t"]),
        ("", "for (i = 0; i < n; i++) x[i] = 0;", []),
        ("while (n--) { *x = t;", "}", ["t"]),
        ("again: *x = t;", "if (n) goto again;", ["i", "t"]),
        ("", "\n#pragma omp parallel num_threads(t)\n;", ["t"]),
        ("", "\n#pragma omp parallel for\nfor (i = 0; i < n; i++); *x = i;", ["i"]),
    ],
)
def test_only_what_may_be_read_later_is_an_output(before, after, outputs):
    loop = "\n#pragma mdh\nfor (i = 0; i < n; i++) x[i] = t = i;"
    region = lowered(f"void f(int n, int *x) {{ int i, t = 0; {before} {loop} {after} }}", ("-fopenmp",))
    assert texts(region.outputs) == outputs


def test_a_variable_that_a_team_shares_is_not_copied_back():
    source = """void f(int n, int *x) { int found = 0;
        #pragma omp parallel CLAUSE
        #pragma mdh
        for (int i = 0; i < n; i++) if (x[i]) found = 1;
        *x = found; }"""
    assert "&found" in texts(lowered(source.replace("CLAUSE", ""), ("-fopenmp",)).inputs)
    assert texts(lowered(source.replace("CLAUSE", "reduction(|:found)"), ("-fopenmp",)).outputs) == ["found"]


@pytest.mark.parametrize(("change", "uses_sizeof"), [("", False), ("n++;", True)])
def test_a_stride_is_its_length_expression_while_that_holds(change, uses_sizeof):
    region = lowered(marked("a[i][0] = 0;", parameters="int n, float a[n][n + 1]", after=change))
    assert any("sizeof" in text for text in texts(region.inputs)) == uses_sizeof
    stride = stores(region)[0].address.pointer.stride
    assert ("n" in map(str, stride.variables)) != uses_sizeof


def test_a_subscript_has_its_extent_unless_the_array_ends_a_struct():
    region = lowered(marked("s->a[i] = s->b[i];", before="struct { int a[5], b[1]; } *s;"))
    assert [advance.extent and advance.extent.value for advance in find(region.body, Advance)] == [5, None]


def test_layouts_become_facts():
    region = lowered(marked("x[i] = p[i].v;", before="typedef struct { char c; double v; } T; T *p;"))
    assert region.facts == ("sizeof(T) == 16", "__builtin_offsetof(T, v) == 8")


def test_helpers_leave_no_memory_behind():
    helpers = "typedef struct { float v[2]; } T; void add(T *to, float e) { to->v[1] += e; } static const int K = 3;"
    region = lowered(marked("T t = {0}; add(&t, x[i] * K); y[i] = t.v[1];", before=helpers))
    assert not find(region.body, Local)
    assert texts(region.inputs) == ["n", "x", "y"]


def test_a_small_function_stays_an_expression():
    helper = "int min(int a, int b) { return a < b ? a : b; }"
    region = lowered(marked("for (int j = 0; j < min(i, 8); j++) x[j] = 0;", before=helper))
    assert not find(region.body, Inlined)


@pytest.mark.parametrize(
    ("header", "wraps"),
    [("j < n; j++", False), ("j >= 0; j--", False), ("j <= n; j++", True), ("j < n; j++, j++", True)],
)
def test_where_overflow_is_defined_a_step_wraps_unless_its_condition_leaves_room(header, wraps):
    region = lowered(marked(f"for (int j = i; {header}) x[j] = 0;", before='#pragma GCC optimize "wrapv"'))
    assert any(find(loop.step, Cast) for loop in find(region.body, Loop)) == wraps


@pytest.mark.parametrize(("version", "size"), [("12", 4), ("13", 8)])
def test_a_wide_constant_widens_the_others_of_its_enumeration_from_gcc_13_on(version, size):
    source = preprocess(marked("x[i] = sizeof ONE;", before="enum { ONE = 1, WIDE = 1L << 32 };"))
    (region,) = regions(source, predefined() | {"__GNUC__": version})
    assert Const(FLOAT32, float(size)) in find(region.outcome.body, Const)


def test_a_square_is_a_product_and_other_powers_are_calls():
    region = lowered(marked("x[i] = pow(y[i], 2) + powf(y[i], 3);", before="#include <math.h>"))
    assert [call.function for call in find(region.body, Call)] == ["powf"]


@pytest.mark.parametrize(
    ("call", "element"),
    [
        ("memset(x, 0, n * sizeof *x)", FLOAT32),
        ("memcpy(x, y, 4 * n * n)", FLOAT32),
        ("memset(x, 0, n)", UINT8),
        ("memset(x, 1, 4 * n)", UINT8),
    ],
)
def test_bulk_calls_go_by_elements_where_they_can(call, element):
    region = lowered(marked(f"{call};", before="#include <string.h>"), ("-O2", "-D_FORTIFY_SOURCE=2"))
    assert [store.type for store in stores(region)] == [element]


def test_claims_name_the_body_s_own_targets():
    body = """for (int j = 0; j < n; j++) x[j] = 0;
        for (int j = 0; j < n; j++) { float *row = y + j; row[0] += 1; }"""
    region = lowered(marked(body, "( , +:row[0])"))
    outer, clearing, summing = find(region.body, Loop)
    assert outer.claim.reductions == ()
    assert clearing.claim is None
    (reduction,) = summing.claim.reductions
    assert (reduction.operator, reduction.spelling, reduction.targets) == ("+", "row[0]", (stores(region)[1],))


def test_a_user_operator_is_kept_whole():
    operator = "typedef struct { float v; int at; } T; T best; T pick(T a, T b) { return b.v > a.v ? b : a; }"
    region = lowered(marked("best = pick(best, (T){x[i], i});", "(pick:best)", operator))
    (combination,), (loop,) = find(region.body, Combination), find(region.body, Loop)
    assert combination.targets == loop.claim.reductions[0].targets
    assert len(combination.fold.state) == len(combination.operands) == 2


def test_clauses():
    directive = "exact tf32 target(openmp) temp(x, y) sizes(n=10) schedule(tile(i:4); parallel(i))"
    clauses = lowered(marked("x[i] = y[i];", directive)).clauses
    assert (clauses.exact, clauses.tf32, clauses.target) == (True, True, "openmp")
    assert (clauses.temp, clauses.sizes) == (("x", "y"), (("n", 10),))
    assert [(c.name, c.arguments) for c in clauses.schedule] == [("tile", (("i", "4"),)), ("parallel", (("i",),))]


def test_exact_holds_where_a_function_is_inlined():
    helper = "void g(int n, float *x) {\n#pragma mdh exact\nfor (int k = 0; k < n; k++) *x += k; }"
    _, caller = regions_of(marked("g(n, x + i);", before=helper))
    assert caller.outcome.clauses.exact


NESTED = """void stop(void); void f(int n, float *x) {
#pragma scop
#pragma mdh (++)
for (int i = 0; i < n; i++) x[i] = 1;
BETWEEN
#pragma mdh (++)
for (int i = 0; i < n; i++) x[i] += 1;
#pragma endscop
}"""


def test_a_block_takes_in_its_marked_nests():
    (region,) = regions_of(NESTED.replace("BETWEEN", ""))
    assert (region.directive, region.closing, region.location.line) == (0, 3, 2)
    assert all(loop.claim for loop in find(region.outcome.body, Loop))
    assert [inner.directive for inner in region.inner] == [1, 2]


def test_the_nests_of_a_refused_block_are_regions():
    found = regions_of(NESTED.replace("BETWEEN", "stop();"))
    assert [(region.directive, type(region.outcome)) for region in found] == [
        (0, UnmodelledError),
        (1, LoweredRegion),
        (2, LoweredRegion),
    ]


def test_a_line_of_a_raw_string_is_no_directive():
    source = marked("x[i] = 0;", before='const char *text = R"x(}\n#pragma mdh )"\n)x";')
    assert directive_count(preprocess(source)) == 1
    assert lowered(source).body


@pytest.mark.parametrize("flags", [("-std=gnu99",), ("-std=c2x", "-O2"), ("-fopenmp", "-O2", "-ffast-math")])
def test_real_headers_and_extensions_may_surround_a_region(host, flags):
    names = "assert complex ctype inttypes math pthread signal stdarg stdatomic stddef stdio stdlib string time wchar"
    headers = "#define _GNU_SOURCE\n" + "".join(f"#include <{name}.h>\n" for name in names.split())
    before = f"{headers}int global;\n#pragma omp threadprivate(global)\n#pragma omp declare simd\n"
    after = """va_list list; va_start(list, y); *x = va_arg(list, int); atomic_int a = 0; atomic_fetch_add(&a, 1);
        struct sigaction s = {.sa_handler = SIG_IGN}; void *to = &&end; goto *to; end: assert(isalpha(n));
        __asm__ volatile("" : "+r"(n)); wchar_t *w = L"a" "b"; n = offsetof(struct tm, tm_year) ?: 1;"""
    source = marked("x[i] = expf(y[i]) + (uint8_t)i;", "", before, "int n, float *x, float *y, ...", after)
    (region,) = regions_of(source, flags, host)
    assert [call.function for call in find(region.outcome.body, Call)] == ["expf"]


def test_type_generic_math_picks_the_variant(host):
    source = marked("x[i] = sqrt(y[i]) + sqrt(i) + fmax(y[i], 1.0);", before="#include <tgmath.h>")
    (region,) = regions_of(source, host=host)
    assert [call.function for call in find(region.outcome.body, Call)] == ["sqrtf", "sqrt", "fmax"]
