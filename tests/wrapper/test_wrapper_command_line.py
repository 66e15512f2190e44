"""How the wrapper reads a command line, with no compiler involved."""

import pytest
from hypothesis import given, settings, strategies

from mdhcc.failure import Failure
from mdhcc.wrapper import response_files
from mdhcc.wrapper.command import Command
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.host import split_launcher
from mdhcc.wrapper.options import Options


@pytest.mark.parametrize(
    ("line", "sources"),
    [
        ("-O2 a.c b.o c.cpp d.i", ["a.c", "d.i"]),
        ("-include a.c -MF b.c -o c.c -Xlinker d.c e.c", ["e.c"]),
        ("--include a.c --output=b.c c.c", ["c.c"]),
        ("-x c a.txt - -x c++ b.c -xnone c.c", ["a.txt", "-", "c.c"]),
        ("-Xclang -include -Xclang a.c b.c", ["b.c"]),
    ],
)
def test_c_sources_are_told_from_values_and_other_languages(line, sources):
    assert [source.value for source in Command(line.split()).inputs if source.c_language] == sources


def test_each_flag_goes_to_its_step():
    command = Command(["-DN=3", "-I", "inc", "-O2", "-funknown", "-MMD", "-Wp,-MD,x.d", "-lm", "-L", "lib", "a.c"])
    assert command.words(Role.PREPROCESS) == ["-DN=3", "-I", "inc"]
    assert command.words(Role.COMPILE) == ["-O2", "-funknown"]
    assert command.words(Role.BYPRODUCT) == ["-MMD", "-Wp,-MD,x.d"]
    assert command.words(Role.LINK) == ["-lm", "-L", "lib"]


@pytest.mark.parametrize("line", ["-E a.c", "-MM a.c", "--version", "-print-search-dirs", "a.c -o", "-c a.c b.c -o x"])
def test_commands_that_make_no_code(line):
    assert not Command(line.split()).makes_code


@settings(derandomize=True, database=None, deadline=None)
@given(
    strategies.lists(
        strategies.sampled_from(
            ["-o", "-x", "c", "-Xclang", "-include", "-MD", "-I", "-Ia", "-c", "a.c", "-", "-Wl,x", "--output"]
        )
    )
)
def test_parsing_keeps_every_word_in_order(words):
    assert Command(words).words(*Role) == words


def test_options_on_the_command_line_win_over_preset_ones():
    options, rest = Options.split(["-c", "--mdh-cc=clang -m64", "a.c"], "--mdh-cc=gcc --mdh-report --mdh-exact")
    assert (options.cc, options.report, options.exact, options.strict) == (["clang", "-m64"], "text", True, False)
    assert rest == ["-c", "a.c"]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--mdh-stirct", "did you mean '--mdh-strict'"),
        ("--mdh-zzz", "--mdh-help lists"),
        ("--mdh-strict=1", "takes no value"),
        ("--mdh-cc", "needs a value"),
        ("--mdh-report=xml", "use text or json"),
        ("-O2", "MDHCC_FLAGS holds '-O2'"),
    ],
)
def test_bad_option_says_what_to_try(word, message):
    with pytest.raises(Failure, match=message):
        Options.split([], word)


@pytest.mark.parametrize(
    ("line", "compiler", "rest"),
    [
        ("gcc -c a.c", "gcc", "-c a.c"),
        ("--mdh-off ccache clang-19 a.c", "ccache clang-19", "--mdh-off a.c"),
        ("/opt/bin/aarch64-linux-gnu-gcc a.c", "/opt/bin/aarch64-linux-gnu-gcc", "a.c"),
        ("gcc.c main.cc", "", "gcc.c main.cc"),
        ("-o gcc a.c", "", "-o gcc a.c"),
    ],
)
def test_launcher_form(line, compiler, rest):
    assert split_launcher(line.split()) == (compiler.split(), rest.split())


def test_response_files_nest_and_quote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outer").write_text("'a b.c' -DS=\\\"x\\\" @inner\n@absent")
    (tmp_path / "inner").write_text('-o "it\'s"')
    assert response_files.expand(["@outer"]) == ["a b.c", '-DS="x"', "-o", "it's", "@absent"]
    (tmp_path / "inner").write_text("@outer")
    with pytest.raises(Failure, match="includes itself"):
        response_files.expand(["@outer"])


def test_a_long_command_survives_its_response_file():
    words = ["a 'b' \"c\" \\d"] * 20_000
    [shortened] = response_files.shorten(words)
    assert response_files.expand([shortened]) == words
