"""However a kernel is spelt, it has the same loops and elements."""

import re

import pytest

from mdhcc.polyhedral.model.dataflow import assigned, loads, stores
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import For, Require
from tests.extraction.kernels import scop_of
from tests.toolchain import ROOT

KERNELS = ROOT / "benchmarks" / "kernels"


def outline(path):
    scop = scop_of("#define OMP(...)\n#define REAL float\n" + path.read_text())
    assert {variable.type.kind for variable in assigned(scop.body)} <= {Kind.INDEX, Kind.FLOAT}
    loops = {f"{loop.counter}: {loop.start} .. {loop.stop}" for loop in find(scop.body, For)}
    elements = {str(element) for element in loads(scop.body) + stores(scop.body)}
    reasons = sorted(test.reason for test in find(scop.guard, Require))
    # A second loop over `p` is called `p2`, and an image with no padding starts one earlier.
    return [{re.sub(r"(?<=[pq])2| - 1", "", text) for text in texts} for texts in (loops, elements)], reasons


@pytest.mark.parametrize("path", sorted((KERNELS / "spellings").glob("*.c")), ids=lambda path: path.stem)
def test_a_spelling_gives_the_plain_model(path):
    assert outline(path) == outline(KERNELS / "dense" / ("gemm.c" if "gemm" in path.name else "conv3x3.c"))
