"""A slice of the campaign, the programs that once failed in it, and its own parts."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.fuzz import mixtures
from tests.fuzz.cases import Case, case
from tests.fuzz.shrinking import shrunk
from tests.fuzz.trial import is_defined, verdict
from tests.turns import THOROUGH

REGRESSIONS = sorted(Path(__file__).parent.glob("regressions/*.c"))


def passes(drawn, folder):
    found = verdict(drawn, folder)
    assert not found.fault, f"{found.details}\n{drawn}"
    assert "no oracle" not in found.facts, str(drawn)


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=THOROUGH * (seed >= 14)) for seed in range(100)])
def test_mixtures(seed, shared_folder):
    passes(case(seed, ["mixtures"], ["gcc", "clang", "dialect", "sanitized", "verified"])[1], shared_folder)


@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: path.stem)
def test_program_that_once_failed(path, shared_folder):
    passes(Case.parse(path.read_text()), shared_folder)


def test_a_wrong_result_is_seen(shared_folder):
    text = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { printf("%d", getpid()); }'
    assert verdict(Case(text, "gcc"), shared_folder).fault == "wrong result"


def test_shrinking_keeps_only_what_matters():
    text = next(text for text, _ in map(mixtures.program, range(99)) if "switch" in text and text.count("for (") > 3)
    small = shrunk(text, lambda candidate: "switch" in candidate)
    assert "switch" in small
    assert small.count("for (") <= 3
    assert len(small) < 0.8 * len(text)


def test_undefined_programs_are_told_apart(shared_folder):
    sound = Case("int main(int n, char **_) { int a[2] = {0}; return a[n]; }", "gcc")
    assert is_defined(sound, shared_folder)
    assert not is_defined(replace(sound, text=sound.text.replace("a[n]", "a[n + 1] && !a[0]")), shared_folder)
