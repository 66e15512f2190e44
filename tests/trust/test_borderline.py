"""Generated code is right for inputs that only just meet its assumptions, or only just miss them."""

from pathlib import Path

from tests.properties.test_random_nests import HERE as DRIVER
from tests.toolchain import Builds, need


def test_results(tmp_path):
    source = Path(__file__).with_name("borderline.c")
    [outcome] = Builds(source, need("gcc"), tmp_path, ("-march=native", f"-I{DRIVER}")).build_and_compare(["2"])
    assert len({line.line for line in outcome.trace if line.path == "openmp"}) == source.read_text().count(
        "#pragma mdh"
    )
