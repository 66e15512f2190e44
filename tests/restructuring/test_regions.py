"""Whole regions get the commands that suit them, and agree with the host compiler."""

from dataclasses import replace
from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.machine import AVX2, AVX512
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.restructuring import instances
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.analysis.regions import modelled
from tests.properties.test_random_nests import HERE as DRIVER
from tests.restructuring.random_regions import FAMILIES, program
from tests.toolchain import HOSTS, Builds, need
from tests.turns import THOROUGH

SETUPS = [("gcc", "-march=native"), ("clang", "-O2"), ("gcc", "-fsanitize=address,undefined -DSANITIZED")]


def loop(name, start="0", stop="n"):
    return f"for (int {name} = {start}; {name} < {stop}; {name}++) "


INTERIOR = loop("i", "1", "n - 1") + loop("j", "1", "n - 1")
SQUARE = loop("i") + loop("j")
LU = loop("k") + loop("i", "k + 1") + "{ A[i][k] /= A[k][k];" + loop("j", "k + 1") + "A[i][j] -= A[i][k] * A[k][j]; }"
QR = (
    loop("k") + loop("j", "k + 1") + "{ float dot = 0;" + loop("i", stop="m") + "dot += A[i][k] * A[i][j];"
    + loop("i", stop="m") + "A[i][j] -= dot * A[i][k]; }"
)  # fmt: skip
JACOBI = (
    loop("t", stop="m") + "{" + INTERIOR + "B[i][j] = A[i - 1][j] + A[i][j + 1];"
    + INTERIOR + "A[i][j] = B[i + 1][j] + B[i][j - 1]; }"
)  # fmt: skip
SEIDEL = INTERIOR + "A[i][j] = A[i - 1][j + 1] * A[i][j - 1];"
PARITIES = INTERIOR + "a[i * n + j] = a[(i - 1) * n + j] ^ a[i * n + j - 1];"
PATHS = loop("k") + SQUARE + "A[i][j] = fminf(A[i][j], A[i][k] + A[k][j]);"
BUFFERED = loop("i") + "{" + loop("j") + "{ x[j] = 0;" + loop("k") + "x[j] += A[i][k] * B[k][j]; }"
BUFFERED += loop("j") + "A[i][j] = x[j]; }"
ATAX = "{" + SQUARE + "y[i] += A[i][j] * x[j];" + SQUARE + "z[j] += A[i][j] * y[i]; }"


def steps(code, directive=""):
    return restructure(analyse(modelled(code, directive)), AVX2)[1]


@pytest.mark.parametrize(
    ("code", "directive", "expected"),
    [
        (LU, "", ["block(k)"]),
        (LU, "exact", ["block(k)"]),
        (QR, "", ["block(k)"]),
        (loop("i") + loop("j", stop="i") + loop("k", stop="j") + "s += A[i][k] * B[k][j];", "", []),
        (JACOBI, "", ["diamond(t)"]),
        (JACOBI.replace("B[i + 1][j]", "B[n - i][j]"), "", []),
        (SEIDEL, "", ["wavefront(i)", "stagger(i)"]),
        (PATHS, "", ["split(i)", "split(j)"]),
        (BUFFERED, "", ["privatise(i)", "batch(i)"]),
        (BUFFERED.replace("x[j] = 0;", ""), "", []),
        (ATAX, "", ["fuse(i, i2)"]),
        (ATAX, "exact", []),
        (ATAX.replace("y[i]; }", "y[j]; }"), "", []),
    ],
)
def test_default_commands(code, directive, expected):
    assert [str(step) for step in steps(code, directive)] == expected


@pytest.mark.parametrize(
    ("code", "machine", "rows"),
    [
        (SEIDEL, AVX2, 6),
        (PARITIES, AVX2, 4),
        (PARITIES, AVX512, 4),
        (PARITIES, replace(AVX512, features=()), 6),
    ],
)
def test_staggered_rows_fit_the_registers(code, machine, rows):
    (step,) = restructure(analyse(modelled(code, "schedule(only(); stagger(i))")), machine)[1]
    assert step.why.startswith(f"{rows} rows run together")


@pytest.mark.parametrize("code", [LU, JACOBI, SEIDEL, BUFFERED, ATAX])
def test_reported_commands_can_be_pasted(code):
    commands = [str(step) for step in steps(code)]
    assert [str(step) for step in steps(code, f"schedule({'; '.join(commands)})")] == commands


@pytest.mark.parametrize(
    ("code", "command", "reason"),
    [
        (SEIDEL, "block(i)", "no matrix product"),
        (SEIDEL, "diamond(i)", "depend on each other"),
        (SEIDEL, "distribute(i)", "all of its statements depend on each other"),
        (SEIDEL, "split(i)", "do not all involve one iteration"),
        (SEIDEL, "privatise(i)", "no array is filled"),
        (SEIDEL, "batch(i)", "not independent"),
        (SEIDEL.replace("j + 1", "n - j"), "stagger(i)", "far ahead"),
        (SEIDEL.replace("j + 1", "n - j"), "wavefront(i)", "arbitrarily far"),
        (SEIDEL, "block(q)", "there is no loop 'q'"),
        (SEIDEL, "block(i, j)", "the name of one loop"),
        (ATAX, "fuse(i)", "the first loop and the last"),
        (ATAX, "fuse(i2, i)", "does not follow the first"),
        (ATAX.replace("y[i]; }", "y[j]; }"), "fuse(i, i2)", "needs other rows"),
    ],
)
def test_illegal_commands(code, command, reason):
    with pytest.raises(SourceError, match=reason):
        steps(code, f"schedule({command})")


@pytest.mark.parametrize(
    ("command", "reason"), [("parallel(t)", "on different threads"), ("parallel(q)", "there is no loop 'q'")]
)
def test_a_schedule_is_checked_within_the_tiles(command, reason):
    scop, _ = restructure(analyse(modelled(JACOBI, f"schedule(diamond(t); {command})")), AVX2)
    with pytest.raises(SourceError, match=reason) as error:
        scheduled_nests(scop, scop.clauses.schedule)
    assert "tile" not in error.value.hint


def test_a_spent_budget_is_reported(monkeypatch):
    monkeypatch.setattr(instances, "MAX_OPERATIONS", 100)
    first = steps(JACOBI)[0]
    assert (str(first), first.applied) == ("diamond(t)", False)
    assert "more than 100 operations" in first.why


def test_awkward_spellings(tmp_path):
    source = Path(__file__).with_name("awkward_spellings.c")
    builds = Builds(source, need(*HOSTS["gcc"]), tmp_path, ("-march=native", "--mdh-strict", f"-I{DRIVER}"))
    (outcome,) = builds.build_and_compare(threads=("3",))
    assert {line.path for line in outcome.trace} == {"openmp"}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=THOROUGH) for seed in range(1, 9))])
@pytest.mark.parametrize("family", FAMILIES)
def test_random_regions(family, seed, tmp_path):
    host, flags = SETUPS[seed % len(SETUPS)]
    source = tmp_path / "regions.c"
    source.write_text(program(family, seed))
    builds = Builds(source, need(*HOSTS[host]), tmp_path, (*flags.split(), "--mdh-strict", f"-I{DRIVER}"))
    _, threaded = builds.build_and_compare()
    assert any(line.threads > 1 for line in threaded.trace)
