"""Runs the shell scenarios in which mdhcc stands in for cc."""

import platform
import re
import sys
from pathlib import Path

import pytest

from tests.toolchain import HOSTS, MDHCC, need, run
from tests.turns import in_turns

SECONDS = 180
MISSING_TOOL = 77
ON_BOTH_HOSTS = {"depfiles", "dormant-openmp", "emit", "fork", "no-directive", "queries", "stop-early", "warnings"}
"""In CI too: these rest on what the host prints, or on its OpenMP library."""


def scenarios():
    for script in sorted(Path(__file__).parent.glob("dropin/*.sh")):
        text = script.read_text()
        if "x86_64_only" in text and platform.machine() != "x86_64":
            continue
        if re.search(r"^use_(host|clang)\b", text, re.MULTILINE):  # It chooses its own host, so once is enough.
            yield pytest.param(script, "gcc", id=script.stem)
            continue
        for family, marks in in_turns(script.stem, list(HOSTS)):
            name = f"{family}-{script.stem}"
            yield pytest.param(script, family, marks=() if script.stem in ON_BOTH_HOSTS else marks, id=name)


@pytest.mark.parametrize(("script", "family"), list(scenarios()))
def test_scenario(script, family, tmp_path):
    host = need(*HOSTS[family])
    outcome = run(["bash", script], tmp_path, SECONDS, MDHCC=MDHCC, HOST_CC=host, MDHCC_CC=host, PYTHON=sys.executable)
    if outcome.status == MISSING_TOOL:
        pytest.skip(outcome.stdout.strip())
    outcome.succeeded()
