"""Loops that are cut into parts with results of their own: each gets threads, and agrees with the host compiler."""

from pathlib import Path

import pytest

from tests.properties.test_random_nests import HERE as DRIVER
from tests.toolchain import HOSTS, Builds, need

PROGRAMS = sorted(Path(__file__).with_name("programs_with_parts").glob("*.c"))


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda source: source.stem)
def test_every_region_gets_threads(source, tmp_path):
    flags = ("-march=native", "--mdh-strict", f"-I{DRIVER}")
    _, threaded = Builds(source, need(*HOSTS["gcc"]), tmp_path, flags).build_and_compare()
    assert {line.path for line in threaded.trace} == {"openmp"}
    marked = {number for number, text in enumerate(source.read_text().splitlines(), 1) if "#pragma mdh" in text}
    assert {line.line for line in threaded.trace if line.threads > 1} == marked
