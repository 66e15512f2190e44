"""Arithmetic on 8- and 16-bit data gives C's results in narrow lanes, and uses the instructions made for it."""

import platform
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from mdhcc.backends.lowering.narrow.quotients import EXACT_IN_FLOATS, reciprocal, rounded_up
from tests.lowering.random_pixels import program
from tests.properties.test_random_nests import HERE as DRIVER
from tests.properties.test_random_nests import TARGETS, WIDEST
from tests.toolchain import HOSTS, MDHCC, Builds, need, run
from tests.turns import THOROUGH

FILTERS = Path(__file__).with_name("images") / "filters.c"
FLAGS = ("--mdh-strict", "-w", f"-I{DRIVER}")
SETUPS = [(host, target) for host in HOSTS for target in TARGETS]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86's instructions")


def random_source(seed, folder):
    (folder / "pixels.c").write_text(program(seed, 6))
    return folder / "pixels.c"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=THOROUGH) for seed in range(1, 24))])
def test_random_expressions(seed, tmp_path):
    host, target = SETUPS[seed % len(SETUPS)]
    builds = Builds(random_source(seed, tmp_path), need(*HOSTS[host]), tmp_path, (*TARGETS[target], *FLAGS))
    [outcome] = builds.build_and_compare(["1"])
    assert {line.path for line in outcome.trace} == {"openmp"}


@on_x86
@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(24, 28))
def test_random_expressions_on_neon(seed, tmp_path):
    builds = Builds(random_source(seed, tmp_path), need("aarch64-linux-gnu-gcc"), tmp_path, ("-static", *FLAGS))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    expected, got = (run([need("qemu-aarch64"), name], tmp_path).succeeded() for name in ("reference", builds.program))
    assert got.stdout.split("\n") == expected.stdout.split("\n")


def test_filters(tmp_path):
    builds = Builds(FILTERS, need(*HOSTS["gcc"]), tmp_path, (*WIDEST, *FLAGS))
    assert {line.path for outcome in builds.build_and_compare() for line in outcome.trace} == {"openmp"}
    if platform.machine() == "x86_64":
        code = run([need("objdump"), "-d", builds.program], tmp_path).succeeded().stdout
        assert [name for name in ("pmulhuw", "pmaddwd", "packuswb", "psadbw", "pabsw") if name not in code] == []
        assert "cvttps2dq" not in code, "a blend fits 16 bits, and needs no division in floats"


@on_x86
@pytest.mark.thorough
@pytest.mark.parametrize("host", HOSTS)
def test_avx512_compiles(host, tmp_path):
    sources = (FILTERS, random_source(28, tmp_path))
    run([MDHCC, f"--mdh-cc={need(*HOSTS[host])}", "-march=x86-64-v4", *FLAGS, "-c", *sources], tmp_path).succeeded()


@pytest.mark.parametrize("greatest", [255, 2295, 32767, 65535])
def test_reciprocals_divide_exactly(greatest):
    dividends = np.arange(greatest + 1)
    found = {divisor: pair for divisor in range(2, 300) if (pair := reciprocal(divisor, greatest))}
    assert {3, 9, 255} <= found.keys()
    for divisor, (factor, shift) in found.items():
        assert np.array_equal(dividends * factor >> 16 + shift, dividends // divisor), divisor


def test_floats_divide_exactly():
    for divisor in [*range(3, 100), 255, 1000, 65535]:
        multiples = np.arange(divisor, EXACT_IN_FLOATS, divisor)[-5000:]
        dividends = np.concatenate([multiples, multiples - 1])
        quotients = dividends.astype("f4") * np.float32(rounded_up(Fraction(1, divisor)))
        assert np.array_equal(quotients.astype(int), dividends // divisor), divisor
