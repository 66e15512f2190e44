"""The report says what holds each loop back, and in which line."""

import json

import pytest

SOURCE = """\
#include <math.h>
double unseen(double);
void f(int n, float *a, const float *b, const int *key, int *count, long double *wide)
{{
#pragma mdh {slots}
    for (int i = 1; i < n; ++i)
        {body}
}}
"""
CASES = [
    ("", "a[i] = 0.5f * b[i];", []),
    ("", "a[i] = 0.1 * b[i];", [(7, "write 0.1f")]),
    ("", "a[i] = 1e300 * b[i];", []),
    ("", "a[i] = exp(b[i]);", [(7, "call expf")]),
    ("", "a[i] = a[i - 1] * b[i];", []),
    ("", "a[i] = b[i] / a[i - 1];", [(6, "iteration i=1 writes a[1], which iteration i=2 then reads")]),
    ("", "a[i] = b[key[i]];", [(6, "give the loop a slot")]),
    ("(+:count[key[i]])", "count[key[i]] += 1;", []),
    ("(+:a[key[i]]) exact", "a[key[i]] += 1;", [(6, "may update the same a[key[i]]")]),
    ("()", "a[i] = expf(b[3 * i]);", [(6, "b[3*i] is slow in lanes")]),
    ("()", "a[i] = unseen(b[i]);", [(6, "not vectorised: it calls a function")]),
    ("()", "for (int k = 0; k < key[i]; ++k) a[i] *= a[i];", [(6, "line 7 runs a different number"), (7, "loop k")]),
    ("", "wide[i] *= 2;", [(6, "line 7 has a type")]),
]


@pytest.mark.parametrize(("slots", "body", "expected"), CASES)
def test_advice(folder, slots, body, expected):
    folder.write("a.c", SOURCE.format(slots=slots, body=body))
    report = folder.mdhcc("--mdh-report=json", "-march=native", "-fsyntax-only", "a.c").succeeded().stdout
    [region] = json.loads(report)["regions"]
    found = [(remark["line"], remark["text"]) for remark in region["advice"]]
    assert len(found) == len(expected), found
    for (line, text), (expected_line, words) in zip(found, expected, strict=True):
        assert (line, words in text) == (expected_line, True), found


def test_a_struct_of_pointers_gets_plain_words(folder):
    source = """struct cell { float part[9]; };
struct grid { unsigned long n; struct cell *cells; float *out; };
void f(struct grid *g) {
#pragma mdh ()
    for (unsigned long i = 0; i < g->n; ++i)
        g->out[i] = __builtin_expf(g->cells[i].part[0] + g->cells[i].part[7]);
}
"""
    folder.write("a.c", source)
    report = folder.mdhcc("--mdh-report", "-march=native", "-fsyntax-only", "a.c").succeeded().stdout
    assert "'g.out' and the pointer 'g.out' do not overlap" in report
    assert report.count("is slow in lanes") == 1 and "done" not in report
