"""The examples in the manual and in the docstrings."""

import doctest

import pytest

from mdhcc.api import c_units, contractions, homomorphisms
from tests.toolchain import ROOT


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, optionflags=doctest.ELLIPSIS)
    assert (failed, tried > 20) == (0, True)


@pytest.mark.parametrize("module", [c_units, contractions, homomorphisms], ids=lambda module: module.__name__)
def test_the_docstrings_examples(module):
    failed, tried = doctest.testmod(module)
    assert (failed, tried > 0) == (0, True)
