"""Programs under mpirun: what they send, and how they end."""

from pathlib import Path

import pytest

from tests.targets import ALWAYS, PLAIN, mpirun
from tests.toolchain import MDHCC, RUN_SECONDS, Builds, need, run

PROGRAMS = Path(__file__).parent / "programs"
FLAGS = ("--mdh-target=mpi", "--mdh-strict", "-march=native")
N, STEPS, ROWS, WORD = 200, 20, 20000, 8
"""As in scenes.c."""


def built(source, folder, *flags):
    builds = Builds(source, need("gcc"), folder, (*FLAGS, *flags))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    return builds


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return built(PROGRAMS / "scenes.c", tmp_path_factory.mktemp("scenes"))


def traced(builds, scene, ranks, **environment):
    [outcome] = builds.compare(["1"], mpirun(ranks) if ranks else (), [scene], **environment)
    return [line.fields for line in outcome.trace if "ranks" in line.fields]


def test_without_a_launcher_there_is_one_rank(scenes):
    [line] = traced(scenes, "gemm", 0, **ALWAYS)
    assert (line["ranks"], line["reason"]) == ("1", "one-rank")


def test_a_product_sends_only_each_ranks_blocks(scenes):
    [line] = traced(scenes, "gemm", 4, **ALWAYS)
    assert line["grid"] == "2x2x1"
    assert int(line["bytes"]) == 3 * WORD * (2 * N * N // 2 + 2 * N * N // 4)


def test_only_halos_move_between_time_steps(scenes):
    [line] = traced(scenes, "stencil", 2, **ALWAYS)
    assert int(line["steps"]) == STEPS
    assert int(line["bytes"]) == pytest.approx(WORD * (3 * N * N / 2 + 2 * N * STEPS), rel=0.05)


def test_a_data_block_keeps_a_sparse_matrix_on_the_ranks(scenes):
    moved = [int(line["bytes"]) for line in traced(scenes, "sparse", 3, **ALWAYS)]
    assert moved[0] > ROWS * WORD
    assert moved[2:8] == [4 * WORD] * 6, "after each of the two calls has been inspected, only halos move"


@pytest.mark.parametrize(("scene", "ranks"), [("ties", ["3"]), ("tiny", ["1", "1", "2"])])
def test_ties_and_sizes_below_the_ranks(scenes, scene, ranks):
    assert [line["ranks"] for line in traced(scenes, scene, 3, **ALWAYS)] == ranks


@pytest.mark.parametrize(("link", "ranks"), [("0.01,1000", "1"), ("1000,0.01", "2")])
def test_the_cost_model_weighs_the_link(scenes, link, ranks):
    [line] = traced(scenes, "gemm", 2, MDH_LINK=link)
    assert line["ranks"] == ranks


def test_a_child_of_fork_runs_alone(scenes):
    assert [line.get("reason") for line in traced(scenes, "fork", 2, **ALWAYS)] == [None, "fork", None]


@pytest.mark.parametrize(
    ("scene", "status", "words"), [("exit", 7, "non-zero"), ("abort", 134, "rank 0"), ("forever", 142, "rank 1")]
)
def test_the_job_ends_with_any_rank(scenes, scene, status, words):
    victim = {"VICTIM": "1"} if scene == "forever" else {}
    outcome = run([*mpirun(2), scenes.program, scene], scenes.folder, RUN_SECONDS, **ALWAYS, **victim)
    assert outcome.status == status
    assert words in outcome.stderr


@pytest.mark.parametrize(("scene", "statuses"), [("handler", (1, 14)), ("thread", (0,)), ("pthread_exit", (0,))])
def test_no_way_of_exiting_hangs(scenes, scene, statuses):
    outcome = run([*mpirun(2), scenes.program, scene], scenes.folder, RUN_SECONDS, **ALWAYS)
    assert outcome.status in statuses
    assert (outcome.status == 1) == ("exits in the middle of a region" in outcome.stderr)


@pytest.mark.thorough
def test_the_ranks_find_a_library_that_was_loaded_by_a_relative_name(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for options in (["-o", "host"], ["-DPLUGIN", "-shared", "-fPIC", "-o", "elsewhere/plugin.so"]):
        run([MDHCC, *FLAGS, PROGRAMS / "plugin.c", *options], tmp_path).succeeded()
    outcome = run([*mpirun(2), "./host"], tmp_path, RUN_SECONDS, MDH_TRACE="1", **ALWAYS).succeeded()
    assert outcome.stdout.split() == [str(sum(range(1000))), str(2 * sum(range(1000)))]
    assert [line.fields["ranks"] for line in outcome.trace] == ["2", "2"]


@pytest.mark.thorough
def test_the_cost_model_sees_what_recurs_in_each_step(tmp_path):
    lines = traced(built(PROGRAMS / "recurring.c", tmp_path), "", 2)
    assert [line["ranks"] for line in lines] == ["2", "1", "1", "1"]


@pytest.mark.thorough
@pytest.mark.parametrize("ranks", [2, 5])
def test_random_calls_on_overlapping_ranges(ranks, tmp_path):
    assert str(ranks) in {line["ranks"] for line in traced(built(PROGRAMS / "medley.c", tmp_path), "", ranks, **ALWAYS)}


def test_every_rank_runs_mpis_exit_handlers_but_only_one_the_destructors(scenes, tmp_path):
    """MPICH takes leave of its launcher in such a handler."""
    (tmp_path / "mpi.c").write_text("""#include <stdlib.h>
#include <unistd.h>
static void handler(void) { write(2, "handler\\n", 8); }
__attribute__((constructor)) static void start(void) { atexit(handler); }
__attribute__((destructor)) static void end(void) { write(2, "destructor\\n", 11); }
""")
    run([need("gcc"), "-shared", "-fPIC", "mpi.c", "-Wl,--no-as-needed", "-l:libmpi.so.40"], tmp_path).succeeded()
    library = {"MDH_MPI_LIBRARY": str(tmp_path / "a.out")}
    outcome = run([*mpirun(2), scenes.program, "tiny"], scenes.folder, RUN_SECONDS, **library).succeeded()
    assert sorted(outcome.stderr.split()) == ["destructor", "handler", "handler"]


def test_a_missing_library_is_an_error(scenes):
    outcome = run([*mpirun(2), scenes.program, "gemm"], scenes.folder, RUN_SECONDS, MDH_MPI_LIBRARY="libnone.so")
    assert outcome.status == 1
    assert "cannot load libnone.so" in outcome.stderr
    assert not outcome.stdout


def test_a_program_that_calls_mpi_stays_in_charge(tmp_path):
    run([MDHCC, need("mpicc"), *FLAGS, PROGRAMS / "own_mpi.c", "-o", "own"], tmp_path).succeeded()
    outcome = run([*mpirun(2), "./own"], tmp_path, RUN_SECONDS, MDH_TRACE="1", **ALWAYS).succeeded()
    assert int(outcome.stdout) == 3 * sum(range(1000))
    assert [line.fields["reason"] for line in outcome.trace] == ["own-mpi"] * 2


def test_a_command_sets_the_grid_and_overrides_the_cost_model(tmp_path):
    text = (PROGRAMS / "scenes.c").read_text().replace("+:C[i][j] )", "+:C[i][j] ) schedule(spread(j:2, k:2))")
    (source := tmp_path / "cut.c").write_text(text.replace("#pragma mdh\n", "").replace("#pragma mdh ( , +:sum )", ""))
    [line] = traced(built(source, tmp_path), "gemm", 5, MDH_LINK="0.01,1000")
    assert (line["ranks"], line["grid"]) == ("4", "2x1x2")


@pytest.mark.thorough
def test_counts_past_an_int(tmp_path):
    [line] = traced(built(PROGRAMS / "huge.c", tmp_path), "", 2, **ALWAYS)
    assert int(line["bytes"]) > 2**31


def test_nests_shed_the_statements_that_keep_them_in_order(tmp_path):
    lines = traced(built(PROGRAMS / "shedding.c", tmp_path, PLAIN, "-ffp-contract=off"), "", 3, **ALWAYS)
    assert [(line["ranks"], line["steps"]) for line in lines] == [("3", steps) for steps in "21331"]
