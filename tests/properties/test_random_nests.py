"""Random nests give what the host compiler gives. README.md says how to run a longer campaign."""

import platform
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, event, given, seed, settings

from tests.properties.programs import Program, programs
from tests.targets import select
from tests.toolchain import HOSTS, Builds, need
from tests.turns import THOROUGH

HERE = Path(__file__).parent
SANITIZERS = ("-DSANITIZED", "-fsanitize=address,undefined", "-fno-sanitize=vla-bound", "-fno-sanitize-recover=all")


def targets():
    """The flags for each vector width that this processor can run, the widest first."""
    if platform.machine() != "x86_64":
        return {"native": ("-march=native",)}
    features = Path("/proc/cpuinfo").read_text().split()
    levels = {"avx512vl": "x86-64-v4", "avx2": "x86-64-v3", "sse2": "x86-64"}
    return {feature: (f"-march={level}",) for feature, level in levels.items() if feature in features}


TARGETS = targets()
WIDEST = next(iter(TARGETS.values()))
SETUPS = {
    **{f"gcc-{name}": ("gcc", flags) for name, flags in TARGETS.items()},
    "gcc-sanitized": ("gcc", (*WIDEST, *SANITIZERS)),
    "clang-native": ("clang", ("-march=native",)),
}


def check(program, host, flags, path="openmp"):
    """Returns what happened, for the statistics."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "nest.c")
        source.write_text(program.text)
        options = ("--mdh-strict", *["--mdh-exact"] * program.exact)
        builds = Builds(source, host, Path(folder), (*flags, *options, "-w", f"-I{HERE}"))
        build = builds.with_mdhcc()
        if build.status and is_fair_refusal(program, build):
            return ["the schedule is refused"]
        build.succeeded()
        builds.with_host().succeeded()
        trace = [
            line for outcome in builds.compare(["1", "3"] if path == "openmp" else ["2"]) for line in outcome.trace
        ]
    if "the region runs on the CPU" in build.stderr:
        return ["it cannot run on a device"]
    assert path in {line.path for line in trace}, f"generated code never runs: {trace[0].details}"
    as_written = {f"some runs are as written:{line.details}" for line in trace if line.path == "original"}
    return [f"threads: {max(line.threads for line in trace)}", *as_written]


def is_fair_refusal(program, build):
    reason = build.messages[0].text if build.messages else ""
    return reason.startswith("cannot apply 'pack" if not program.schedule_may_be_illegal else "cannot apply '")


def campaigns():
    """In CI, the sanitizers stand for the widest vectors, and the other setups take turns at the two kinds."""
    for number, setup in enumerate(SETUPS):
        for turn, kind in enumerate(["default", "scheduled"]):
            marks = () if "sanitized" in setup or (number > 0 and number % 2 == turn) else THOROUGH
            yield pytest.param(setup, kind == "scheduled", marks=marks, id=f"{setup}-{kind}")


@pytest.mark.parametrize(("setup", "scheduled"), list(campaigns()))
def test_random_nests(setup, scheduled, request):
    family, flags = SETUPS[setup]
    host = need(*HOSTS[family])
    campaign(f"{setup} {scheduled}", scheduled, request, lambda program: check(program, host, flags))


@pytest.mark.parametrize("device", ["sm_90", *(pytest.param(name, marks=THOROUGH) for name in ("cpu", "gpu"))])
def test_random_nests_on_a_device(device, request):
    target = select(device, request)
    campaign(device, False, request, lambda program: check(program, need("gcc"), target.flags, target.path))


def campaign(name, scheduled, request, attempt):
    options = request.config.option

    @seed(f"{options.nest_seed} {name}")
    @settings(
        max_examples=options.nests,
        phases=[Phase.generate, *[Phase.shrink] * options.shrink],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(programs(scheduled))
    def agrees(program):
        for happening in attempt(program):
            event(happening)

    agrees()


@pytest.mark.parametrize("source", sorted(HERE.glob("regressions/*.c")), ids=lambda source: source.stem)
def test_program_that_once_failed(source):
    text = source.read_text()
    setup = next((name for name in SETUPS if f"/* setup: {name} */" in text), next(iter(SETUPS)))
    family, flags = SETUPS[setup]
    check(Program(text, "/* exact: True */" in text, schedule_may_be_illegal=False), need(*HOSTS[family]), flags)
