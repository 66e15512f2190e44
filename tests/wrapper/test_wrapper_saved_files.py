"""Files as people save and name them give the same messages, report, emitted code, output and trace as clean ones."""

import json
import os
import re
from functools import reduce

import pytest

from tests.toolchain import HOSTS, MDHCC, need, run

HEADER = """\
#pragma push_macro("FACTOR")
#define FACTOR none
#pragma pop_macro("FACTOR")
/* café */
#if defined(WIDE) && \\
    defined(WIDER)
typedef long cell;
#else
typedef int cell;
#endif
static cell twice(cell x) { return FACTOR * x; }
"""
SOURCE = """\
#define FACTOR 2
#include "a.h"
#include <stdio.h>
static cell a[200];

int main(void)
{
    #pragma mdh () \\
        schedule(unroll(i:FACTOR)) // not /* a comment's start
    for (int i = 0; i < 100; ++i)
        a[i] = twice(i); /* café */

    #pragma mdh
    for (int i = 0; i < 1; ++i) /* café */ a[i] = \\
        printf("%d %d\\n", (int)a[99], __LINE__);
}
"""
FLAGS = "-Wall\n-Wno-comment '-DWORD=\"café\"'\n--mdh-report=json\n"

HABITS = {
    "tabs": lambda text: text.replace(b"        ", b"\t"),
    "form-feeds": lambda text: text.replace(b"\n\n", b"\n\f\n").replace(b"    #pragma", b"   \f#pragma"),
    "spaces-after-backslashes": lambda text: text.replace(b"\\\n", b"\\ \n"),
    "latin-1": lambda text: text.replace("é".encode(), b"\xe9"),
    "no-last-newline": lambda text: text.removesuffix(b"\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "mixed-ends": lambda text: text.replace(b"\n", b"\r", 1).replace(b";\n", b";\r\n"),
}
TOGETHER = ["tabs+latin-1+no-last-newline+bom+crlf", "form-feeds+spaces-after-backslashes+cr"]
NAMES = ["-a \"b\" 'c' %s%n \\d??! é\udce9", "line\nbreak\ttab"]
MORE_NAMES = ["carriage\rreturn", "@at", "#1 *:$(x)", "back\\", "a\fb"]


def _everything(folder, host, habits=(), name="a"):
    """The name is that of the sources' folder, and the stem of the source, the response file and the records."""

    def save(path, text):
        (folder / path).write_bytes(reduce(lambda saved, habit: HABITS[habit](saved), habits, text.encode()))

    def built(*command):
        outcome = run([*command, f"@{stem}.rsp"], folder).succeeded()
        return outcome.stdout, outcome.stderr

    stem = f"./{name}/{name}"
    (folder / name).mkdir(parents=True)
    save(f"{name}/a.h", HEADER)
    save(f"{stem}.c", SOURCE)
    save(f"{stem}.rsp", FLAGS)
    save(f"{stem}.json", '{\n        "format": "mdhcc-tuning", "version": 1, "by": "café",\n"records": []}\n')
    mdhcc = [MDHCC, f"--mdh-cc={host}", "-march=native", "-Wno-backslash-newline-escape", f"--mdh-tuning={stem}.json"]
    report, messages = built(*mdhcc, "--mdh-emit", f"{stem}.c", "-o", "emitted.c")
    assert built(*mdhcc, f"{stem}.c")[0] == report
    run([host, "-march=native", "-w", f"-I./{name}", "emitted.c", "-o", "emitted"], folder).succeeded()
    direct, emitted = (run([each], folder, MDH_TRACE="1").succeeded() for each in ("./a.out", "./emitted"))
    trace, other_trace = (re.sub(r" time=\S+", "", each.stderr) for each in (direct, emitted))
    assert (direct.stdout, trace) == (emitted.stdout, other_trace)

    def plain(text):
        shown = os.fsencode(f"{stem}.c").decode(errors="backslashreplace")
        return text.replace(shown, "FILE").replace("\\xe9", "é").replace("\f", " ")

    regions = json.loads(report)["regions"]
    assert [region.pop("file") for region in regions] == [f"{stem}.c"] * 2
    code = (folder / "emitted.c").read_bytes().decode(errors="backslashreplace")
    return {
        "report": regions,
        "messages": re.findall(r"FILE:(\d+):\d+: (.*compiled as written.*\n.*\|.*\n.*\|.*)", plain(messages)),
        "emitted source": re.sub(r"\s", "", plain(code[code.rindex("\n#define FACTOR 2") :])),
        "output": direct.stdout,
        "trace": plain(trace),
    }


@pytest.fixture(scope="module", params=["gcc", pytest.param("clang", marks=pytest.mark.thorough)])
def compiler(request):
    return need(*HOSTS[request.param])


@pytest.fixture(scope="module")
def clean(compiler, tmp_path_factory):
    found = _everything(tmp_path_factory.mktemp("clean"), compiler)
    assert found["output"] == "198 15\n" and re.match(r"mdh: FILE:\d+: openmp", found["trace"])
    assert len(found["messages"]) == 1 and "defWIDER" in found["emitted source"]
    return found


def _thorough(cases):
    return [pytest.param(case, marks=pytest.mark.thorough) for case in cases]


@pytest.mark.parametrize("habits", [*TOGETHER, *_thorough(HABITS)])
def test_an_editors_habits_change_nothing(habits, clean, compiler, tmp_path):
    assert _everything(tmp_path, compiler, habits.split("+")) == clean


@pytest.mark.parametrize("name", [*NAMES, *_thorough(MORE_NAMES)], ids=ascii)
def test_a_files_name_changes_nothing(name, clean, compiler, tmp_path):
    assert _everything(tmp_path, compiler, name=name) == clean


def test_a_response_file_with_a_bom_serves_a_source_with_no_directive(folder):
    folder.edit("#pragma mdh ()", "")
    (folder.path / "flags").write_bytes(b"\xef\xbb\xbf-DN=100\r\na.c")
    folder.mdhcc("@flags").succeeded()
    assert folder.traced().stdout == folder.output


def test_a_response_file_in_utf_16_is_refused(folder):
    (folder.path / "flags").write_bytes("-c a.c".encode("utf-16"))
    outcome = folder.mdhcc("a.c", "@flags")
    assert outcome.status == 1 and "'flags' holds a NUL byte; save it as UTF-8" in outcome.stderr


def test_a_name_survives_a_locale_that_cannot_spell_it(folder):
    folder.edit("twice(i);", 'puts("");')
    (folder.path / "a.c").rename(folder.path / "é.c")
    outcome = folder.mdhcc("-c", "é.c", LC_ALL="C", PYTHONUTF8="0").succeeded()
    assert [(each.file, each.line) for each in outcome.messages[:1]] == [("é.c", 11)] and "^" in outcome.stderr
