"""A `#pragma mdh` line: its grammar, and then its names, above a nest in which most clauses have a meaning."""

import os
import re
from dataclasses import fields, is_dataclass

from mdhcc.frontend.syntax.directives import parse_directive
from mdhcc.frontend.syntax.phrases import Phrase, phrase_of
from mdhcc.frontend.syntax.tokens import Token
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.model.diagnostics import LocatedError, Location, SourceError
from tests.analysis.regions import host_macros
from tests.fuzz_parsers.harness import Harness, words

UNIT = """\
# 1 "case.c"
typedef struct { int rows; float *data; } Grid;
enum { TWO = 2 };
static float join(float a, float b) { return a + b; }
void f(int m, int n, float A[m][n], float *x, float *y, int *pos, int *crd, float *val, Grid *g, float s) {
#pragma mdh LINE
for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
        y[i] += A[i][j] * x[j];
}
"""


def check(data):
    line = re.sub(r"[\r\n\0]", " ", os.fsdecode(data))  # as the preprocessor leaves it
    try:
        directive = parsed(line)
    except SourceError as error:
        assert error.message and error.location.line == 1 and 1 <= error.location.column <= len(line) + 4
        return
    tokens = phrase_of(f"mdh {line}").tokens[1:]
    if "/*" not in line and all(token.type != "STRAY" for token in tokens):  # the preprocessor takes comments out
        assert _meaning(parsed(" ".join(token.value for token in tokens))) == _meaning(directive), "spaces matter"
    (region,) = regions(UNIT.replace("LINE", line), host_macros())
    if isinstance(region.outcome, LocatedError):
        assert region.outcome.location.file == "case.c" and 1 <= region.outcome.location.line <= UNIT.count("\n")


def parsed(line):
    text = f"mdh {line}"
    return parse_directive(Token("PPPRAGMA", text, 0, phrase_of(text).anchor.source))


def _meaning(part):
    match part:
        case Phrase():
            return [token.value for token in part.tokens]
        case Token():
            return part.value
        case Location():
            return None
        case tuple():
            return [*map(_meaning, part)]
    return [_meaning(getattr(part, field.name)) for field in fields(part)] if is_dataclass(part) else part


HARNESS = Harness(
    check,
    seeds=[
        b"( , +:y[i]) exact tf32 target(openmp)",
        b"(++, scan(max):s; join:g->data[i]) temp(x, y)",
        b"sizes(m=10, n=(500u), g->rows=3) schedule(tile(i:64, j:32); parallel(i); spread(i))",
        b"sparse(A[m][n]: csr(pos, crd, val), x: vector(n, crd, val))",
        b"sparse(A: new levels(dense(0 / TWO), compressed(1, pos, crd), dense(0 % 2), val))",
        b"sparse(A: coo(n, pos, crd, val))",
        b"data(x[0:n], A[:m][0:n], g->data[m ? 1 : 0:g->rows])",
    ],
    words=words(
        "( ) [ ] { } , ; : = ? . -> ++ + * - / % & | ^ && || _ ' \" /* */ // 0 1 7 8 0x10 1.5 9999999999999999999999",
        "min max scan( exact tf32 temp( target( sizes( schedule( sparse( data( spread( openmp opencl cuda new",
        "levels( dense( compressed( singleton( hashed( range( offset( vector( hashmap( csr( csc( dcsr( dcsc( ell(",
        "dia( bcsr( bcoo( bdia( csb( coo( csf( m n A x y s g i j f pos crd val join Grid TWO rows",
        "sizeof (int) (Grid) ({ }) _Generic( __attribute__(( __extension__ typeof( struct asm é \\u00e9",
    ),
    watched=("mdhcc.frontend.syntax", "mdhcc.frontend.sparse", "mdhcc.frontend.marks", "mdhcc.frontend.data_blocks"),
)
