"""The code that mdhcc writes grows with a region, and not with its square."""

from mdhcc.frontend.extraction.extract import extract
from mdhcc.polyhedral.model.nodes import walk
from tests.frontend.units import lowered
from tests.limits.shapes import LOOP, marked


def _guard_size(arrays):
    parameters = ", ".join(f"float *a{k}" for k in range(arrays))
    loops = "".join(f"{LOOP} a{k + 1}[i] = 2 * a{k}[i];" for k in range(arrays - 1))
    return sum(1 for _ in walk(extract(lowered(f"void f(int n, {parameters}) {{{marked(f'{{{loops}}}')}}}")).guard))


def test_the_guard_does_not_spell_out_every_pair_of_many_arrays():
    assert _guard_size(60) < 2.5 * _guard_size(30)
