"""The command line, with `MDHCC_FLAGS` and two response files."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

from mdhcc.failure import Failure
from mdhcc.wrapper import flags, response_files
from mdhcc.wrapper.command import Command
from mdhcc.wrapper.host import split_launcher
from mdhcc.wrapper.options import OPTIONS, PREFIX, QUERIES, Options
from tests.fuzz_parsers.harness import Harness, words

PART = b"\x01"
"""It stands between the arguments, the files `a` and `b`, and the variable. A space separates two arguments."""
_FOLDER = tempfile.TemporaryDirectory(prefix="fuzz-")


def check(data):
    line, first, second, preset = [*data.split(PART), b"", b"", b""][:4]
    arguments = os.fsdecode(line.replace(b"\0", b"")).split(" ")
    if b"/" in data.replace(b"./", b"") or b".." in data:
        return  # it could name a file outside the folder
    with chdir(_FOLDER.name):
        Path("a").write_bytes(first)
        Path("b").write_bytes(second)
        try:
            _, arguments = split_launcher(arguments)
            expanded = response_files.expand(arguments)
            _, rest = Options.split(expanded, os.fsdecode(preset.replace(b"\0", b"")))
        except Failure as failure:
            assert os.fsencode(str(failure))
            return
        assert rest == [word for word in expanded if not word.startswith(PREFIX)]
        assert not any("\0" in word for word in rest), "no program can be given this"
        _check_command(rest)
        _check_response_file(rest)


def _check_command(given):
    command = Command(given)
    assert [word for argument in command.arguments for word in argument.words] == given
    assert command.makes_code in (True, False)
    for source in command.inputs:
        [alone] = Command(source.alone).inputs
        assert (alone.value, alone.c_language) == (source.value, source.c_language)


def _check_response_file(given):
    with mock.patch.object(response_files, "_LONGEST_COMMAND", -1):
        [argument] = response_files.shorten(given)
    try:
        again = response_files.split(os.fsdecode(Path(argument[1:]).read_bytes()))
        assert [*map(os.fsencode, again)] == [*map(os.fsencode, given)]
    finally:
        os.close(int(os.path.basename(argument)))


HARNESS = Harness(
    check,
    seeds=[
        b"gcc -O2 -c a.c -o a.o -MD -MF a.d -x c - --mdh-report=json",
        b"@a --mdh-tune=5\x01-DA='x y' \"b c.c\" @b\r\n\x01\xef\xbb\xbf--output=x -Xclang -include -Xclang h\\ i",
        b"--mdh-cc=cc -Wl,-z,now --language c x -Xpreprocessor -MD\x01\x01\x01--mdh-target=cuda '--mdh-device=sm_90'",
    ],
    words=[
        *words(*flags._FLAGS, *flags._LONG_FORMS, *(PREFIX + name for name in [*OPTIONS, *QUERIES])),
        *words("@a @b @./a @ = ' \" \\ - -- .c .i c none cpp-output gcc ccache mdhcc 0 999999 \ufeff"),
        *(PART, b" ", b"\r\n", b"\t", b"\f", b"\xe9"),
    ],
    watched=("mdhcc.wrapper",),
)
