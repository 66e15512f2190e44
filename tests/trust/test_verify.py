"""`MDH_VERIFY=1` passes what regrouping explains, names what it does not, and leaves the results as written."""

import re
import signal
from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import HOSTS, ROOT, Builds, need, run
from tests.turns import THOROUGH

SOURCE = Path(__file__).with_name("verified.c")
VERIFY = {"MDH_VERIFY": "1"}


@pytest.fixture(
    scope="module",
    params=[("gcc", "-O2"), pytest.param(("clang", "-fsanitize=address,undefined"), marks=THOROUGH)],
    ids=lambda setup: setup[0],
)
def scenes(request, tmp_path_factory):
    (host, flag), folder = request.param, tmp_path_factory.mktemp("verified")
    (folder / "unseen.c").write_text("int unseen(int i) { return i; }")
    builds = Builds(SOURCE, need(*HOSTS[host]), folder, (flag, "-march=native", "-ffp-contract=off", "unseen.c"))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    return builds


@pytest.mark.parametrize("scene", ["sum", "in_place", "rows", "threads", "owned", "binned"])
def test_right_results_pass(scenes, scene):
    [outcome] = scenes.compare(["2"], arguments=[scene], **VERIFY)
    assert {line.path for line in outcome.trace} == {"openmp"}


def test_the_sum_really_is_regrouped(scenes):
    ours, theirs = (run([program, "sum"], scenes.folder).stdout for program in (scenes.program, "./reference"))
    assert ours != theirs


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ("false_for_integers", r":55: error: counts\[(\d+)\] is \d+, but the loops as written make it \1 "),
        ("false_for_floats", r":62: error: y\[\d+\] is 0\.1\d*, but the loops as written make it 0\.[12]\d* "),
        ("false_beside_a_huge_result", r":62: error: y\[\d+\] is 0\.1\d*, but"),
    ],
)
def test_a_false_slot_is_found(scenes, scene, message):
    outcome = run([scenes.program, scene], scenes.folder, OMP_NUM_THREADS="2", **VERIFY)
    assert outcome.status == -signal.SIGABRT
    assert re.search(message, outcome.stderr), outcome.stderr


def test_a_difference_that_cannot_be_judged_is_a_warning(scenes):
    [outcome] = scenes.compare(["2"], arguments=["false_with_bins"], **VERIFY)
    assert re.search(r"warning: counts\[\d+\] is .* which rounding may or may not explain", outcome.stderr)


def test_what_cannot_be_verified_is_said_once(scenes):
    [outcome] = scenes.compare(["2"], arguments=["opaque"], **VERIFY)
    assert outcome.stderr.count("warning: the region is not verified: it calls a function") == 1


def test_threads_round_as_their_caller_does(scenes):
    [outcome] = scenes.compare(["2"], arguments=["rounding"])
    assert outcome.trace[-1].threads == 2


def test_on_a_device_within_a_data_block(request, tmp_path):
    target = targets.select("sm_90", request)
    builds = Builds(ROOT / "tests/conformance/region/data_block.c", need("gcc"), tmp_path, target.flags)
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    [outcome] = builds.compare(["1"], **VERIFY)
    assert {line.path for line in outcome.trace} == {"cuda"}
