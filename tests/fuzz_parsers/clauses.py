"""What the harnesses of schedules and of mappings share: the regions, and the text of a clause."""

import os
import re
from functools import cache

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.arguments import spelt
from tests.analysis.regions import host_macros
from tests.fuzz_parsers.harness import words

NESTS = (
    "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];",
    "for (int k = 0; k < m; k++) { for (int i = 1; i < n - 1; i++) A[0][i] = B[0][i - 1] + B[0][i + 1];"
    " for (int j = 1; j < n - 1; j++) B[0][j] = A[0][j]; }",
    "{ for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) B[i][j] = 2 * A[i][j];"
    " for (int k = 1; k < m; k++) for (int l = 0; l < n; l++) C[k][l] = B[k][l] + B[k - 1][l]; }",
)
WORDS = words("( ) () , ; : * + - < <= == && || . i j k l A B C 0 1 2 4 8 32 -1 1073741824 9999999999999999999 on(")


@cache
def _region(nest):
    heading = "void f(int m, int n, float A[m][n], float B[n][n], float C[m][n])"
    (region,) = regions(f"{heading} {{\n#pragma mdh temp(B)\n{nest}\n}}\n", host_macros())
    return analyse(extract(region.outcome))


def region_and_text(data):
    """The first byte picks the region. A record's schedule may hold any text, also several lines."""
    return _region(NESTS[data[0] % len(NESTS) if data else 0]), os.fsdecode(data[1:])


def check_spelling(text):
    """Raises `SourceError` for a malformed text, but not for the way in which mdhcc prints a good one."""
    commands = parse_schedule(text)
    if re.search(r"""[/'"#\\]""", text):
        return  # no command takes these, and without spaces they may start a comment or a literal
    printed = "; ".join(map(spelt, commands))
    try:
        again = "; ".join(map(spelt, parse_schedule(printed)))
    except Exception as error:
        raise AssertionError(printed) from error
    assert again == printed
