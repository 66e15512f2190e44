"""What a program sets up around its regions, such as signals, traps and OpenMP, works as it does without mdhcc."""

import platform
from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import HOSTS, MDHCC, Builds, need, run
from tests.turns import THOROUGH

SOURCE = Path(__file__).with_name("surroundings.c")


def built(folder, host, *flags):
    builds = Builds(SOURCE, need(*HOSTS[host]), folder, ("--mdh-strict", "-march=native", *flags))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    return builds


def trace(builds, scene):
    [outcome] = builds.compare(["2"], arguments=[scene])
    return outcome.trace


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return built(tmp_path_factory.mktemp("surroundings"), "gcc")


def test_a_blocked_signal_stays_pending(plain):
    assert [line.threads for line in trace(plain, "blocked_signal")] == [2]


@pytest.mark.thorough
def test_a_drivers_threads_block_signals_too(request, tmp_path):
    builds = built(tmp_path, "gcc", *targets.select("cpu", request).flags)
    assert [line.path for line in trace(builds, "blocked_signal")] == ["opencl"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="few Arm processors can trap")
def test_no_idle_lane_traps(plain):
    assert [line.path for line in trace(plain, "traps")] == ["original"]


def test_the_users_openmp_clauses_hold(tmp_path):
    assert [line.path for line in trace(built(tmp_path, "gcc", "-fopenmp"), "own_openmp")] == ["openmp"] * 5


@pytest.mark.parametrize(
    ("host", "checks"), [pytest.param(*each, marks=THOROUGH) for each in [("gcc", "thread"), ("clang", "integer")]]
)
def test_sanitizers_find_nothing_in_generated_code(host, checks, tmp_path):
    builds = built(tmp_path, host, f"-fsanitize={checks}", "-fno-sanitize-recover=all")
    assert [line.path for line in trace(builds, "count")] == ["openmp"]


def test_gcc_links_a_library_without_pic(tmp_path):
    (tmp_path / "a.c").write_text("void f(int n, int *a) {\n#pragma mdh\nfor (int i = 0; i < n; i++) a[i] = i;\n}")
    run([MDHCC, f"--mdh-cc={need('gcc')}", "--mdh-strict", "-march=native", "-shared", "a.c"], tmp_path).succeeded()


@pytest.mark.parametrize(
    ("declarations", "name"),
    [
        ("static int free;", "free"),
        ("static void dprintf(const char *text) {}", "dprintf"),
        ("int getenv = 1;", "getenv"),
        ("struct s { int free; }; char *getenv(const char *); int getpid(void) { return 1; } int rename;", None),
    ],
)
def test_a_file_cannot_take_the_runtimes_calls(declarations, name, tmp_path):
    loop = "#pragma mdh\nfor (int i = 0; i < 99; i++) a[i] = i;"
    (tmp_path / "a.c").write_text(f"void f(int *a) {{\n{loop}\n}}\n{declarations}")
    outcome = run([MDHCC, "-w", "-fsyntax-only", "-march=native", "a.c"], tmp_path).succeeded()
    assert f"this file's own '{name}'" in outcome.stderr if name else not outcome.stderr
