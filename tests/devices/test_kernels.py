"""Each program prints on a device what the host compiler's build prints."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.gpu import library
from tests import targets
from tests.fusion import random_pipelines
from tests.properties.test_random_nests import HERE as DRIVER
from tests.toolchain import HOSTS, MDHCC, Builds, need, run

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["around_sums", "convolutions", "host_control", "pipelines", "pointwise", "products", "reductions"]
REWRITTEN = ["recurrences", "scans", "scatters", "scratch", "triangles", "triangular_sums"]
QUICK = ["recurrences", "scans", "triangular_sums"]
THROUGH_NVCC = ["pointwise", "products", "reductions"]
LEFT, RIGHT = "-DLEFT_TRANSPOSED", "-DRIGHT_TRANSPOSED"
FULL_SIZES = "-DMORE_SIZES={1800, 2400, 136, 2400}, {1799, 2401, 131, 2403},"


def builds(name, target, folder, *flags, host="gcc"):
    return Builds(PROGRAMS / f"{name}.c", need(*HOSTS[host]), folder, (*target.flags, "--mdh-strict", *flags))


def check(build, target):
    [outcome] = build.build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {target.path}, str(outcome)


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *((name, "sm_90") for name in NAMES),
        *((name, "cpu") if name in ("pointwise", "reductions") else thorough(name, "cpu") for name in NAMES),
        *((name, "sm_90") if name in QUICK else thorough(name, "sm_90") for name in REWRITTEN),
        *(thorough(name, "cpu") for name in REWRITTEN),
        thorough("pipelines", "gpu"),
        thorough("products", "gpu"),
    ],
)
def test_program(name, device, request, tmp_path):
    target = targets.select(device, request)
    check(builds(name, target, tmp_path, *[FULL_SIZES] * request.config.getoption("--gpu")), target)


@pytest.mark.parametrize("seed", [0, *(thorough(seed) for seed in range(1, 12))])
def test_random_pipelines(seed, request, tmp_path):
    source, target = tmp_path / "pipelines.c", targets.select(("sm_90", "gpu", "cpu")[seed % 3], request)
    source.write_text(random_pipelines.program(seed, light=True))
    flags = (*target.flags, "-DINTERPRETED", f"-I{DRIVER}")
    [outcome] = Builds(source, need("gcc"), tmp_path, flags).build_and_compare(threads=["2"])
    assert target.path in {line.path for line in outcome.trace}


PRODUCTS = {
    "half-by-groups": ("sm_90", "wgmma.mma_async", "-DIN=_Float16"),
    "half-transposed-by-groups": ("sm_90", "wgmma.mma_async", "-DIN=_Float16", LEFT, RIGHT),
    "half-by-warps": ("sm_80", "f32.f16.f16", "-DIN=_Float16", LEFT),
    "bfloat": ("sm_80", "f32.bf16.bf16", "-DIN=__bf16", "-DBFLOAT", RIGHT),
    "bytes": ("sm_90", "s32.s8.s8", "-DIN=signed char", "-DOUT=int"),
    "tf32": ("sm_80", "f32.tf32.tf32", "-DCLAUSE=tf32"),
    "double-without-asynchronous-copies": ("sm_75", "mdh_chunk *", "-DIN=double", "-DOUT=double"),
}


@pytest.mark.parametrize("kind", PRODUCTS)
def test_product(kind, request, tmp_path):
    device, instruction, *flags = PRODUCTS[kind]
    target, host = targets.select(device, request), "clang" if kind == "bfloat" else "gcc"
    build = builds("products", target, tmp_path, *flags, *[FULL_SIZES] * request.config.getoption("--gpu"), host=host)
    check(build, target)
    as_built = [f"--mdh-cc={build.host}", "-O2", *build.flags]  # so that the translation is in the cache
    kernels = run([MDHCC, *as_built, "--mdh-emit=kernels", build.source], tmp_path)
    assert instruction in kernels.succeeded().stdout


@pytest.mark.parametrize("flags", [(), ("-DCLAUSE=tf32", "--mdh-exact")], ids=["plain", "exact"])
def test_floats_stay_off_the_tensor_cores_unless_they_may_be_rounded(flags, tmp_path):
    options = ["--mdh-target=cuda", "--mdh-device=sm_90", "--mdh-emit=kernels", targets.PLAIN, *flags]
    kernels = run([MDHCC, *options, PROGRAMS / "products.c"], tmp_path).succeeded().stdout
    assert "__global__" in kernels
    assert "mma" not in kernels


@pytest.mark.parametrize("name", [*NAMES, "scatters", *(thorough(name) for name in REWRITTEN if name != "scatters")])
def test_oclgrind_finds_no_race_and_no_stray_access(name, request, tmp_path):
    build = builds(name, targets.select("gpu", request), tmp_path, "-DINTERPRETED")
    build.with_host().succeeded()
    build.with_mdhcc().succeeded()
    checks = ["--check-api", "--data-races", "--uniform-writes", "--log", "log"]
    if name == "around_sums":  # optimised, it has an intrinsic that Oclgrind lacks
        checks += ["--build-options", "-cl-opt-disable"]
    outcome = run([need("oclgrind"), *checks, build.program], tmp_path, MDH_TRACE="1").succeeded()
    assert outcome.stdout == run(["./reference"], tmp_path).stdout
    assert all('name="Oclgrind' in line.details for line in outcome.trace), str(outcome)
    assert (tmp_path / "log").read_text() == ""


@pytest.mark.parametrize(
    ("name", "device", "flags"),
    [
        *((name, "sm_90", ()) for name in THROUGH_NVCC),
        *(thorough(name, "sm_90", ()) for name in [*NAMES, *REWRITTEN] if name not in THROUGH_NVCC),
        ("products", "sm_90", ("-DIN=_Float16",)),
        ("products", "sm_80", ("-DCLAUSE=tf32",)),
        ("products", "sm_80", ("-DIN=double", "-DOUT=double")),
    ],
)
def test_nvcc_compiles_the_kernels_without_spills(name, device, flags, tmp_path):
    need("nvcc")
    options = ["--mdh-target=cuda", f"--mdh-device={device}", targets.PLAIN, *flags]
    command = [MDHCC, *options, "-c", PROGRAMS / f"{name}.c"]
    run(
        command, tmp_path, MDHCC_CACHE_SIZE="0", NVCC_APPEND_FLAGS="-Xptxas=--warn-on-spills,--warning-as-error"
    ).succeeded()


def library_calls():
    """Each function that kernels may call, on a small positive `x`, with the value that the program keeps of it."""
    pairs = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"
    arities = dict.fromkeys(pairs.split(), 2) | {"fma": 3}
    for name in sorted(library.EXACT | library.APPROXIMATE):
        stem = name if name + "f" in library.EXACT | library.APPROXIMATE else name[:-1]
        first = "x + 1" if stem == "acosh" else "x"
        others = ["3"] if stem in ("ldexp", "scalbn") else ["0.7f"] * (arities.get(stem, 1) - 1)
        yield f"__builtin_{name}({', '.join([first, *others])})"
    for name in sorted(library.SPELT_OUT):
        if name.startswith(("is", "signbit")):
            tested = " != 0" * name.startswith("signbit")
            yield from (f"__builtin_{name}({value}){tested}" for value in ("special[i]", "special[i] * 1e-30"))
        elif "_to_" not in name:
            yield f"__builtin_{name}(i * -77777 - 1) % 1000"
    yield from ("(_Float16)x", "(_Float16)(x / 3.0)")


@pytest.mark.parametrize("device", ["cpu", "sm_90"])
def test_every_library_function(device, request, tmp_path):
    calls, target = list(library_calls()), targets.select(device, request)
    statements = "".join(f"    out[i][{number}] = {call};\n" for number, call in enumerate(calls))
    (tmp_path / "main.c").write_text(f"""#include <stdio.h>
float special[] = {{-0.0f, 1e-40f, -1.5f, __builtin_inff(), -__builtin_inff(), __builtin_nanf("")}};
double out[6][{len(calls)}];
int main(void) {{
#pragma mdh (++)
  for (int i = 0; i < 6; i++) {{
    float x = 0.11f + i / 8.0f;
{statements}  }}
  for (int i = 0; i < 6 * {len(calls)}; i++) printf("%.3g\\n", out[i % 6][i / 6]);
}}
""")
    check(Builds(tmp_path / "main.c", need("gcc"), tmp_path, (*target.flags, "--mdh-strict")), target)
