"""The samples that filter PGM and PPM files."""

import functools
import random

import pytest

from tests.toolchain import MDHCC, ROOT, need, run

FORMATS = {"corners": (b"P5", 1), "sharpen": (b"P6", 3)}
SANITIZED = ("cc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
AS_IN_THE_DEMO = (MDHCC, "--mdh-cc=cc", "--mdh-strict", "-O3", "-march=native")
"""So that the two tests share a translation."""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def program(name, compiler=SANITIZED):
        need("cc")
        folder = tmp_path_factory.mktemp(name)
        run([*compiler, ROOT / f"samples/{name}.c", "-o", name], folder).succeeded()
        return folder / name

    return program


def filtered(program, contents, folder):
    (folder / "in").write_bytes(contents)
    outcome = run([program, "in", "out"], folder, MDH_TRACE="1", OMP_NUM_THREADS="3").succeeded()
    assert "original" not in [line.path for line in outcome.trace]
    return (folder / "out").read_bytes()


@pytest.mark.parametrize("name", FORMATS)
def test_images_of_any_size_agree_with_cc(name, build, tmp_path):
    magic, channels = FORMATS[name]
    for width, height in [(1, 1), (2, 301), (301, 2), (67, 45), (701, 499)]:
        image = b"%s %d %d 255 " % (magic, width, height) + random.Random(0).randbytes(width * height * channels)
        assert filtered(build(name, AS_IN_THE_DEMO), image, tmp_path) == filtered(build(name), image, tmp_path)


def test_the_corners_of_a_square_are_marked_and_its_sides_are_not(build, tmp_path):
    square = bytes(200 * (10 <= y < 30 and 10 <= x < 30) for y in range(40) for x in range(40))
    pixels = filtered(build("corners"), b"P5 40 40 255\n" + square, tmp_path).removeprefix(b"P5\n40 40\n255\n")
    assert [[pixels[40 * y + x] for x in (10, 20, 29)] for y in (10, 20, 29)] == [
        [255, 100, 255],
        [100, 100, 100],
        [255, 100, 255],
    ]


@pytest.mark.parametrize(
    ("contents", "pixel"),
    [
        (b"P6\n1 1\n255\n\n #", b"\n #"),
        (b"P6# a comment\n#\n1# 5 5\r\n\t1\n# another\n255 abc", b"abc"),
        (b"P6 1 1 255# the pixels follow this line\nabc", b"abc"),
        (b"P6 1 1 15\n\x00\x07\x0f", b"\x00\x77\xff"),
        (b"P6 1 1 65535\n\x00\x7f\x80\x00\xff\xff", b"\x00\x80\xff"),
    ],
)
def test_sharpening_keeps_a_lone_pixel_however_it_is_stored(contents, pixel, build, tmp_path):
    assert filtered(build("sharpen"), contents, tmp_path) == b"P6\n1 1\n255\n" + pixel


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "in: No such file or directory"),
        (b"", "in: not a binary PPM file"),
        (b"P3 1 1 255 1 2 3", "in: not a binary PPM file"),
        (b"P6 1 # no end", "in: the file ends in its header"),
        (b"P6 0 1 255 ", "in: the width must be"),
        (b"P6 1x1 255 abc", "in: the width must be"),
        (b"P6 1 -1 255 abc", "in: the height must be"),
        (b"P6 1 4294967297 255 abc", "in: the height must be"),
        (b"P6 1 1 65536 abcdef", "in: the maximum value must be"),
        (b"P6 1 1 15 abc", "in: a pixel exceeds"),
        (b"P6 2 1 255 abcde", "in: the file ends before its last pixel"),
        (b"P6 1 1 255 abc", "nowhere/out: No such file or directory"),
    ],
)
def test_a_bad_file_gets_a_message(contents, message, build, tmp_path):
    if contents is not None:
        (tmp_path / "in").write_bytes(contents)
    outcome = run([build("sharpen"), "in", "nowhere/out"], tmp_path, ASAN_OPTIONS="detect_leaks=0")
    assert outcome.status == 1
    assert outcome.stderr.startswith(message), str(outcome)
