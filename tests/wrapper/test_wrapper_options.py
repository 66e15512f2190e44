"""What mdhcc's own options and variables do to a build."""

import json
import re
import sys

import pytest

import mdhcc
from mdhcc.wrapper.options import OPTIONS, PREFIX, QUERIES
from tests.toolchain import MDHCC, ROOT, need, run

ROUNDING = """\
#include <stdio.h>
static float x[999], y[999], z[999];
int main(void)
{
    volatile float third = 1.0f / 3;
    for (int i = 0; i < 999; ++i)
        third += 1, x[i] = y[i] = third, z[i] = x[i] * y[i];
    __asm__ volatile("" : : "r"(x), "r"(y), "r"(z) : "memory");
#pragma mdh ()
    for (int i = 0; i < 999; ++i)
        z[i] = x[i] * y[i] - z[i];
    int fused = 0;
    for (int i = 0; i < 999; ++i)
        fused += z[i] != 0;
    printf("%d\\n", fused);
}
"""


def test_the_trace_names_the_region_and_is_off_by_default(folder):
    assert folder.mdhcc("a.c").succeeded().stderr == ""
    outcome = folder.traced()
    assert outcome.stdout == folder.output
    assert [(line.file, line.line, line.path) for line in outcome.trace] == [("a.c", 9, "openmp")]
    assert run(["./a.out"], folder.path).stderr == run(["./a.out"], folder.path, MDH_TRACE="0").stderr == ""


def test_off_gives_the_hosts_object_even_for_a_bad_directive(folder, host):
    folder.host = host
    folder.edit("mdh ()", "mdh (((")
    folder.mdhcc("-O2", "-Wall", "-Werror", "-c", "a.c", MDHCC_FLAGS="--mdh-off").succeeded()
    folder.cc("-O2", "-c", "a.c", "-o", "plain.o").succeeded()
    assert (folder.path / "a.o").read_bytes() == (folder.path / "plain.o").read_bytes()


@pytest.mark.parametrize("flag", ["-ffp-contract=fast", "-Ofast"])
def test_exact_fuses_nothing_whatever_the_flags(flag, folder, host):
    folder.host = host
    folder.write("a.c", ROUNDING)
    folder.mdhcc("--mdh-exact", "--mdh-strict", "-O2", "-march=native", flag, "a.c").succeeded()
    assert folder.traced().stdout == "0\n"


def test_the_report_is_json_on_stdout_and_the_object_is_still_made(folder):
    [region] = json.loads(folder.mdhcc("--mdh-report=json", "-c", "a.c").succeeded().stdout)["regions"]
    assert (region["file"], region["line"]) == ("a.c", 9)
    assert (folder.path / "a.o").exists()


@pytest.mark.parametrize("arguments", [["--mdh-emit"], ["-S", "-o", "-"]])
def test_the_report_keeps_out_of_code_on_stdout(arguments, folder):
    outcome = folder.mdhcc("--mdh-report", "a.c", *arguments).succeeded()
    assert "schedule(" in outcome.stderr
    assert "schedule(" not in outcome.stdout


def test_link_flags_let_the_host_link(folder):
    folder.edit("a[200]", "a[N]")
    folder.mdhcc("-DN=4000000", "-c", "a.c").succeeded()
    assert folder.cc("a.o").status != 0
    folder.cc("a.o", *folder.mdhcc("--mdh-link-flags").stdout.split()).succeeded()
    assert folder.traced().stdout == folder.output


def test_version(folder):
    assert folder.mdhcc("--mdh-version").succeeded().stdout == f"mdhcc {mdhcc.__version__}\n"


def test_the_help_and_the_manual_list_the_same_options(folder):
    names = {PREFIX + name for name in OPTIONS | QUERIES}
    assert set(re.findall(r"^  (--[\w-]+)", folder.mdhcc("--mdh-help").succeeded().stdout, re.MULTILINE)) == names
    assert set(re.findall(r"^\| `(--[\w-]+)", (ROOT / "docs/options.md").read_text(), re.MULTILINE)) == names


def test_the_help_has_its_meanings_in_a_column_apart_from_the_names(folder):
    lines = folder.mdhcc("--mdh-help").succeeded().stdout.splitlines()
    meanings = [option.meaning for option in (OPTIONS | QUERIES).values()]
    starts = [line.removesuffix(meaning) for meaning in meanings for line in lines if line.endswith(f"  {meaning}")]
    assert len(starts) == len(meanings)
    assert len(set(map(len, starts))) == 1


@pytest.mark.parametrize(
    ("option", "status", "words"),
    [("--mdh-cc=no-such-cc", 127, "'no-such-cc' was not found"), ("--mdh-nonsense", 1, "unknown option")],
)
def test_trouble_is_one_line(option, status, words, folder):
    outcome = folder.mdhcc(option, "a.c")
    assert outcome.status == status
    assert re.fullmatch(rf"mdhcc: error: .*{words}.*\n", outcome.stderr)


@pytest.mark.parametrize(("options", "status", "severity"), [([], 0, "warning"), (["--mdh-strict"], 1, "error")])
def test_a_fault_in_the_pipeline_is_a_located_message(options, status, severity, folder):
    script = "import mdhcc.cli, mdhcc.units as p; p.translate = lambda _: {}[9**999]; exit(mdhcc.cli.main())"
    outcome = run([sys.executable, "-c", script, *options, "a.c"], folder.path, MDHCC_CACHE_SIZE="0")
    assert outcome.status == status
    assert (outcome.messages[0].line, outcome.messages[0].severity) == (9, severity)
    assert re.match(r"internal error: KeyError: \d{200}\.\.\.", outcome.messages[0].text)
    assert (folder.path / "a.out").exists() == (status == 0)


def test_a_unit_with_no_directive_loads_nothing_heavy(folder):
    folder.edit("#pragma mdh ()", "")
    imports = folder.mdhcc("-c", "a.c", PYTHONPROFILEIMPORTTIME="1").succeeded().stderr
    assert "mdhcc.wrapper.scan" in imports
    assert not re.search(r"mdhcc\.(pipeline|wrapper\.build)|islpy|pycparser|numpy", imports)


def test_a_dense_region_for_the_cpu_loads_no_other_target(folder):
    watched = {"PYTHONPROFILEIMPORTTIME": "1", "MDHCC_CACHE_DIR": str(folder.path / "empty-cache")}
    imports = folder.mdhcc("--mdh-emit", "--mdh-report", "a.c", **watched).succeeded().stderr
    assert "mdhcc.pipeline" in imports
    assert not re.search(r"backends\.(gpu|spreading|mlir)|polyhedral\.(gpu\.mapping|spreading|sparse)", imports)


@pytest.mark.parametrize("stage", [["-c"], []])
def test_an_output_named_like_the_source_is_left_to_the_host_to_refuse(stage, folder):
    source = folder.read("a.c")
    assert folder.mdhcc(f"--mdh-cc={need('gcc')}", *stage, "a.c", "-o", "./a.c").status == 1
    assert folder.read("a.c") == source


def test_a_scan_that_fails_for_no_fault_of_the_source_is_an_error(folder):
    cut_short = run(["bash", "-c", 'ulimit -f 20; exec "$0" gcc -c a.c', MDHCC], folder.path)
    silent = folder.mdhcc("--mdh-cc=false", "-c", "a.c")
    for outcome in (cut_short, silent):
        assert outcome.status == 1
        assert re.fullmatch(r"mdhcc: error: .*\n", outcome.stderr)
    assert not (folder.path / "a.o").exists()
