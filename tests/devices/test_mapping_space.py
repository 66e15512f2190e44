"""The tuner's mappings are legal, and compute what the host compiler's build does."""

import math
import random
import signal
import sys
from pathlib import Path

import pytest

from mdhcc.polyhedral.gpu.mapping import spell
from tests import targets
from tests.devices.regions import DEVICES, analysed_regions, kernels, spaces_of, with_schedules
from tests.toolchain import ROOT, Builds, need, run

SOURCE = Path(__file__).parent / "programs" / "steered.c"
SIZES = {"m": 67, "n": 45, "p": 83}
HALVES = "-DIN=_Float16", "-DONLY_PRODUCT"


def wander(space, rng):
    version = space.drawn(rng)
    for _ in range(rng.randrange(4)):
        version = space.mutated(version, rng) or version
    return version


@pytest.mark.parametrize(("name", "flags"), [("cpu", ()), ("gpu", ()), ("sm_80", ()), ("sm_90", HALVES)])
def test_every_version_is_accepted_as_it_is_spelt(name, flags):
    device, rng, keys = DEVICES[name], random.Random(0), set()
    for scop in analysed_regions(SOURCE, *flags):
        [space] = spaces_of(scop, device, **SIZES)
        for version in [*space.structures(), *(wander(space, rng) for _ in range(5))]:
            assert kernels(scop, device, spell(version))[0].versions[0].mapping == version.mapping
            assert space.estimate(version) > 0
            assert all(map(math.isfinite, space.features(version).values()))
            keys.add(tuple(space.features(version)))
    assert len(keys) == 1


@pytest.mark.parametrize(("name", "flags", "word"), [("cpu", (), "vectorize(j"), ("sm_90", HALVES, "tensor(")])
def test_the_estimate_favours_what_a_large_product_needs(name, flags, word):
    [space] = spaces_of(analysed_regions(SOURCE, *flags)[0], DEVICES[name], m=4096, n=4096, p=4096)
    assert word in spell(min(space.structures(), key=space.estimate))


@pytest.mark.parametrize("name", ["cpu", "sm_90"])
def test_runs_fit_sizes_of_one(name):
    rng = random.Random(0)
    for scop in analysed_regions(SOURCE)[:4]:
        [space] = spaces_of(scop, DEVICES[name], m=1, n=1, p=1)
        assert all(cut.run == 1 for _ in range(5) for cut in wander(space, rng).mapping.cuts)


def test_drawing_leaves_the_interrupt_handler_alone():
    script = """import random, signal
from mdhcc.polyhedral.gpu.chains import draw_factors
signal.signal(signal.SIGINT, signal.SIG_IGN)
print(draw_factors(((1, 2, 8), (1, 4)), 4, 4, random.Random(0)), int(signal.getsignal(signal.SIGINT)))"""
    assert run([sys.executable, "-c", script], ROOT).succeeded().stdout == f"[1, 4] {signal.SIG_IGN.value}\n"


@pytest.mark.parametrize(
    ("name", "seed", "flags"),
    [
        ("cpu", 0, ()),
        ("gpu", 0, ()),
        ("sm_80", 0, ()),
        *(
            pytest.param(name, seed, flags, marks=pytest.mark.thorough)
            for name, flags in (("cpu", ()), ("gpu", ()), ("sm_80", ()), ("sm_90", HALVES))
            for seed in (1, 2)
        ),
    ],
)
def test_random_points_compute_right_results(name, seed, flags, request, tmp_path):
    target, device, rng = targets.select(name, request), DEVICES[name], random.Random(f"{name} {seed}")

    def choose(scop):
        return "; ".join(spell(wander(space, rng)) for space in spaces_of(scop, device, **SIZES))

    (tmp_path / "main.c").write_text(with_schedules(SOURCE, device, choose, *flags))
    options = (*target.flags, *flags, "--mdh-strict", f"-I{SOURCE.parent}")
    [outcome] = Builds(tmp_path / "main.c", need("gcc"), tmp_path, options).build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {target.path}, str(outcome)
