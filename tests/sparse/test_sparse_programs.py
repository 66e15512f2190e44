"""Whole programs whose dense notation has no memory behind it in mdhcc's build."""

import re
from pathlib import Path

import pytest

from tests.targets import select
from tests.toolchain import HOSTS, MDHCC, ROOT, Builds, need, run
from tests.turns import THOROUGH, in_turns

PROGRAMS = Path(__file__).parent / "programs"
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize=vla-bound", "-fno-sanitize-recover=all")
CASES = [
    pytest.param(source.stem, family, marks=marks)
    for source in sorted(PROGRAMS.glob("*.c"))
    for family, marks in in_turns(source.stem, [*HOSTS])
]


@pytest.mark.parametrize(("name", "family"), CASES)
def test_program_agrees_with_its_dense_build(name, family, tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    monkeypatch.setenv("MDH_CHECK", "1")
    builds = Builds(PROGRAMS / f"{name}.c", need(*HOSTS[family]), tmp_path, ("-march=native", *SANITIZERS))
    trace = builds.build_and_compare()[-1].trace
    assert max(line.threads for line in trace) == 3
    in_order = [line for line in trace if "variant=in-order" in line.details]
    assert len(in_order) == sum(line.path == "original" for line in trace)
    assert bool(in_order) == (name == "orders")


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("products", "sm_90"),
        ("irregular", "gpu"),
        *(
            pytest.param(*case, marks=THOROUGH)
            for case in [("products", "cpu"), ("products", "gpu"), ("irregular", "sm_90")]
        ),
    ],
)
def test_rows_run_on_a_device(name, device, request, tmp_path):
    target = select(device, request)
    builds = Builds(PROGRAMS / f"{name}.c", need("gcc"), tmp_path, target.flags)
    (outcome,) = builds.build_and_compare(["2"])
    first_runs = {line.line: line.path for line in reversed(outcome.trace)}
    assert set(first_runs.values()) == {target.path}


def test_the_entries_of_rows_are_prefetched(tmp_path):
    source = ROOT / "benchmarks/kernels/sparse/spmv.c"
    code = run([MDHCC, "-march=native", "-DOMP(...)=", "--mdh-emit", source], tmp_path).succeeded().stdout
    assert set(re.findall(r"__builtin_prefetch\(v_([a-z]+)_", code)) == {"val", "col"}
