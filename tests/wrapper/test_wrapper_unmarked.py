"""Loops with no directive of their own: those that `--mdh-auto` takes, and those of a refused region."""

import errno
import json
import sys
from pathlib import Path

import pytest

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.prospects import prospects
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.tokens import Source
from mdhcc.frontend.unit import Unit
from mdhcc.frontend.unmarked import is_exact
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import machines
from mdhcc.polyhedral.strategies.profit import Prospect, UnprofitableError
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.frontend.units import predefined, preprocess
from tests.toolchain import HOSTS, Builds, need, run
from tests.wrapper.test_wrapper_cache import work_done

HERE = Path(__file__).parent
ONE_MACHINE = "-mno-avx"
NEST = "for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) a[i][j] += i;"
HEADING = "#define N 600\nint a[N][N];\n"

TWO_NESTS = f"""{HEADING}int printf(const char *, ...);
int main(void) {{
    {NEST}
    {NEST}
    printf("%d\\n", a[21][5]);
}}
"""

SABOTAGE = """\
import dataclasses, sys
from mdhcc import cli, units

def compile_unmarked(region, *rest, original=units.compile_unmarked):
    compiled = original(region, *rest)
    if region.location.line == 5:
        FAULT
    return compiled

units.compile_unmarked = compile_unmarked
sys.exit(cli.main())
"""
INVALID_C = "object.__setattr__(compiled.kernel, 'definitions', compiled.kernel.definitions + 'not C')"


def lines_taken(source):
    return {number for number, line in enumerate(source.read_text().splitlines(), 1) if "/* TAKEN */" in line}


def lines_run(outcome):
    assert {line.path for line in outcome.trace} <= {"openmp"}
    return [line.line for line in outcome.trace]


def test_auto_takes_the_nests_that_gain_and_changes_no_bit(tmp_path):
    source = HERE / "unmarked.c"
    flags = (ONE_MACHINE, "--mdh-auto", "--mdh-strict", "--mdh-report=json", "-MD")
    builds = Builds(source, need("gcc"), tmp_path, flags)
    builds.with_host().succeeded()
    build = builds.with_mdhcc().succeeded()
    assert build.stderr == ""
    assert "unmarked.c" in (tmp_path / "program.d").read_text()
    regions = json.loads(build.stdout)["regions"]
    assert {region["line"] for region in regions if region["unmarked"] and not region["refused"]} == lines_taken(source)
    reasons = " ".join(region["refused"] or "" for region in regions)
    assert all(why in reasons for why in ("errno", "too little", "copies", "in order", "condition", "volatile"))
    _, on_threads = builds.compare()
    assert set(lines_run(on_threads)) == lines_taken(source)
    assert lines_run(on_threads).count(min(lines_taken(source))) == 1, "the small grid must not reach the kernel"
    assert max(line.threads for line in on_threads.trace) > 1


@pytest.mark.parametrize("family", ["gcc", pytest.param("clang", marks=pytest.mark.thorough)])
@pytest.mark.parametrize(
    ("kernel", "command", "error"),
    [
        ("JACOBI", "diamond(t)", 77),
        ("ROOTS", "", errno.EDOM),
        pytest.param("SEIDEL", "wavefront(t)", 77, marks=pytest.mark.thorough),
        pytest.param("CHOLESKY", "block(i)", errno.EDOM, marks=pytest.mark.thorough),
    ],
)
def test_auto_restructures_and_keeps_errno(kernel, command, error, family, tmp_path):
    source, flags = HERE / "restructured.c", (ONE_MACHINE, f"-D{kernel}", "--mdh-auto", "--mdh-report")
    builds = Builds(source, need(*HOSTS[family]), tmp_path, flags)
    builds.with_host().succeeded()
    build = builds.with_mdhcc().succeeded()
    assert build.stderr == ""
    assert command in build.stdout
    _, on_threads = builds.compare()
    assert [int(line.split()[1]) for line in on_threads.stdout.splitlines()] == [77, error, 77]
    large, again = lines_run(on_threads)
    assert {large, again} <= lines_taken(source)


