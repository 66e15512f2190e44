"""The tuner's mappings are legal, and compute what the host compiler's build does."""

import math
import random
import signal
import sys
from pathlib import Path

import pytest

from mdhcc.polyhedral.gpu.legality import body_copies
from mdhcc.polyhedral.gpu.mapping import spell
from tests import targets
from tests.devices.regions import DEVICES, analysed_regions, pasted_back, spaces_of, with_schedules
from tests.toolchain import MDHCC, ROOT, Builds, need, run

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
        found = [*space.structures(), *(wander(space, rng) for _ in range(10))]
        assert pasted_back([space.kernel], [[version] for version in found], device, scop) == [
            [version.mapping for version in found]
        ]
        for version in found:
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
        *((name, 0, ()) for name in ("cpu", "gpu", "sm_80")),
        *(
            pytest.param(name, seed, flags, marks=pytest.mark.thorough)
            for name, flags in (("cpu", ()), ("gpu", ()), ("sm_80", ()), ("sm_90", HALVES))
            for seed in (1, 2)
        ),
    ],
)
def test_random_points_compute_right_results(name, seed, flags, request, tmp_path):
    target, device, rng = targets.select(name, request), DEVICES[name], random.Random(f"{name} {seed}")
    draws = 4 if seed == 0 and device.language == "opencl" else 1  # PoCL takes seconds over a long kernel

    def choose(scop):
        [space] = spaces_of(scop, device, **SIZES)
        found = [wander(space, rng) for _ in range(draws)]
        return spell(min(found, key=lambda version: body_copies(version.mapping) * version.mapping.unroll))

    (tmp_path / "main.c").write_text(with_schedules(SOURCE, device, choose, *flags))
    options = (*target.flags, *flags, "--mdh-strict", f"-I{SOURCE.parent}")
    [outcome] = Builds(tmp_path / "main.c", need("gcc"), tmp_path, options).build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {target.path}, str(outcome)


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        pytest.param(
            HALVES,
            "cut(j, copies:24, lanes:4, run:2); cut(i, warps:16, copies:2, lanes:8); local(k:64); tensor(warp_group)",
            id="by-groups",
        ),
        pytest.param(
            ("-DIN=signed char", "-DOUT=int", "-DONLY_PRODUCT"),
            "cut(j, copies:6, lanes:4, run:2); cut(i, warps:2, copies:6, lanes:8); local(k:96); tensor(warp)",
            id="by-warps",
        ),
        pytest.param(("-DONLY_PRODUCT",), "cut(j, copies:2, lanes:2, run:3); cut(k, lanes:4, run:3)", id="short-warp"),
    ],
)
@pytest.mark.thorough
def test_sizes_that_are_no_powers_of_two(flags, text, request, tmp_path):
    need("nvcc")
    (tmp_path / "main.c").write_text(with_schedules(SOURCE, DEVICES["sm_90"], lambda _: text, *flags))
    options = (*flags, "--mdh-strict", f"-I{SOURCE.parent}")
    through_nvcc = [MDHCC, "--mdh-target=cuda", "--mdh-device=sm_90", targets.PLAIN, *options, "-c", "main.c"]
    run(through_nvcc, tmp_path, MDHCC_CACHE_SIZE="0").succeeded()
    target = targets.select("sm_90", request)
    builds = Builds(tmp_path / "main.c", need("gcc"), tmp_path, (*target.flags, *options))
    [outcome] = builds.build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {target.path}, str(outcome)
