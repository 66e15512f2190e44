"""The `data` directive: what it accepts, and that the line that replaces it keeps the program's meaning."""

import re
from pathlib import Path

import pytest

from mdhcc.backends.data_blocks import opening
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import IgnoredDataError
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import DataBlock
from tests.frontend.units import outcome_of, regions_of
from tests.toolchain import run

RUNTIME = """#include <stdio.h>
struct mdh_section { const void *start; long bytes; };
static void *mdh_enter_data(const char *place, long count, const struct mdh_section *sections) {
  printf("enter");
  for (long at = 0; at < count; at++) printf(" %ld+%ld", (long)sections[at].start % 512, sections[at].bytes);
  return puts(""), (void)place, (void *)0;
}
static void mdh_leave_data(void **block) { puts("leave"), (void)block; }
#line 1
"""
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wcast-qual", "-Wpedantic", "-Werror", "-Wno-unknown-pragmas"]
LOOP = "for (int i = 0; i < n; i++) x[i] = 0;"


def function(body):
    """Each `@...@` is a directive."""
    text = re.sub("@(.*?)@", r"\n#pragma mdh \1\n", body)
    return f"float t[4][8]; void f(int n, float *x, float a[9], float **rows, void *raw) {{ {text} }}"


def output_of(text, host, folder):
    (folder / "unit.c").write_text(text)
    run([host, "-O1", "-std=c99", *WARNINGS, "unit.c", "-o", "unit"], folder).succeeded()
    return run(["./unit"], folder).succeeded().stdout.splitlines()


def test_a_block_lasts_as_long_as_its_statement(host, tmp_path):
    source = Path(__file__).with_name("data_blocks.c").read_text()
    openings = [opening(region.outcome) for region in regions_of(source, host=host)]
    replaced = re.sub("#pragma mdh.*", lambda _: openings.pop(0), source)
    entered, printed = [], []
    for line in output_of(RUNTIME + replaced, host, tmp_path):
        word, _, rest = line.partition(" ")
        if word == "enter":
            entered.append(rest)
        elif word == "leave":
            entered.pop()
        else:
            assert rest == entered[-1] if word == "expect" else int(rest[0]) == len(entered), line
            printed.append(line)
    assert printed == output_of(source, host, tmp_path)


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        (f"@data(x[0:n])@ {{ void g(void); g(); @()@ {LOOP} }}", [DataBlock, LoweredRegion]),
        (f"@data(x[0:n])@ @()@ {LOOP}", [DataBlock, LoweredRegion]),
        (f"@exact@ {{ @data(x[0:n])@ {LOOP} }}", [LoweredRegion]),
        (f"@()@ @data(x[0:n])@ {LOOP}", [LoweredRegion]),
        (f"@data(x[0:n])@\n#pragma scop\n{LOOP} {LOOP}\n#pragma endscop\n", [IgnoredDataError, LoweredRegion]),
    ],
)
def test_a_block_is_no_region(body, kinds):
    assert [type(region.outcome) for region in regions_of(function(body))] == kinds


def test_a_section_reads_what_a_region_has_computed():
    counting = "int k = 0; @exact@ for (int i = 0; i < n; i++) k += x[i] > 0;"
    region, _ = regions_of(function(f"{counting} @data(x[0:k])@ {{}}"))
    assert [output.text for output in region.outcome.outputs] == ["k"]


@pytest.mark.parametrize(
    ("directive", "message", "token"),
    [
        ("data(z[0:n])", "'z' is not declared", "z"),
        ("data(x[0:m])", "'m' is not declared", "m"),
        ("data(n[0:1])", "not an array or a pointer", "n"),
        ("data(f[0:1])", "not an array or a pointer", "f"),
        ("data(x)", "length of 'x' is not known", "x"),
        ("data(a)", "length of 'a' is not known", "a"),
        ("data(x[1:])", "length of 'x' is not known", "x"),
        ("data(raw[0:n])", "have no size", "raw"),
        ("data(x[0:1.5])", "not an integer", "1.5"),
        ("data(x[0:n++])", "side effect", "n"),
        ("data(x[0:n:2])", "not an expression", "n"),
        ("data(x[0:n][0:n])", "fewer dimensions", "x"),
        ("data(t[0:n][0:4])", "not contiguous", "t"),
        ("data(t[0:n][1:])", "not contiguous", "t"),
        ("data(t[0:n][1])", "expected an array section", "t"),
        ("data(t,)", "expected an array section", ","),
        ("(++) data(t)", "cannot share", "data"),
        ("data(t) exact", "cannot share", "exact"),
    ],
)
def test_a_malformed_section_is_an_error(directive, message, token):
    error = outcome_of(function(f"@{directive}@ {LOOP}"))
    assert isinstance(error, SourceError)
    assert message in error.message
    assert (error.location.line, error.location.token) == (2, token)


def test_a_declaration_is_no_block():
    assert "no statement follows" in outcome_of(function("@data(t)@ int k;")).message


@pytest.mark.parametrize(
    ("body", "flags", "message"),
    [
        ("goto in; @data(t)@ { in:; }", (), "'goto' enters"),
        ("switch (n) { case 0: @data(t)@ { case 1:; } }", (), "'switch' enters"),
        ("raw = &&out; @data(t)@ { goto *raw; } out:;", (), "may enter or leave"),
        ("while (n) { @data(t)@ { continue; } n--; }", (), "'continue' leaves"),
        ("n = ({ @data(t)@ n + 1; });", (), "gives the value"),
        ("@data(rows[0:n][0:n])@ {}", (), "are pointers"),
        ("@data(t)@ {}", ("-std=gnu89",), "C99"),
        (f"\n#pragma omp parallel for @data(t)@ {LOOP}", ("-fopenmp",), "belongs to the loop"),
        ("\n#pragma omp parallel default(none) @data(t)@ {}", ("-fopenmp",), "restricts"),
    ],
)
def test_a_block_that_would_change_the_program_is_ignored(body, flags, message):
    refusal = outcome_of(function(body), flags)
    assert isinstance(refusal, IgnoredDataError)
    assert message in refusal.message


@pytest.mark.parametrize(
    ("outer", "inner", "is_one"),
    [
        ("target(cuda) tf32", "()", True),
        ("target(cuda) tf32", "target(cuda) tf32", True),
        ("target(cuda)", "target(opencl)", False),
        ("exact", "target(cuda)", False),
        ("exact", "tf32", False),
    ],
)
def test_a_nest_for_another_target_is_its_own_region(outer, inner, is_one):
    found = regions_of(function(f"@{outer}@ {{ @{inner}@ {LOOP} }}"))
    assert len(found) == 2 - is_one
    assert isinstance(found[-1].outcome, LoweredRegion)
