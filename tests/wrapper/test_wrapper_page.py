"""`--mdh-report=html`, read as a browser's parser would read it."""

import json
import os
import re
from dataclasses import asdict
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

from mdhcc.page import page
from mdhcc.records import Record

HOSTILE = "</script></style></pre>\"'><img src=x onerror=alert(1)>&amp;<!--"
TIMES = "\N{MULTIPLICATION SIGN}"
PRODUCT = """\
void product(int n, float A[n][n], float B[n][n], float C[n][n])
{
#pragma mdh ( , , +:C[i][j] ) CLAUSES
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                C[i][j] += A[i][k] * B[k][j];
}
"""


class Parser(HTMLParser):
    """It insists that every element is closed, in order."""

    def __init__(self):
        super().__init__()
        self.builder, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        self.open.append(tag)
        if tag == "meta":
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        assert self.open or not data.strip()
        self.builder.data(data)


def parsed(html):
    """Also checks what holds for every page."""
    assert html.startswith("<!DOCTYPE html>") and html.count("<html") == 1 and html.isascii()
    parser = Parser()
    parser.feed(html)
    parser.close()
    assert not parser.open
    root = parser.builder.close()
    anchors = [f"#{element.get('id')}" for element in root.iterfind(".//*[@id]")]
    assert len(anchors) == len(set(anchors))
    for element in root.iter():
        assert element.tag not in ("script", "link", "img", "iframe", "object")
        assert not any(name == "src" or name.startswith("on") for name in element.attrib)
        assert "href" not in element.attrib or element.get("href") in anchors
    assert not re.search(r"url\(|@import", root.find("head/style").text)
    return root


def having(root, name):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def text(element):
    return "".join(element.itertext()).replace("\N{NO-BREAK SPACE}", " ")


def listing(root):
    return {int(line.get("data-number")): text(line).rstrip("\n") for line in having(root, "line")}


def corners(shape):
    return [tuple(map(float, pair.split(","))) for pair in shape.get("points").split()]


def reported(folder, *arguments):
    return parsed(folder.mdhcc("--mdh-report=html", "-fsyntax-only", *arguments).succeeded().stdout)


def drawn(source=b"", **fields):
    """The page of one region that is written by hand."""
    region = {"file": "a.c", "line": 1, "last_line": 1, "unmarked": False, "refused": None, "schedule": ""}
    region |= {name: [] for name in ("assumes", "advice", "restructuring", "variants", "tuning")} | {"machines": {}}
    region["unaudited"] = None
    return parsed(page([json.loads(json.dumps(region | fields))], lambda _: source))


def nest(*versions, **fields):
    return {"line": 1, "loops": ["i", "j", "k"], "md_hom": "", "view": "", "versions": versions} | fields


def version(order="", parallel=(), vector=None, unrolled=(), **fields):
    levels = [{"loop": name, "tile": int(size) if size else None} for name, size in re.findall(r"(\w+):?(\d*)", order)]
    shape = {"levels": levels, "parallel": parallel, "vector": vector, "unrolled": dict(unrolled)} if order else None
    return {"when": "always", "schedule": "", "why": "", "inside": [], "shape": shape} | fields


def panels(root):
    """By its title, each box's labels, and the number of parts along each edge: None for a sketch."""
    return {
        text(figure.find("figcaption/b")): (
            [text(label) for label in figure.iter("text")],
            [None if having(seams, "sketched") else len(seams) + 1 for seams in having(figure, "seams")],
        )
        for figure in having(root, "tiles")[0]
    }


def record(**fields):
    return asdict(Record(**{"region": "", "target": "avx2", "sizes": {"n": 500}, "schedule": "order(i)"} | fields))


def test_the_page_is_on_stdout_and_the_program_is_still_made(folder):
    root = parsed(folder.mdhcc("--mdh-report=html", "a.c").succeeded().stdout)
    assert listing(root) == dict(list(enumerate(folder.read("a.c").splitlines(), 1))[8:11])
    [region] = json.loads(folder.mdhcc("--mdh-report=json", "-fsyntax-only", "a.c").stdout)["regions"]
    assert [text(clause) for clause in having(root, "clause")] == [f"schedule({region['schedule']})"]
    assert folder.traced().stdout == folder.output


def test_the_page_is_on_stderr_where_stdout_is_taken(folder):
    outcome = folder.mdhcc("--mdh-report=html", "--mdh-emit", "a.c").succeeded()
    assert len(having(parsed(outcome.stderr), "region")) == 1 and "<html" not in outcome.stdout


