"""Each program must print the same when its regions are replaced: by their lowered form, or by generated code."""

import re
from pathlib import Path

import pytest

from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import directive_count, regions
from tests.frontend.lowered_c import Printer
from tests.frontend.units import predefined, preprocess
from tests.toolchain import Builds, run

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.c"))
DIRECTIVE = re.compile(r"^#pragma (?:mdh|scop|endscop)\b.*", re.MULTILINE)
OPENMP = re.compile(r"^#pragma omp.*", re.MULTILINE)


def flags_of(program):
    return tuple(" ".join(re.findall(r"/\* flags: (.*) \*/", program.read_text())).split())


def with_lowered_regions(text, found):
    replacements = [""] * directive_count(text)
    for region in found:
        assert isinstance(region.outcome, LoweredRegion), f"line {region.outcome.location.line}: {region.outcome}"
        replacements[region.directive] = f"if ({Printer(region.directive).region(region.outcome)}) ; else"
        if region.closing is not None:
            replacements[region.directive] += " {"
            replacements[region.closing] = "}"
    return DIRECTIVE.sub(lambda _: replacements.pop(0), OPENMP.sub("", text))


def output_of(text, host, flags, folder):
    (folder / "unit.c").write_text(text)
    options = ["-w", "-O0", "-ffp-contract=off", *flags]
    run([host, *options, "unit.c", "-o", "unit", "-lm"], folder).succeeded()
    return run(["./unit"], folder, OMP_NUM_THREADS="3").succeeded().stdout.splitlines()


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_lowered_form_computes_what_the_source_does(program, host, tmp_path):
    source, flags = program.read_text(), flags_of(program)
    if "-fopenmp" in flags and host != "gcc":
        host = "gcc"  # clang's OpenMP library is a separate package
    text = preprocess(source, host, (*flags, f"-I{program.parent}"))
    found = regions(text, predefined(host, flags), flags)
    expected = output_of(text, host, flags, tmp_path)
    assert found and expected
    assert output_of(with_lowered_regions(text, found), host, flags, tmp_path) == expected


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_generated_code_computes_it_too(program, tmp_path):
    builds = Builds(program, "gcc", tmp_path, ("-w", "--mdh-exact", *flags_of(program)))
    assert any(line.path == "openmp" for line in builds.build_and_compare()[0].trace)
