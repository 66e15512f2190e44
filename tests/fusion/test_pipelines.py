"""Pipelines get the groups that suit them, say why, and agree with the host compiler."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Workspace
from mdhcc.polyhedral.strategies.restructure import restructure
from tests import targets
from tests.analysis.regions import modelled
from tests.fusion.random_pipelines import program
from tests.properties.test_random_nests import HERE as DRIVER
from tests.restructuring.test_regions import SETUPS
from tests.toolchain import HOSTS, MDHCC, Builds, need, run
from tests.turns import THOROUGH


def stage(body, rows="m", columns="n"):
    return f"for (int i = 0; i < {rows}; i++) for (int j = 0; j < {columns}; j++) {{ {body} }}"


def pipeline(*stages):
    return "{" + " ".join(stages) + "}"


ACROSS = stage("B[i][j] = A[i][j] * A[i][j + 1] + A[i][j + 2] * A[i][j + 3];")
DOWN = stage("C[i][j] = B[i][j] + B[i + 1][j] + B[i + 2][j];", "m - 2")
SCALE = stage("C[i][j] = B[i][j] * alpha;")
PRODUCT = stage("float sum = 0; for (int k = 0; k < p; k++) sum += A[i][k] * A[k][j]; B[i][j] = sum;")
FRAME = "for (int j = 0; j < n; j++) B[0][j] = B[m - 1][j] = 0;"
PADDED = "float t = 0; for (int k = -1; k < 2; k++) if (i + k >= 0 && i + k < m) t += B[i + k][j] * k; C[i][j] = t;"
BLUR = pipeline(ACROSS, DOWN)


def restructured(code, directive):
    return restructure(analyse(modelled(code, directive)), AVX2)


def report(code, directive):
    return "\n".join(line for step in restructured(code, directive)[1] for line in (step.why, *step.details))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (BLUR, "'B' is a sliding window, since strips share 2 of its rows"),
        (pipeline(ACROSS, SCALE), "'B' is inlined into 'C'"),
        (pipeline(PRODUCT, SCALE), "'B' is inlined into 'C'"),
        (pipeline(stage("B[i][j] = A[i][j] * A[i][j];"), DOWN), "'B' is inlined into 'C'"),
        (pipeline(ACROSS, stage("C[i][j] = B[i][j] - B[i][j + 5];", columns="n - 5")), "'B' is a buffer for one strip"),
        (pipeline(ACROSS, stage("C[i][j] = B[j][i] - B[j + 1][i];", "n", "m - 1")), "'B' is a buffer for one strip"),
        (pipeline(ACROSS, stage("C[i][j] = B[i / 2][j / 2] + B[(i + 1) / 2][j / 2];", "m - 1")), "sliding window"),
        (pipeline(ACROSS, stage("C[i][j] = B[i ? i - 1 : 0][j] + B[i][j];")), "sliding window"),
        (pipeline(ACROSS, stage("C[i][j] = B[i][j] + (i ? B[i - 1][j] : 0);")), "sliding window"),
        (pipeline(ACROSS, stage("B[i][j] *= B[i][j];"), DOWN), "sliding window"),
        (pipeline(ACROSS, stage("C[i][j] = A[i][j];")), "'B' is left out"),
        (pipeline(ACROSS, DOWN.replace("j < n", "j < n * 3 / 4")), "only the part that is read"),
        (pipeline(ACROSS, DOWN.replace("C[i][j] =", "s +=")), "sliding window"),
        (pipeline(FRAME, ACROSS.replace("i = 0", "i = 1").replace("< m", "< m - 1"), DOWN), "sliding window"),
        (pipeline(ACROSS, stage(PADDED)), "sliding window"),
    ],
)
def test_an_intermediate_never_exists_whole(code, expected):
    scop, (step, *_) = restructured(code, "temp(B)")
    assert expected in "\n".join(step.details)
    fused = find(scop.body, Workspace) or scop.body
    users = {str(element.array) for element in find(tuple(fused), Element) if element.array.storage is Storage.SHARED}
    assert users - {"C"} == {"A"}


@pytest.mark.parametrize(
    ("code", "directive", "reason"),
    [
        (pipeline(ACROSS, DOWN.replace("m - 2", "m")), "temp(B)", "may be read before it is written"),
        (pipeline(ACROSS.replace("B[i][j] =", "B[i][j] +="), DOWN), "temp(B)", "may be read before it is written"),
        (pipeline(ACROSS, DOWN.replace("C[", "A[")), "temp(B)", "its readers overwrite what it is computed from"),
        (pipeline(ACROSS, stage("C[i][j] = B[i][j] + B[m - 1 - i][j];")), "temp(B)", "too many of its rows"),
        (pipeline(ACROSS, stage("C[i][j] = B[i][j] + B[j][i];")).replace("< m", "< n"), "temp(B)", "both along"),
    ],
)
def test_stages_stay_apart_for_a_reason(code, directive, reason):
    assert reason in report(code, directive)


def test_nests_that_share_their_loops_are_named_once():
    code = pipeline(stage("B[i][j] = A[i][j];"), stage("C[i][j] = A[i][j] * 2;"), stage("A[i][j] += C[i][j];"))
    (step,) = restructured(code, "")[1]
    assert [line for line in step.details if "one nest" in line] == ["one nest computes 'B' and 'C' and 'A'"]


def test_a_local_array_needs_no_clause():
    assert "sliding window" in report("{ float B[99][99];" + BLUR[1:], "")


def test_the_reported_command_can_be_pasted():
    (step,) = restructured(BLUR, "temp(B)")[1]
    (replayed,) = restructured(BLUR, f"temp(B) schedule({step})")[1]
    assert (str(replayed), replayed.details) == ("fuse(i, i2)", step.details)


def test_an_illegal_command_says_why():
    with pytest.raises(SourceError, match="its readers overwrite what it is computed from"):
        restructured(pipeline(ACROSS, DOWN.replace("C[", "A[")), "temp(B) schedule(fuse(i, i2))")


@pytest.mark.parametrize("device", [None, "sm_90"])
def test_pitfalls(device, request, tmp_path):
    flags = targets.select(device, request).flags if device else ("-march=native", "--mdh-strict")
    Builds(Path(__file__).parent / "pitfalls.c", need("gcc"), tmp_path, flags).build_and_compare()


def test_a_function_that_the_region_calls_may_read_a_temp_array(tmp_path):
    (tmp_path / "peek.c").write_text("extern int B[50][50];\nint peek(int i) { return B[i][3]; }")
    (tmp_path / "main.c").write_text(f"""int B[50][50], C[50][50], seen[50], peek(int);
int main(int count, char **words) {{
  int m = 50, n = 50, alpha = 2;
#pragma mdh temp(B)
  {{
    if (count) {pipeline(stage("B[i][j] = i + j;"), SCALE)}
#pragma mdh ()
    for (int i = 0; i < m; i++) seen[i] = peek(i);
  }}
  return seen[7] != 10;
}}""")
    run([MDHCC, "--mdh-strict", "main.c", "peek.c"], tmp_path).succeeded()
    run(["./a.out"], tmp_path).succeeded()


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=THOROUGH) for seed in range(2, 24))])
def test_random_pipelines(seed, tmp_path):
    host, flags = SETUPS[seed * 2 % len(SETUPS)]
    source = tmp_path / "pipelines.c"
    source.write_text(program(seed))
    builds = Builds(source, need(*HOSTS[host]), tmp_path, (*flags.split(), "--mdh-strict", f"-I{DRIVER}"))
    _, threaded = builds.build_and_compare()
    assert any(line.threads > 1 for line in threaded.trace)