def test_several_sources_share_one_page(folder):
    folder.write("b.c", folder.read("a.c").replace("twice(i)", "putchar(i)"))
    root = reported(folder, "a.c", "b.c")
    assert [text(link) for link in root.find("body/nav").iter("a")] == ["a.c:9", "b.c:9"]
    first, second = having(root, "region")
    assert "twice" in listing(first)[11] and not having(first, "refused")
    assert "putchar" in listing(second)[11] and "'putchar' does I/O" in text(second)


def test_a_source_is_found_under_its_mapped_name(folder):
    root = reported(folder, f"-ffile-prefix-map={folder.path}=/project", folder.path / "a.c")
    assert "/project/a.c:9" in text(root) and str(folder.path) not in text(root)
    assert list(listing(root)) == [9, 10, 11]


@pytest.mark.parametrize(("encoding", "newline"), [("latin-1", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\n")])
def test_encodings_and_line_ends(folder, encoding, newline):
    folder.edit("twice(i);", "twice(i); /* Größe */")
    source = folder.read("a.c").replace("static int a", "\fstatic int a").replace("\n", newline)
    name = os.fsdecode("größe.c".encode(encoding.removesuffix("-sig")))
    (folder.path / name).write_bytes(source.encode(encoding))
    root = reported(folder, name)
    assert listing(root)[11] == "        a[i] = twice(i); /* Größe */"
    assert "größe.c:9" in text(root)


def test_markup_in_a_source_and_its_name_stays_text(folder):
    name, line = "<img src=x onerror=alert(1)>&lt;.c", f"twice(i) + sizeof {json.dumps(HOSTILE)}; /* {HOSTILE} */"
    folder.write(name, folder.read("a.c").replace("twice(i);", line))
    root = reported(folder, name)
    assert listing(root)[11].endswith(line) and text(root.find("head/title")).endswith(name)


def test_markup_in_any_field_stays_text():
    hostile = version("i", [HOSTILE], HOSTILE, {HOSTILE: 2}, when=HOSTILE, schedule=HOSTILE, why=HOSTILE)
    hostile["shape"]["levels"] = [{"loop": HOSTILE, "tile": 8}, {"loop": HOSTILE, "tile": None}]
    code = {
        "schedule": HOSTILE,
        "restructuring": [{"line": 1, "command": HOSTILE, "applied": True, "why": HOSTILE, "details": [HOSTILE]}],
        "machines": {HOSTILE: [nest(hostile, loops=[HOSTILE], md_hom=HOSTILE, view=HOSTILE)]},
    }
    root = drawn(
        file=HOSTILE,
        assumes=[HOSTILE],
        advice=[{"line": 1, "text": HOSTILE}],
        variants=[code | {"when": HOSTILE, "kind": "tuned"}],
        tuning=[record(target=HOSTILE, sizes={HOSTILE: 1}, schedule=HOSTILE, processor=HOSTILE)],
        **code,
    )
    assert text(root).count("<img") == text(root).count(HOSTILE[: HOSTILE.index(";")]) > 30
    assert HOSTILE in text(drawn(refused=HOSTILE))


def test_control_characters_are_replaced():
    assert listing(drawn(b"a\0\x1b\x85b")) == {1: "a" + "\N{REPLACEMENT CHARACTER}" * 3 + "b"}


def test_a_missing_source_gets_no_links():
    root = drawn(advice=[{"line": 1, "text": "do this"}])
    assert "not available" in text(root) and "line 1: do this" in text(root)


def test_a_page_without_regions():
    assert "0 regions" in text(parsed(page([], lambda _: b"")))


def test_only_the_best_machine_and_the_last_version_are_open():
    nests = [nest(version("i", when="if n > 4"), version("i", when="otherwise"))]
    root = drawn(machines={"avx2": nests, "sse2": nests})
    assert ["open" in each.attrib for each in having(root, "machine")] == [True, False]
    assert ["open" in each.attrib for each in having(root, "version")] == [False, True] * 2


def test_a_variant_comes_before_the_general_code(folder):
    folder.write("b.c", PRODUCT.replace("CLAUSES", "sizes(n=64) schedule(order(i, j, k); vectorize(j))"))
    special, general = having(reported(folder, "b.c"), "card")
    assert "Specialised code" in text(special) and "n == 64" in text(special)
    assert "In every other case" in text(general)


def test_a_mapping_has_no_drawing():
    root = drawn(machines={"opencl gpu": [nest(version(schedule="cut(i, lanes:128)"))]})
    assert "cut(i, lanes:128)" in text(root) and root.find(".//svg") is None


def test_the_drawing_has_the_numbers_of_the_schedule():
    tiled = version("j:192 k:256 i:48 i j k", ["i", "j"], "j", {"i": 6, "j": 4}, why="16 lanes run over j")
    root = drawn(machines={"avx512": [nest(tiled)]})
    assert panels(root) == {
        "All iterations": (["j", "i", "k"], [None, None, 1]),
        "A thread's block": (["j", "i", "k"], [None, None, None]),
        "Cache tile": (["j: 192", "i: 48", "k: 256"], [3, 8, None]),
        "Register tile": (["j: 64", "i: 6"], [4, 6, 1]),
        "Vector": (["j: 16"], [16]),
    }
    order = ["i, j in threads", "j by 192", "k by 256", "i by 48", "i by 6", "j by 64", "k"]
    assert [text(loop) for loop in having(root, "order")[0].iter("li")] == order


def test_tiles_within_tiles_get_a_box_each():
    root = drawn(machines={"avx2": [nest(version("t i:100 i:30 i", ["i"]))]})
    assert [text(each.find("figcaption/span")) for each in having(root, "tiles")[0]][2:] == ["i: 100", "i: 30"]
    assert [text(loop) for loop in having(root, "order")[0].iter("li")][:2] == ["t", "i in threads"]


def test_the_lanes_of_a_default_schedule_are_counted(folder):
    root = reported(folder, "a.c")
    lanes = int(re.search(r"(\d+) lanes run", text(having(root, "why")[0]))[1])
    assert panels(root)["Vector"] == ([f"i: {lanes}"], [lanes])


def test_a_clause_is_drawn_in_vectors(folder):
    clause = "schedule(order(j:64, i:12, i, j, k); vectorize(j); unroll(i:3, j:2))"
    folder.write("b.c", PRODUCT.replace("CLAUSES", clause))
    found = panels(reported(folder, "b.c"))
    assert found["Cache tile"] == (["j: 64", "i: 12", "k"], [None, 4, None])
    assert found["Register tile"] == (["j: 2 vectors", "i: 3"], [2, 3, 1])


def test_the_curve_lies_where_its_axes_say():
    curve = ((1, 0.5), (4, 1.5), (6, 1.25), (9, 2), (10, 0))
    root = drawn(tuning=[record(curve=curve, start_seconds=0.003, best_seconds=0.002)])
    assert "n=500" in text(root) and "1.50 times as fast" in text(root) and "3 ms" in text(root)
    svg = root.find(".//svg")
    ticks = {text(label): label for label in svg.iter("text")}
    left, right = (float(ticks[name].get("x")) for name in ("0", "10"))
    bottom, top = float(having(svg, "axis")[0].get("y1")), float(having(svg, "grid")[-1].get("y1"))
    assert [name for name in ticks if name.endswith(TIMES)][-1] == f"2{TIMES}"

    def measured(x, y):
        return round(10 * (float(x) - left) / (right - left), 2), round(2 * (bottom - float(y)) / (bottom - top), 2)

    assert tuple(measured(dot.get("cx"), dot.get("cy")) for dot in svg.iter("circle")) == curve
    steps = [measured(*corner) for corner in corners(svg.find("polyline"))]
    assert steps == [(0, 1), (4, 1), (4, 1.5), (9, 1.5), (9, 2), (10, 2)]
    assert measured(left, having(svg, "start")[0].get("y1")) == (0, 1)


def test_a_search_that_confirmed_nothing_claims_no_gain():
    root = drawn(tuning=[record(schedule="", curve=((1, 1.2),), start_seconds=2, best_seconds=1)])
    assert "Nothing faster was confirmed" in text(root) and "times as fast" not in text(root)


@pytest.mark.parametrize("curve", [(), ((0, 0),), ((5e-324, 1e308), (1e308, 5e-324))])
def test_any_valid_curve_stays_in_its_picture(curve):
    dots = list(drawn(tuning=[record(curve=curve)]).iter("circle"))
    assert len(dots) == len(curve)
    assert all(0 < float(dot.get("cx")) < 420 and 0 < float(dot.get("cy")) < 230 for dot in dots)
