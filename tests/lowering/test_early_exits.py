"""Lanes run across loops that each of them leaves in its own time."""

from pathlib import Path

import pytest

from tests.properties.test_random_nests import HERE, SETUPS
from tests.toolchain import HOSTS, Builds, need
from tests.turns import in_turns


@pytest.mark.parametrize("setup", [pytest.param(name, marks=marks) for name, marks in in_turns("exits", list(SETUPS))])
def test_results(setup, tmp_path):
    family, flags = SETUPS[setup]
    source = Path(__file__).with_name("early_exits.c")
    outcomes = Builds(source, need(*HOSTS[family]), tmp_path, (*flags, "--mdh-strict", f"-I{HERE}")).build_and_compare()
    assert len({line.line for line in outcomes[0].trace if line.path == "openmp"}) == 3
