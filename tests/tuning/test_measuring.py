"""Candidates that crash, hang or differ, and how far results may differ."""

import os
import time

import numpy as np
import pytest

from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.model.scalars import FLOAT32, INT32
from mdhcc.records import Record
from mdhcc.translation import Request
from mdhcc.tuning.bench import Runner, Timing
from mdhcc.tuning.children import run_apart
from mdhcc.tuning.comparison import Expected
from mdhcc.tuning.contest import Contest, DisturbedError, Entry
from mdhcc.tuning.libraries import Compiler
from mdhcc.tuning.model import CostModel
from mdhcc.tuning.problem import Problem
from mdhcc.tuning.search import Search
from tests.analysis.regions import host_macros
from tests.toolchain import need

SOURCE = """void f(int n, int *x, int *y) {
#pragma mdh sizes(n=5000)
for (int i = 0; i < n; ++i) y[i] += 12345 * x[i];
}"""
ENTRY = "mdh_trial(char *memory) {"
SABOTAGE = {
    "unroll(i:2)": ("12345", "12346"),
    "unroll(i:3)": (ENTRY, f"{ENTRY} *(volatile int *)0 = 0;"),
    "unroll(i:4)": (ENTRY, f"{ENTRY} for (;;);"),
    "unroll(i:5)": (ENTRY, f"{ENTRY} no C"),
    "unroll(i:6)": ("", ""),
}


class Saboteur(Compiler):
    """Spoils each candidate's code as the table says. Every build has a process of its own."""

    def _compile(self, source, path, *flags):
        old, new = SABOTAGE.get(os.environ.get("CANDIDATE"), ("", ""))
        super()._compile(source.replace(old, new), path, *flags)


class Scripted(Search):
    """It proposes nothing of its own."""

    def propose(self, *_):
        return []


def test_candidates_that_fail_are_discarded_and_owned_up_to(tmp_path):
    def search(subject):
        def build(schedule, *rest):
            os.environ["CANDIDATE"] = (schedule or "").rpartition("; ")[2]
            type(subject).build(subject, schedule, *rest)

        subject.build = build
        return Scripted(subject.space, CostModel(learns=False))

    runner = Runner(Saboteur([need("gcc")], os.environ), tmp_path)
    problem = Problem(regions(SOURCE, host_macros())[0].outcome, Request(SOURCE, host_macros()), runner)
    contest = problem.contest(problem.inputs(None)[0], search, lambda: 0, 60)
    contest.search([f"order(i); {command}" for command in SABOTAGE], 60, lambda _: None)
    assert {schedule.rpartition("; ")[2]: fault for schedule, fault in contest.faults.items()} == {
        "unroll(i:2)": "5000 of 5000 elements of 'y' differ, the first at offset 0",
        "unroll(i:3)": "it ends with SIGSEGV",
    }
    assert contest.discarded == 4
    assert [entry.schedule for entry in contest.entries] == [None, "only(); order(i); unroll(i:6)"]


@pytest.mark.parametrize("busy_races", [2, 3])
def test_a_busy_machine_does_not_refute_a_winner(busy_races):
    contest, times = Contest(None, None, None, lambda: 0), iter([0.008] * busy_races + [4e-6] * 2)
    contest.entries += [Entry(None, None, 2e-4), Entry("parallel(i)", None, 4e-6)]
    contest.race = lambda *_: Timing(0, np.array([[next(times), 2e-4]]))
    if busy_races == 3:
        with pytest.raises(DisturbedError):
            contest.final(60)
    else:
        assert contest.final(60) == ("parallel(i)", pytest.approx(50, 0.01))


def test_a_record_that_a_later_one_displaces_is_not_followed():
    problem = Problem(regions(SOURCE, host_macros())[0].outcome, Request(SOURCE, host_macros()), None)
    records = [Record(problem.key, problem.target, {"n": 5000}, "", threads=count) for count in (1, 2)]
    assert [problem.follows(each, records, None) for each in records] == [False, True]


def test_a_task_cannot_take_the_search_with_it():
    tasks = [lambda: None, lambda: 1 // 0, lambda: os._exit(9), lambda: time.sleep(99)]
    problems = run_apart(tasks, 3)
    assert problems[0] is None and problems[1].startswith("ZeroDivisionError")
    assert problems[2:] == ["its process has died", "it takes too long"]


def _bytes(values, dtype=np.float32):
    return np.array(values, dtype).view(np.uint8)


@pytest.mark.parametrize(
    ("upward", "found", "differs"),
    [
        (None, [1, np.nan, 100], False),
        (None, [1.0000001, np.nan, 100], True),
        ([1, np.nan, 100], [1.0001, np.nan, 100], False),
        ([1, np.nan, 100], [1.01, np.nan, 100], True),
        ([1, np.nan, 100.1], [1.3, np.nan, 100], False),
        ([1, np.nan, 100.1], [1.5, np.nan, 100], True),
        ([1, np.nan, 100.1], [1, 5, 100], True),
        ([1, np.nan, 100.1], [np.inf, np.nan, 100], True),
    ],
)
def test_floats_may_differ_as_far_as_rounding_carries(upward, found, differs):
    expected = Expected("y", [FLOAT32], _bytes([1, np.nan, 100]), upward and _bytes(upward))
    assert bool(expected.difference(_bytes(found))) == differs


def test_a_huge_result_excuses_nothing_in_the_rest():
    expected = Expected("y", [FLOAT32], _bytes([1e30, 1, 2, 0]), _bytes([1.001e30, 1, 2, 0]))
    assert expected.difference(_bytes([1.002e30, 1, 2, 1e-6])) is None
    assert expected.difference(_bytes([1e30, 1, 3, 0])) == "1 of 4 elements of 'y' differ, the first at offset 2"


def test_integers_may_differ_only_if_rounding_changes_some():
    nearest = np.arange(100)
    steady, tipping = (
        Expected("y", [INT32], _bytes(nearest, "i4"), _bytes(nearest + (nearest < n), "i4")) for n in (0, 1)
    )
    few, many = (_bytes(nearest + (nearest > 99 - n), "i4") for n in (2, 9))
    assert steady.difference(few) == "2 of 100 elements of 'y' differ, the first at offset 98"
    assert tipping.difference(few) is None and tipping.difference(many)
