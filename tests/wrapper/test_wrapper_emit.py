"""`--mdh-emit` gives C that the host builds alone, and that refuses to build if its macros have changed."""

import pytest

EMIT = ("--mdh-emit", "--mdh-strict", "a.c", "-o", "emitted.c")
TWICE = "static int twice(int x) { return 2 * x; }"
SPELLINGS = {
    "plain": ("#pragma mdh ()", "#pragma mdh ()"),
    "continued": (
        "{\n#pragma mdh ()\n    for (int i = 0; i < N; ++i)\n",
        "{\n#pragma mdh \\\n ()\n for (int i = 0; i < N; ++i)",
    ),
    "below-openmp": (
        "#pragma mdh ()\n    for (int i = 0; i < N; ++i)\n",
        "#pragma omp simd\n#pragma mdh ()\nfor (int i = 0; i < N; ++i)",
    ),
    "pragma-operator": ("#pragma mdh ()", '_Pragma("mdh ()")'),
    "macro-in-replacement": ("int a[200];\n" + TWICE, "int b[200], (*a)[200] = &b; " + TWICE + "\n#define a (*a)"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_emitted_code_runs_with_its_line_numbers(spelling, folder, host):
    folder.host = host
    folder.edit(*SPELLINGS[spelling])
    folder.mdhcc(*EMIT).succeeded()
    assert ("#include <stdio.h>" in folder.read("emitted.c")) == (spelling in ("plain", "continued", "below-openmp"))
    folder.cc("-Wall", "-Werror", "-fopenmp", "emitted.c").succeeded()
    outcome = folder.traced()
    assert (outcome.stdout, [line.path for line in outcome.trace]) == (folder.output, ["openmp"])


@pytest.mark.parametrize(
    ("old", "new", "flag", "name"),
    [
        ("i < N", "i < N", "-DN=150", "N"),
        (
            TWICE,
            "#ifndef F\n#define F(x) 2 * x\n#endif\nstatic int twice(int x) { return F(x); }",
            "-DF(x)=3 * x",
            "F",
        ),
        ("static int a[200];", "#ifdef WIDE\nstatic long a[200];\n#else\nstatic int a[200];\n#endif", "-DWIDE", "WIDE"),
    ],
)
def test_a_changed_macro_stops_the_build(old, new, flag, name, folder, host):
    folder.host = host
    folder.edit(old, new)
    folder.mdhcc(*EMIT).succeeded()
    folder.cc("-c", "-pedantic-errors", "emitted.c").succeeded()
    outcome = folder.cc("-c", flag, "emitted.c")
    assert outcome.status != 0
    assert f"{name} has changed since mdhcc emitted this file" in outcome.stderr


def test_a_source_with_no_directive_comes_out_as_it_is(folder):
    folder.edit("#pragma mdh ()", "")
    assert folder.mdhcc("--mdh-emit", "a.c").succeeded().stdout == folder.read("a.c")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "exactly one C source"),
        (["a.c", "a.c"], "exactly one C source"),
        (["a.c", "-o", "./a.c"], "would overwrite"),
        (["absent.c", "-o", "emitted.c"], "absent.c"),
        (["a.c", "-o", "absent/emitted.c"], "No such file"),
        (["a.c", "-DN=)", "-o", "emitted.c"], "error"),
    ],
)
def test_refusals_write_nothing(arguments, words, folder):
    source = folder.read("a.c")
    outcome = folder.mdhcc("--mdh-emit", *arguments)
    assert outcome.status == 1
    assert words in outcome.stderr
    assert {path.name: path.read_text() for path in folder.path.iterdir()} == {"a.c": source}


def test_a_macro_that_holds_its_line_does_not_stop_the_build(folder):
    folder.edit(TWICE, "#define HERE __LINE__\nstatic int twice(int x) { return 2 * x + 0 * HERE; }")
    folder.mdhcc(*EMIT).succeeded()
    folder.cc("-fopenmp", "emitted.c").succeeded()
