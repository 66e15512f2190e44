"""What the front end rejects or refuses, and where it points."""

import pytest

from mdhcc.frontend.semantics.target import Target
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError
from tests.frontend.units import marked, outcome_of, regions_of

OPERATORS = "float add(float a, float b) { return a + b; } int neg(int a) { return -a; } int join(int, int);"
BIG_ENDIAN = 'struct s { int v; }; typedef struct s __attribute__((scalar_storage_order("big-endian"))) t; t *p;'


@pytest.mark.parametrize(
    ("directive", "message", "token"),
    [
        ("(+:y[0]", "never closed", "("),
        ("(+)", "malformed slot", "+"),
        ("(-:y[0])", "unknown operator '-'", "-"),
        ("(mean:y[0])", "unknown operator 'mean'", "mean"),
        ("(neg:y[0])", "not an operator", "neg"),
        ("(join:y[0])", "different type", "join"),
        ("(add:y[0])", "does not call it", "add"),
        ("(+:total)", "'total' is not declared", "total"),
        ("(+:y[0] y[1])", "not an lvalue", "y"),
        ("(+:n + 1)", "not an lvalue", "n"),
        ("(+:table)", "not a value", "table"),
        ("(++, ++)", "2 slots, but the nest has 1 loop", "++"),
        ("exakt", "unknown clause 'exakt'", "exakt"),
        ("exact exact", "given twice", "exact"),
        ("exact(1)", "takes no arguments", "exact"),
        ("temp", "needs arguments", "temp"),
        ("temp(z)", "'z' is not declared", "z"),
        ("target(fpga)", "unknown target", "fpga"),
        ("sizes(n)", "a name and a number", "n"),
        ("sizes(n=5, n=6)", "given twice", "n"),
        ("schedule(tile)", "expected something like", "tile"),
    ],
)
def test_a_malformed_directive_is_an_error(directive, message, token):
    error = outcome_of(marked("y[0] += x[i];", directive, before=OPERATORS + "int table[4];"))
    assert isinstance(error, SourceError)
    assert message in error.message
    assert (error.location.line, error.location.token) == (3, token)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("#pragma mdh\nint x;", "outside any function"),
        ("#pragma mdh\nvoid f(void) { for (;;); }", "outside any function"),
        ("void f(void) {\n#pragma mdh\n}", "no loop or block"),
        ("void f(void) {\n#pragma mdh\nint i; for (;;); }", "no loop or block"),
        ("void f(void) {\n#pragma scop\nfor (;;); }", "has no 'endscop'"),
        ("void f(void) { for (;;);\n#pragma endscop\n}", "closes no 'scop'"),
        ("void f(void) {\n#pragma mdh\n#pragma mdh exact\nfor (;;); }", "has a directive already"),
        ("void f(void) {\n#pragma mdh\n{\n#pragma mdh (,)\nfor (;;); } }", "2 slots"),
    ],
)
def test_a_misplaced_directive_is_an_error(source, message):
    error = outcome_of(source)
    assert isinstance(error, SourceError)
    assert message in error.message


