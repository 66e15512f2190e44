"""`--mdh-tune`, as users run it. No test depends on which candidate is the fastest, beyond a wide margin."""

import os
import pty
import signal
import subprocess

import pytest

from mdhcc.tuning.processors import processor
from tests.toolchain import MDHCC, need
from tests.tuning.conftest import PROGRAM

FILE = "--mdh-tuning=tuning.json"
PRODUCT = PROGRAM.replace(
    "to[j][i] = 3 * from[i][j] + i;", "for (int k = 0; k < m; ++k) to[0][i * n + j] += from[i][k] * from[k][j];"
).replace("*to = malloc(4 * m * n + 1)", "*to = calloc(m * n + 1, 4)")
GATHER = """\
#include <stdio.h>
#include <stdlib.h>
struct rows { int count; int *start, *column; double *value; };
static double multiply(const struct rows *a, const double *x, double *y)
{
    double total = 0;
#pragma mdh ( +:total, +:sum ) CLAUSES
    for (int i = 0; i < a->count; ++i) {
        double sum = 0;
        for (int k = a->start[i]; k < a->start[i + 1]; ++k)
            sum += a->value[k] * x[a->column[k]];
        y[i] = sum, total += sum;
    }
    return total;
}
int main(int count, char **words)
{
    static int start[1001], column[5000];
    static double value[5000], x[777], y[1000];
    for (int k = 0; k < 5000; ++k)
        start[k / 5 + 1] = k + 1, column[k] = k * 37 % 777, value[k] = k % 9, x[k % 777] = k % 5;
    for (int at = 1; at < count; ++at) {
        struct rows a = {atoi(words[at]), start, column, value};
        printf("%g\\n", multiply(&a, x, y));
    }
}
"""
ROWS = """\
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words)
{
    int n = atoi(words[1]);
    float **from = malloc(n * sizeof *from), **to = malloc(n * sizeof *to);
    for (int i = 0; i < n; ++i) {
        from[i] = malloc(n * 4), to[i] = calloc(n, 4);
        for (int j = 0; j < n; ++j) from[i][j] = i * j % 7;
    }
#pragma mdh ( , )
    for (int i = 1; i < n; ++i)
        for (int j = 2; j < n; ++j)
            to[i][j] += from[i][j] + from[i - 1][j - 1];
    printf("%g\\n", to[n - 1][n - 2]);
}
"""


def _until_tuned(project, *options, **environment):
    """On a busy machine, the first search may end before it has tried anything."""
    for seconds in (4, 12, 40):
        outcome = project.mdhcc(f"--mdh-tune={seconds}", FILE, *options, **environment).succeeded()
        if "too busy" in outcome.stderr:
            continue
        assert "warning" not in outcome.stderr
        if all(record["curve"] for record in project.stored()):
            return outcome
    pytest.fail("no candidate was timed")


def test_a_naive_schedule_is_beaten_and_later_builds_need_no_search(project):
    project.write(PRODUCT, "sizes(m=96, n=128) schedule(serial())")
    assert "a.c:5: tuned on" in _until_tuned(project).stderr
    (record,) = project.stored()
    assert record["sizes"] == {"m": 96, "n": 128} and record["start_seconds"] > 2 * record["best_seconds"]
    assert project.variants(96, 128, 70, 131, 9, 9) == ["tuned", "tuned", "general"]
    assert len(list(project.path.glob("cache/tuner/lessons-*"))) == 1

    for options in ([], ["--mdh-tune=3"]):
        assert project.mdhcc(FILE, *options).succeeded().stderr == ""
        assert project.stored() == [record]
    assert "<svg" in project.mdhcc(FILE, "--mdh-report=html").stdout

    project.write(PRODUCT, f"schedule({record['schedule']})")
    project.mdhcc("--mdh-strict").succeeded()
    project.run(96, 128, 5, 7)


def test_a_record_that_no_longer_applies_is_tuned_again(project):
    project.write(clauses="sizes(m=20, n=30)")
    own = project.record("tile(z:4)", m=20, n=30)
    project.records = project.path / "cache/tuner/t.json"  # its lock must not be the search's
    project.records.parent.mkdir()
    project.store(own | {"processor": processor(), "threads": 1, "budget_seconds": 60})
    outcome = project.mdhcc("--mdh-tune=1", f"--mdh-tuning={project.records}", MDH_CAPTURE="nowhere").succeeded()
    assert "note: 'nowhere' holds no capture of this region at its sizes" in outcome.stderr
    assert "too busy" in outcome.stderr or project.stored()[-1]["budget_seconds"] == 1


def test_a_host_that_cannot_link_the_tuners_program_still_gets_kernels(project):
    project.write(clauses="sizes(m=20, n=30)")
    host = f"{need('gcc')} -Wl,--no-such-option"
    outcome = project.mdhcc("-c", "--mdh-tune=1", "--mdh-report", MDHCC_CC=host).succeeded()
    assert "no program to time it can be built" in outcome.messages[0].text and "specialised" in outcome.stdout


