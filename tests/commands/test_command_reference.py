"""The examples of `docs/commands.md` are accepted."""

import re

import pytest

from mdhcc.translation import Request
from mdhcc.units import translate
from tests.analysis.regions import host_macros
from tests.toolchain import ROOT

PAGE = (ROOT / "docs" / "commands.md").read_text()
ENTRIES = dict(re.findall(r"^### (.*)\n((?:(?!#+ ).*\n)*)", PAGE, re.MULTILINE))
UNIT = """# 1 "example.c"
float A[999][999], B[999][999], C[999][999], x[999], y[999], z[999]; unsigned char in[999], out[999]; int bins[256];
float example(int m, int n, int p, float s, const float *source, float *target) {{
{}
return s;
}}
"""


@pytest.mark.parametrize("entry", ENTRIES)
def test_an_example_is_accepted(entry):
    example = re.search(r"^```c\n(.*?)^(/\* becomes|```)", ENTRIES[entry], re.MULTILINE | re.DOTALL)[1]
    assert f"{entry.split()[0]}(" in example
    translation = translate(Request(UNIT.format(example), host_macros(), ("-march=x86-64",), strict=True))
    assert not translation.diagnostics
    assert translation.changes_code