@pytest.mark.parametrize(
    ("before", "body", "directive", "message"),
    [
        ("", "if (x[i]) break;", "", "'break' leaves the outermost loop"),
        ("", "for (int j = 0; j < n; j++) break;", "(,)", "'break' leaves a slotted loop"),
        ("", "switch (i) { case 1: if (n) break; x[i] = 1; }", "", "'break' leaves a 'switch'"),
        ("", "switch (i) { case 1: if (n) { case 2: x[i] = 1; } }", "", "'case'"),
        ("", "switch (i) { case 1:; int t[99]; break; case 2: t[i] = 1; }", "", "'t'"),
        ("", "switch (i) { case 1: if (0) { case 2: x[i] = 1; } }", "", "'case'"),
        ("", "switch (i) { case 1: break; while (n) { default: x[i] = 1; } }", "", "'case'"),
        ("", "return;", "", "'return'"),
        ("", "goto end; end:;", "", "'goto'"),
        ("", '__asm__("nop");', "", "inline assembly"),
        ("", "static int calls; calls++;", "", "'static'"),
        ("", "x[i] = *(volatile float *)y;", "", "'volatile'"),
        ("_Atomic int count;", "count++;", "(++)", "'_Atomic'"),
        ("", "x[i] = (__int128)i;", "", "'__int128'"),
        ("", "x[i] = __builtin_readcyclecounter();", "", "'__builtin_readcyclecounter'"),
        ("", 'char text[4] = "abc";', "", "string"),
        ("", "int t[2] = {1, [0] = 2};", "", "overrides"),
        ("struct p { int a, b; } p;", "struct p t[1] = {p, [0].a = 2};", "", "overrides"),
        ("", "union { int a; char b; } u = {.a = -1, .b = 2};", "", "overrides"),
        ("", "int t[2][n], k = 0; x[i] = sizeof t[k++];", "", "side effect in a variable-length type"),
        ("", "int t[2][n], k = 0; __typeof__(t[k++]) row;", "", "side effect in a variable-length type"),
        ("", "struct { int t[n++]; } *p;", "", "side effect in a variable-length type"),
        ("", "int k = i; __typeof__(int[k]) t; k++;", "", "cannot find the length"),
        ("enum a { A } a; enum b { B };", "x[i] = _Generic(a, enum b: 1, default: 2);", "", "compatible"),
        ("typedef int q __attribute__((mode(SI)));", "x[i] = _Generic(i, q: 1, default: 2);", "", "compatible"),
        ("typedef __attribute__((packed)) enum { A } e;", "x[i] = (e)i;", "", "'packed'"),
        ("enum __attribute__((packed)) e; enum e { A };", "x[i] = (enum e)i;", "", "'packed'"),
        ("struct { char c;\n#pragma pack(1)\nint v; } *p;", "x[i] = p->v;", "", "'#pragma pack'"),
        (BIG_ENDIAN, "x[i] = p->v;", "", "'scalar_storage_order'"),
        ("#pragma weak g\nint g(void) { return 1; }", "x[i] = g();", "", "'g' may have side effects"),
        ('double tan(double) __asm__("cos");', "x[i] = tan(i);", "", "'tan' may have side effects"),
        ("struct bits { int low : 3; } flags;", "x[i] = flags.low;", "", "bit-field"),
        ("struct __attribute__((packed)) s { char c; int v; } *p;", "x[i] = p->v;", "", "'packed'"),
        ("#pragma pack(1)\nstruct s { char c; int v; } *p;", "x[i] = p->v;", "", "'#pragma pack'"),
        ("typedef float v4 __attribute__((vector_size(16))); v4 v;", "v += v;", "", "'vector_size'"),
        ("float unseen(float);", "x[i] = unseen(i);", "", "'unseen' may have side effects"),
        ("float sum(int, ...);", "x[i] = sum(1, i);", "(++)", "no fixed list"),
        ("float sqrtf(int);", "x[i] = sqrtf(i);", "", "'sqrtf' may have side effects"),
        ("__attribute__((weak)) int g(void) { return 1; }", "x[i] = g();", "", "'g' may have side effects"),
        ("int g(int v) { return v ? g(v - 1) : 0; }", "x[i] = g(i);", "", "'g' is recursive"),
        ("#include <stdio.h>", "fputc(i, stdout);", "(++)", "'fputc' does I/O"),
        ("#include <stdio.h>\nvoid g(int v) { putchar(v); }", "g(i);", "(++)", "through 'g'"),
        ("#include <stdlib.h>", "x[i] = rand();", "(++)", "'rand' keeps a state"),
        ("#include <stdlib.h>", "if (x[i]) exit(1);", "(++)", "'exit' leaves the region"),
        ("#include <assert.h>", "assert(x[i]);", "(++)", "'assert'"),
        ("#include <errno.h>", "errno = 0;", "(++)", "'errno'"),
    ],
)
def test_what_is_not_modelled_is_named_at_its_line(before, body, directive, message):
    refusal = outcome_of(marked(body, directive, before))
    assert isinstance(refusal, UnmodelledError)
    assert message in refusal.message
    assert refusal.location.line == 5


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (marked("x[i] = 0;"), ("-ftrapv",), "-ftrapv"),
        (marked("x[i] = 0;"), ("-fpack-struct=2",), "-fpack-struct=2"),
        (marked("x[i] = 0;", before='#pragma GCC optimize ("O2", "-frounding-math")'), (), "'rounding-math'"),
        (marked("x[i] = 0;", before='void g(void) __attribute__((optimize("trapv")));'), (), "'trapv'"),
        (marked("x[i] = 0;", before="#pragma STDC FENV_ACCESS ON"), (), "FENV_ACCESS"),
        (marked("x[i] = 0;", before="#pragma clang fp eval_method(double)"), (), "eval_method"),
        (marked("x[i] = (int[]){1, 2}[i];"), (), "compound literal"),
        (marked("x[i] = (int[2]){1, 2}[i];"), (), "compound literal"),
        (marked("x[i] = g();", before="int n; int g(void) { return n; }"), (), "'n' is hidden"),
        (marked("x[i] = log(i);", "", "#include <math.h>\n#include <errno.h>", after="*y = errno;"), (), "'errno'"),
        (marked("static const float t[] = {1, 2}; *p = t;", parameters="int n, const float **p"), (), "'t' may be"),
        (marked("x[i] = 0;", "\n#pragma omp for"), ("-fopenmp",), "enclosing team"),
        (marked("x[i] = 0;", "\n#pragma omp parallel for ordered"), ("-fopenmp",), "parallel for ordered"),
        (marked("if (x[i]) s = 1;", "\n#pragma omp simd reduction(+:s)", "int s;"), ("-fopenmp",), "more than update"),
        (marked("x[i] = 0;", "\n#pragma omp parallel for if(g())", "int g(void);"), ("-fopenmp",), "side effect"),
        (marked("#pragma omp atomic\n*x += 1;"), ("-fopenmp",), "'#pragma omp atomic'"),
    ],
)
def test_other_refusals(source, flags, message):
    refusal = outcome_of(source, flags)
    assert isinstance(refusal, UnmodelledError)
    assert message in refusal.message