def test_the_nests_of_a_refused_region_are_optimised(tmp_path):
    source = HERE / "refused.c"
    builds = Builds(source, need("gcc"), tmp_path, (ONE_MACHINE,))
    builds.with_host().succeeded()
    warnings = [message.text for message in builds.with_mdhcc().succeeded().messages if message.severity == "warning"]
    assert [text.split("'")[1] for text in warnings] == ["rand", "printf", "printf"]
    assert warnings[0].endswith("except for the nest on line 15")
    assert set(lines_run(builds.compare(threads=["3"])[0])) == lines_taken(source)


def test_a_portable_build_is_cached_and_runs_as_written_on_an_old_processor(folder, monkeypatch):
    qemu = need("qemu-x86_64")
    monkeypatch.setenv("MDHCC_CACHE_DIR", str(folder.path / "cache"))
    folder.write("a.c", TWO_NESTS.replace(NEST, "", 1))
    assert work_done(folder, "--mdh-auto") == (True, True)
    assert work_done(folder, "--mdh-auto") == (False, False)
    folder.mdhcc("a.o").succeeded()
    for processor, lines in [("Haswell", [6]), ("Nehalem", [])]:
        outcome = run([qemu, "-cpu", processor, "./a.out"], folder.path, MDH_TRACE="1", OMP_NUM_THREADS="1").succeeded()
        assert (outcome.stdout, lines_run(outcome)) == ("21\n", lines)


@pytest.mark.parametrize("fault", ["raise KeyError", INVALID_C], ids=["exception", "invalid_c"])
def test_a_failure_silently_costs_only_its_own_nest(folder, fault):
    folder.write("a.c", TWO_NESTS)
    folder.write("faulty.py", SABOTAGE.replace("FAULT", fault))
    command = [sys.executable, "faulty.py", "--mdh-auto", "--mdh-strict", ONE_MACHINE, "a.c"]
    assert run(command, folder.path, MDHCC_CC=folder.host, MDHCC_CACHE_SIZE="0").succeeded().stderr == ""
    outcome = folder.traced()
    assert (outcome.stdout, lines_run(outcome)) == ("42\n", [6])


def test_emitted_code_keeps_the_source_and_guards_its_macros(folder):
    folder.write("a.c", TWO_NESTS.replace("#define N 600", "#ifndef N\n#define N 600\n#endif"))
    folder.mdhcc("--mdh-auto", "--mdh-emit", ONE_MACHINE, "a.c", "-o", "b.c").succeeded()
    assert folder.read("b.c").count(NEST) == 2
    folder.cc("b.c").succeeded()
    assert lines_run(folder.traced()) == [7, 8]
    assert "N has changed" in folder.cc("-DN=700", "-fsyntax-only", "b.c").stderr


@pytest.mark.parametrize(
    ("old", "new", "flags"),
    [("600", "6", []), ("+= i;", "+= ;", []), ("", "", ["--mdh-off"]), ("", "", ["-ffreestanding"])],
    ids=["tiny", "invalid", "off", "freestanding"],
)
def test_with_no_nest_taken_the_host_compiles_the_source(folder, old, new, flags):
    folder.write("a.c", TWO_NESTS.replace(old, new) + "#pragma unheard\n")
    arguments = ["-Wall", "-g", "-S", "a.c", "-o", "-"]
    expected = folder.cc(*arguments, *(flag for flag in flags if flag != "--mdh-off"))
    found = folder.mdhcc("--mdh-auto", *arguments, *flags)
    assert (found.status, found.stdout, found.stderr) == (expected.status, expected.stdout, expected.stderr)


