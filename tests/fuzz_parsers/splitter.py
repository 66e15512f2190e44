"""The unit's splitter, its tokens and its line markers: on any text, and on units whose items are known."""

import os

from mdhcc.frontend.marks import directive_lines
from mdhcc.frontend.syntax.dialect import Dialect
from mdhcc.frontend.syntax.splitting import declarable_names, packed_spans, split
from mdhcc.frontend.syntax.tokens import Source
from mdhcc.wrapper.preprocessed import Kind, Preprocessed, quote
from tests.analysis.regions import host_macros
from tests.fuzz_parsers.harness import Harness, words

ITEMS = (
    ("const char *a = TEXT;", "a", False),
    ("struct b { int x; struct { char y[sizeof TEXT]; } z; } __attribute__((packed, section(TEXT))) b;", "b", False),
    ("int c(void) { if (TEXT) { return '}'; } return '\\''; }", "c", True),
    ("int d(x, y) int x; char *y; { return x + *TEXT; }", "d", True),
    ("const char *e[] = { TEXT, (char[]){ ';' } };", "e", False),
    ("enum __attribute__((deprecated(TEXT))) f : unsigned { F = 1 } f;", "f", False),
    ("struct b *g(int (*h)(int)) { __asm__(TEXT); return 0; }", "g", True),
    ("[[deprecated(TEXT)]] extern int h __asm__(TEXT);", "h", False),
)


def check(data):
    text = os.fsdecode(data)
    _check_any_text(text)
    _check_known_items(data[:4], text.replace("\0", ""))


def _check_any_text(text):
    end = 0
    source = Source(text, Dialect.of(host_macros(), ()))
    for item in split(text):
        cuts = [cut for span in item.outline for cut in span]
        assert cuts == sorted(cuts) and (cuts[0], cuts[-1]) == (item.start, item.end) and item.start == end
        end = item.end
        declarable_names(item.head(text))
        for token in source.tokens([(item.start, item.end)]):
            assert item.start <= token.offset < item.end and token.location.column >= 1
    cuts = [cut for span in packed_spans(text) for cut in span]
    assert cuts == sorted(cuts)


def _check_known_items(choices, text):
    """Whatever a literal holds, a comment or a file's name, it changes neither the items nor their places."""
    raw = 'R"end(' + text.replace(')end"', "").replace("\r", "") + ')end"'
    if raw.count(')end"') > 1:
        return
    name, chosen = text[4:40] or "case.c", [ITEMS[choice % len(ITEMS)] for choice in choices]
    pieces = [item.replace("TEXT", raw if n % 2 else quote(text)) for n, (item, _, _) in enumerate(chosen)]
    body = "".join(f"\n{piece}" for piece in pieces)
    unit = f"# 7 {quote(name)}{body}\n#pragma mdh\n"
    items = split(unit)
    assert [unit[item.end - len(piece) : item.end] for item, piece in zip(items, pieces, strict=True)] == pieces
    for item, (_, declared, is_function) in zip(items, chosen, strict=True):
        assert item.is_function == is_function and declared in declarable_names(item.head(unit))
    assert not packed_spans(unit)

    place = (name, 7 + body.count("\n"))
    [(offset, _)] = directive_lines(unit)
    location = Source(unit, Dialect.of(host_macros(), ())).location(offset)
    preprocessed = Preprocessed(os.fsencode(unit))
    [line] = preprocessed.directives
    assert (os.fsencode(location.file), location.line) == (os.fsencode(line.file), line.number)
    assert (os.fsencode(line.file), line.number) == (os.fsencode(place[0]), place[1])
    assert [each.kind for each in preprocessed.lines].count(Kind.MARKER) == 1
    assert os.fsencode(preprocessed.text({})) == os.fsencode(unit)


HARNESS = Harness(
    check,
    seeds=[
        b'# 1 "a.c"\ntypedef struct s { int a; } t;\nint f(a) int a; { return a; }\nint x[] = { 1, 2 };\n',
        b"#pragma pack(push, 1)\nunion u { char c; };\n#pragma pack(pop)\nchar *s = R\"x(;})x\", c = '{'; /* } */",
        b'# 3 "\\303\\251.h" 1 3 4\nextern int g(void) __asm__("h") __attribute__((pure)); [[a]] int b;\n',
        b'void f(void) {\n#pragma mdh ()\nfor (;;) asm(""); } // ;\nenum e : int { A } v = 1\'000;',
    ],
    words=[
        *words('{ } ( ) [[ ]] ; , = == : \' " \\ /* */ // R"( )" u8 L struct union enum typedef int asm if 1\'0'),
        *words("__attribute__(( )) __asm__( __extension__ \\u00e9 \\x \\777 é \ufeff"),
        *(b"\n", b"\f", b"\n# 1 ", b'\n# 9 "b.c"\n', b"\n#line ", b"\n#pragma mdh\n", b"\n#pragma pack(1)\n"),
        *(b"\n#pragma pack(push", b"\n#pragma omp ", b"\n#define a "),
    ],
    watched=("mdhcc.frontend.syntax", "mdhcc.frontend.marks", "mdhcc.wrapper.preprocessed"),
    findings=[
        b"0000a\rb",
        b"5577 :) ]]",
        b"0101\n#pragma pack(1)\n",
        b'0101\n# 9 "b.c"\n',
        b"# " + b"1" * 5000 + b"\n",
    ],
)