@pytest.mark.parametrize(
    ("macros", "flags", "is_refused"),
    [
        ({"__FLT_EVAL_METHOD__": "-1"}, ["-mfpmath=both"], True),
        ({"__clang__": "1"}, ["-ffp-eval-method=double"], True),
        ({"__clang__": "1"}, ["-ffp-model=strict"], True),
        ({"__clang__": "1"}, ["-ffp-model=strict", "-ffp-model=precise"], False),
    ],
)
def test_flags_that_change_rounding_are_refused(macros, flags, is_refused):
    assert bool(Target(macros, flags).refusal) == is_refused


def test_a_loop_that_an_outer_construct_collapses_is_refused():
    source = """void f(int n, int x[n][n]) {
        #pragma omp parallel for collapse(COUNT)
        for (int i = 0; i < n; i++)
            #pragma mdh
            for (int j = 0; j < n; j++) x[i][j] = 0;
    }"""
    assert "tied to the marked loop" in outcome_of(source.replace("COUNT", "2"), ("-fopenmp",)).message
    assert outcome_of(source.replace("COUNT", "1"), ("-fopenmp",)).body


@pytest.mark.parametrize(
    ("before", "inside", "after", "message"),
    [
        ("", "int s = 0; s++;", "*x = s;", "'s' is declared in the range"),
        ("", "typedef int word;", "word w;", "'word' is declared in the range"),
        ("", "int t[99]; t[0] = 1; x = t;", "n = *x;", "'t' may be used"),
        ("if (n)", "x[0] = 1; x[1] = 2;", "", "only the first statement"),
    ],
)
def test_a_range_that_braces_would_change_is_refused(before, inside, after, message):
    refusal = outcome_of(f"void f(int n, int *x) {{ {before}\n#pragma scop\n{inside}\n#pragma endscop\n{after} }}")
    assert isinstance(refusal, UnmodelledError)
    assert message in refusal.message


DOUBLING = "int g0(int v) { return v; }" + "".join(
    f"int g{level + 1}(int v) {{ return g{level}(v) + g{level}(v + 1); }}" for level in range(40)
)


@pytest.mark.parametrize(
    ("before", "value", "message"),
    [
        (DOUBLING, "g40(i)", "over 10000 operations"),
        ("", " + ".join(["i"] * 3000), "over 1000 levels"),
        ("", "(" * 5000 + "i" + ")" * 5000, "over 256 deep"),
    ],
    ids=["inlining", "sum", "parentheses"],
)
def test_a_huge_region_is_refused_with_its_limit(before, value, message):
    (region,) = regions_of(marked(f"x[i] = {value};", before=before))
    assert message in region.outcome.message