def test_captured_inputs_serve_where_none_can_be_made_up(project):
    project.write(GATHER, "sizes(a->count=1000)")
    assert "use MDH_CAPTURE" in project.mdhcc("--mdh-tune=1", FILE).succeeded().stderr
    project.run(1000, 1000, 30, MDH_CAPTURE="in puts")
    assert len(list((project.path / "in puts").iterdir())) == 2
    _until_tuned(project, MDH_CAPTURE="in puts")
    assert [record["sizes"] for record in project.stored()] == [{"a.count": 1000}]
    project.run(1000, 900, 0)

    largest = max((project.path / "in puts").iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-9])
    assert "is damaged" in project.mdhcc("--mdh-tune=99", FILE, MDH_CAPTURE="in puts").succeeded().stderr


def test_rows_behind_pointers_are_captured(project):
    project.write(ROWS)
    project.mdhcc().succeeded()
    project.run(50, MDH_CAPTURE="inputs")
    _until_tuned(project, MDH_CAPTURE="inputs")
    assert [record["sizes"] for record in project.stored()] == [{"n": 50}]


def test_a_capture_that_cannot_be_saved_harms_nothing(project):
    project.mdhcc().succeeded()
    assert project.run(3, 4, 3, 4, MDH_CAPTURE="a.c/x").stderr.count("cannot save a region's inputs in a.c/x") == 1


@pytest.mark.parametrize(
    ("old", "new", "clauses", "reason"),
    [
        ("", "", "sizes(n=9)", "its sizes are not known; add 'sizes(n=9, m=...)'"),
        ("", "", "sizes(m=4294967300, n=9)", "the size 4294967300 is too large for the type of 'm'"),
        ("", "", "sizes(m=100000, n=100000)", "more than 4 GiB"),
        ("+ i;", '+ atoi("");', "( , ) sizes(m=5, n=5)", "it calls a function that mdhcc cannot see"),
        (
            "3 * from[i][j]",
            "3 / (from[i][j] - 7)",
            "sizes(m=99, n=99)",
            "as written, on these inputs, it ends with SIGFPE",
        ),
    ],
)
def test_a_region_that_cannot_be_measured_is_built_all_the_same(old, new, clauses, reason, project):
    if "SIGFPE" in reason and os.uname().machine != "x86_64":
        new, reason = "from[i][j]", "its sizes are not known"  # a division by zero traps only there
        clauses = ""
    project.write(PROGRAM.replace(old, new), clauses)
    message = project.mdhcc("--mdh-tune=1", FILE).succeeded().messages[0]
    assert (message.line, message.severity) == (5, "warning") and reason in message.text
    assert (project.path / "a.out").exists() and not project.records.exists()


@pytest.mark.parametrize("option", ["--mdh-tune=0", "--mdh-tune=1.5", "--mdh-tune=", "--mdh-tuning"])
def test_a_bad_option(option, project):
    outcome = project.mdhcc(option)
    assert outcome.status == 1 and outcome.stderr.startswith("mdhcc: error: '--mdh-tun")


def test_an_interrupt_keeps_what_was_found(project):
    project.write(PRODUCT, "sizes(m=96, n=128) schedule(serial())")
    (project.path / "temporary").mkdir()
    screen, terminal = pty.openpty()
    # A shell's background job, which the tests may be, ignores interrupts.
    command = ["env", "--default-signal=INT", MDHCC, "-march=native", "a.c", "--mdh-tune=90", FILE]
    environment = os.environ | project.environment | {"TMPDIR": str(project.path / "temporary")}
    with subprocess.Popen(command, cwd=project.path, env=environment, stderr=terminal, start_new_session=True) as child:
        os.close(terminal)
        shown = b""
        while b"3 tried, best" not in shown:
            shown += os.read(screen, 4096)
        os.killpg(child.pid, signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT
    os.close(screen)
    assert b"tuning a.c:5" in shown and project.stored()[0]["schedule"]
    assert not (project.path / "a.out").exists() and not os.listdir(project.path / "temporary")


def test_on_an_opencl_device(project):
    need("oclgrind")  # it is installed with PoCL
    project.write(PRODUCT, "sizes(m=64, n=96)")
    _until_tuned(project, "--mdh-target=opencl", "--mdh-plain-fallback")
    (record,) = project.stored()
    assert record["target"].startswith("opencl ")
    stale = record | {"sizes": {"m": 999, "n": 999}, "schedule": "on(opencl); cut(z)"}
    project.store(record | {"schedule": "on(opencl); cut(j, lanes:2); cut(i)"}, stale)
    report = project.mdhcc(FILE, "--mdh-target=opencl", "--mdh-plain-fallback", "--mdh-report").succeeded().stdout
    assert "it was tuned for these sizes" in report
    assert [line.path for line in project.run(64, 96, 5, 7).trace] == ["opencl"] * 2
