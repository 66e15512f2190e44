"""Programs that reach one mechanism of the lowering each, on every vector width."""

from pathlib import Path

import pytest

from tests.properties.test_random_nests import HERE as DRIVER
from tests.properties.test_random_nests import TARGETS
from tests.toolchain import HOSTS, Builds, need
from tests.turns import in_turns

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.c"))


def runs():
    """CI runs each program on the widest vectors, and one in three on narrower ones too."""
    widest, *narrower = TARGETS
    for source in PROGRAMS:
        for target, marks in [(widest, ()), *in_turns(source.stem, narrower, among=3 * len(narrower) or 1)]:
            yield pytest.param(source, target, marks=marks, id=f"{source.stem}-{target}")


@pytest.mark.parametrize(("source", "target"), list(runs()))
def test_agrees_with_the_host_compiler(source, target, tmp_path):
    flags = (*TARGETS[target], "--mdh-strict", f"-I{DRIVER}")
    _, threaded = Builds(source, need(*HOSTS["gcc"]), tmp_path, flags).build_and_compare()
    assert {line.path for line in threaded.trace} == {"openmp"}
    assert max(line.threads for line in threaded.trace) == 3
