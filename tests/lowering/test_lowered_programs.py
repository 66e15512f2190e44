"""Programs that reach one mechanism of the lowering each, on every vector width."""

from pathlib import Path

import pytest

from tests.properties.test_random_nests import HERE as DRIVER
from tests.properties.test_random_nests import TARGETS
from tests.toolchain import HOSTS, Builds, need

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.c"))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", PROGRAMS, ids=lambda source: source.stem)
def test_agrees_with_the_host_compiler(source, target, tmp_path):
    flags = (*TARGETS[target], "--mdh-strict", f"-I{DRIVER}")
    _, threaded = Builds(source, need(*HOSTS["gcc"]), tmp_path, flags).build_and_compare()
    assert {line.path for line in threaded.trace} == {"openmp"}
    assert max(line.threads for line in threaded.trace) == 3
