"""`_Float16` and `__bf16` must round where the host compiler rounds them, or be refused."""

from pathlib import Path

import pytest

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Call, Op
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Reduce
from tests.frontend.test_frontend_programs import with_lowered_regions
from tests.frontend.units import marked, predefined, preprocess, regions_of
from tests.toolchain import HOSTS, ROOT, Builds, need, run

HERE = Path(__file__).parent
FLOAT16 = ("-DHALF=_Float16", "-DK(x)=x##f16", "-DFROM_DOUBLE")
BFLOAT16 = ("-DHALF=__bf16", "-DK(x)=((half)x)", "--rtlib=compiler-rt")
CONVERSIONS = ("half_to_float", "bfloat_to_float", "float_to_half", "float_to_bfloat", "double_to_half")
RUNTIME = "\n".join(
    [
        "#define MDH_INLINE static",
        "typedef unsigned short mdh_u16_at;",
        (ROOT / "runtime/include/halves.h").read_text(),
        *(f"#define __builtin_{name} mdh_{name}" for name in CONVERSIONS),
        "",
    ]
)
ARM = "aarch64-linux-gnu-gcc"


def compiler(name):
    return need(*HOSTS.get(name, [name]))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("gcc", FLOAT16),
        ("gcc", (*FLOAT16, "-std=gnu99")),
        ("gcc", (*FLOAT16, "-fexcess-precision=16")),
        ("clang", FLOAT16),
        ("clang", BFLOAT16),
        (ARM, (*FLOAT16, "-static", "-march=armv8.2-a+fp16")),
    ],
    ids=["gcc", "gcc-c99", "gcc-16", "clang", "clang-bf16", "arm-fp16"],
)
def test_the_lowered_form_rounds_as_the_host_does(name, flags, tmp_path):
    host, emulator = compiler(name), [need("qemu-aarch64")] if name == ARM else []

    def output_of(text):
        (tmp_path / "unit.c").write_text(text)
        run([host, "-w", "-ffp-contract=off", *flags, "unit.c", "-o", "unit", "-lm"], tmp_path).succeeded()
        return run([*emulator, "./unit"], tmp_path).succeeded().stdout.splitlines()

    text = preprocess((HERE / "halves.c").read_text(), host, flags)
    found = regions(text, predefined(host, flags), flags)
    assert output_of(RUNTIME + with_lowered_regions(text, found)) == output_of(text)


@pytest.mark.parametrize(
    ("program", "name", "flags"),
    [("halves", "gcc", FLOAT16), ("half_conversions", "gcc", FLOAT16), ("half_conversions", "clang", BFLOAT16)],
    ids=["arithmetic", "half", "bfloat"],
)
def test_the_generated_code_does_too(program, name, flags, tmp_path):
    builds = Builds(HERE / f"{program}.c", compiler(name), tmp_path, ("-w", "--mdh-strict", *flags))
    assert {line.path for line in builds.build_and_compare()[0].trace} == {"openmp"}


@pytest.mark.parametrize(
    ("name", "ctype", "product", "tag"),
    [
        ("gcc", "_Float16", "A[i][k] * B[k][j]", "half"),
        ("clang", "_Float16", "(float)A[i][k] * (float)B[k][j]", "half"),
        ("clang", "__bf16", "(float)A[i][k] * B[k][j]", "bfloat"),
    ],
)
def test_a_product_is_one_of_widened_elements(name, ctype, product, tag):
    body = f"""for (int j = 0; j < n; j++) {{
        float sum = 0; for (int k = 0; k < n; k++) sum += {product}; C[i][j] = ({ctype})sum; }}"""
    parameters = ", ".join(["int n", *(f"{ctype} {array}[n][n]" for array in "ABC")])
    (region,) = regions_of(marked(body, "(,,+:sum)", parameters=parameters), host=compiler(name))
    model = analyse(extract(region.outcome)).body
    (operand,) = (operand for reduction in find(model, Reduce) for operand in reduction.operands)
    assert operand.op is Op.MULTIPLY
    for factor in (operand.left, operand.right):
        assert factor.function == f"{tag}_to_float" and isinstance(factor.arguments[0], Element)
    assert {call.function for call in find(model, Call)} == {f"{tag}_to_float", f"float_to_{tag}"}


@pytest.mark.parametrize(
    ("name", "before", "body", "message"),
    [
        ("gcc", "float g(_Float16);", "x[i] = g(h[i]);", "takes or returns a '_Float16'"),
        ("gcc", "", "h[i] = (long double)x[i] / 3;", "conversion to '_Float16'"),
        ("gcc", "", "x[i] = __builtin_isinf(h[i]);", "this use of '_Float16'"),
        ("gcc", "", "int k = i; k += h[i]; x[i] = k;", "cannot tell where"),
        ("gcc", "", "h[i] = kept;", "'kept' has no address"),
        ("gcc", '#pragma GCC target("avx512fp16")', "x[i] = h[i] * h[i];", "cannot tell where"),
        ("clang", "", "h[i] = 0.1f16 * 0.3f16 + 1;", "cannot tell where"),
        ("clang", "__bf16 *b;", "b[i] = x[i] * 0.1;", "conversion to '__bf16'"),
        ("clang", "__bf16 *b;", "b[i] = i;", "conversion to '__bf16'"),
        ("clang", "__bf16 *b;", "x[i] = b[i] * h[i];", "mixed with"),
    ],
)
def test_what_could_round_otherwise_is_refused(name, before, body, message):
    source = marked(body, "(++)", before, "int n, float *x, _Float16 *h, register _Float16 kept")
    (region,) = regions_of(source, host=compiler(name))
    assert isinstance(region.outcome, UnmodelledError)
    assert message in region.outcome.message
    assert region.outcome.hint and region.outcome.location.line == 5
