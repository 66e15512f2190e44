"""Loops that are cut into parts with results of their own: each gets threads, and agrees with the host compiler."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.analysis.regions import modelled
from tests.properties.test_random_nests import HERE as DRIVER
from tests.restructuring.random_scans import program
from tests.toolchain import HOSTS, Builds, need

PROGRAMS = sorted(Path(__file__).with_name("programs_with_parts").glob("*.c"))
LOOP = "for (int i = 1; i < n; i++) "


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda source: source.stem)
def test_every_region_gets_threads(source, tmp_path):
    flags = ("-march=native", "--mdh-strict", f"-I{DRIVER}")
    _, threaded = Builds(source, need(*HOSTS["gcc"]), tmp_path, flags).build_and_compare()
    assert {line.path for line in threaded.trace} == {"openmp"}
    marked = {number for number, text in enumerate(source.read_text().splitlines(), 1) if "#pragma mdh" in text}
    assert {line.line for line in threaded.trace if line.threads > 1} == marked


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("seed", "host", "processor"),
    [(0, "gcc", "native"), (1, "gcc", "any"), (2, "clang", "native"), (3, "clang", "any")],
)
def test_random_scans(seed, host, processor, tmp_path):
    source = tmp_path / "scans.c"
    source.write_text(program(seed))
    flags = ("-march=native",) * (processor == "native") + ("--mdh-strict", f"-I{DRIVER}")
    Builds(source, need(*HOSTS[host]), tmp_path, flags).build_and_compare()


def commands(code, directive=""):
    _, steps = restructure(analyse(modelled(code, directive)), GENERIC)
    return [str(step) for step in steps]


@pytest.mark.parametrize(
    ("code", "directive", "expected"),
    [
        (LOOP + "y[i] = y[i - 1] + x[i];", "", ["scan(i)"]),
        (LOOP + "y[i] = y[i - 1] + x[i];", "exact", []),
        (LOOP + "c[i] = c[i - 1] + a[i];", "exact", ["scan(i)"]),
        (LOOP + "{ if (x[i] > s) s = x[i]; y[i] = s; }", "exact", ["scan(i)"]),
        (LOOP + "{ s += alpha; y[i] = s; }", "", []),
        ("for (int i = 1; i < 9; i++) y[i] = y[i - 1] + x[i];", "", []),
        (LOOP + "for (int j = 1; j < m; j++) A[i][j] += A[i][j - 1];", "", ["scan(j)"]),
        (LOOP + "for (int j = 1; j < m; j++) A[j][i] += A[j - 1][i];", "", []),
        (LOOP + "y[a[i]] += x[i];", "", ["scatter(i)"]),
        (LOOP + "y[a[i]] += x[i];", "exact", []),
    ],
)
def test_default_commands(code, directive, expected):
    assert commands(code, directive) == expected


@pytest.mark.parametrize(
    ("body", "directive", "reason"),
    [
        ("{ s += x[i]; y[i] = s; }", "exact schedule(scan(i))", "on 's', which 'exact' forbids"),
        ("{ s = s * s + x[i]; y[i] = s; }", "schedule(scan(i))", "other than by an associative operator"),
        ("y[i] = x[i];", "schedule(scan(i))", "no iteration reads a running value"),
        ("y[a[i]] += x[i];", "exact schedule(scatter(i))", "on 'y', which 'exact' forbids"),
        ("y[i] = y[i - 1];", "schedule(scatter(i))", "it is not a reduction"),
    ],
)
def test_illegal_commands(body, directive, reason):
    with pytest.raises(SourceError) as error:
        commands(LOOP + body, directive)
    assert reason in str(error.value)