def unit_of(code, flags=()):
    return Unit(preprocess(HEADING + code, flags=flags), predefined(flags=flags), flags)


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("void f(void) { NEST }", 1),
        ("void f(int n) { do { NEST } while (n--); }", 2),
        ("void f(int n) { do { NEST } while (0); }", 1),
        ("void f(int n) { while (n--) if (n & 1) a[0][0]++; else NEST }", 2),
        ("void f(int n) { while (n--) { if (a[0][0]) return; NEST } }", 1),
        ("void f(int n) { while (n--) { f(n); NEST } }", 1),
        ("void f(int n) {\n#pragma GCC unroll 2\nwhile (n--) NEST }", 1),
        ("static inline void f(void) { NEST }", 0),
        ('__attribute__((optimize("O3"))) void f(void) { NEST }', 0),
        ("#include <fenv.h>\nvoid f(void) { NEST }", 1),
        ("#include <fenv.h>\nvoid f(void) { fesetround(FE_UPWARD); NEST }", 0),
        ('# 1 "system.h" 3\nvoid f(void) { NEST }', 0),
        ("void f(void) {\n#pragma omp parallel\n{ NEST } }", 0),
        ("void f(void) {\n#pragma scop\nNEST\n#pragma endscop\n}", 0),
        ("void f(void) {\n#pragma mdh\nNEST }\nvoid g(int n) { while (n--) f(); }", 0),
        ("void f(void) { void nested(void) {} NEST }\nvoid g(void) { NEST }", 1),
    ],
)
def test_which_loops_are_candidates(code, count):
    assert len([*unit_of(code.replace("NEST", NEST), ("-fopenmp",)).unmarked_nests()]) == count


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("EACH(i) EACH(j) y[i] += x[i * n + j] * x[j];", "i, j have at least 6554 iterations"),
        ("EACH(i) EACH(j) y[i * n + j] += x[j];", "i, j have at least 65536 iterations"),
        ("EACH(i) EACH(j) for (int k = 0; k <= i; k++) y[i * n + k] += x[i * n + j] * x[k * n + j];", "838861"),
        ("EACH(k) EACH(i) EACH(j) if (a[i][k] + a[k][j] < a[i][j]) a[i][j] = a[i][k] + a[k][j];", "k, i, j have"),
        ("EACH(i) EACH(j) a[i + 1][j + 1] = a[i][j + 1] ^ a[i + 1][j] * 3;", "4 rows of 64"),
        ("for (int i = 0; i < 3; i++) EACH(j) y[i * n + j] += x[j];", "too little work"),
        ("EACH(i) EACH(j) a[0][0] += bytes[i * n + j];", "narrow integers"),
        ("EACH(i) EACH(j) a[0][bytes[i * n + j]]++;", "elements that it leaves alone"),
    ],
)
def test_from_what_size_a_nest_is_taken(body, verdict):
    heading = "#define EACH(i) for (int i = 0; i < n; i++)\nvoid f(int n, float *x, float *y, unsigned char *bytes)"
    scop = analyse(extract(next(unit_of(f"{heading} {{ {body} }}").unmarked_nests()).lower()))
    try:
        found = Prospect(scop).size_test(*restructure(scop, machines(predefined(), ())[0])).guard[-1].claim
    except UnprofitableError as error:
        found = error.message
    assert verdict in found


def test_the_deepest_nests_come_first():
    text = preprocess(f"{HEADING}void f(int n) {{ {NEST}\nwhile (n--)\n{NEST} }}")
    source = Source(text, Dialect.of(predefined(), ()))
    assert [source.location(start).line for start in prospects(source, Target(predefined(), ()))] == [4, 3, 5]


@pytest.mark.parametrize(
    ("flags", "exact"),
    [
        ("-O3", True),
        ("-Ofast", False),
        ("-Ofast -O2", True),
        ("-Ofast -fno-fast-math", True),
        ("-ffast-math -fno-associative-math", True),
        ("-fno-fast-math -fassociative-math", False),
    ],
)
def test_the_last_flag_decides_about_regrouping(flags, exact):
    flags = tuple(flags.split())
    assert is_exact(Target(predefined(flags=flags), flags)) == exact


@pytest.mark.parametrize("rest", ["NEST }", "NEST }\n#pragma endscop", "NEST {\n#pragma endscop\n} }", "}"])
def test_a_scop_with_no_end_is_an_error_at_its_line(rest):
    first, *_ = unit_of("void f(void) {\n#pragma scop\n" + rest.replace("NEST", NEST)).regions()
    assert (first.outcome.location.line, first.outcome.message) == (4, "this 'scop' has no 'endscop' in its block")
