"""`mdhcc.compile`: what a C function takes, and what it refuses."""

import array
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mdhcc
from tests.toolchain import run

SOURCE = Path(__file__).with_name("functions.c")
FLAGS = ("-fno-builtin",)


@pytest.fixture(scope="module")
def unit():
    return mdhcc.compile(SOURCE, flags=FLAGS)


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def ints(*values):
    return np.array(values, np.int32)


def read_only(values):
    values.flags.writeable = False
    return values


def test_arrays_are_not_copied(unit):
    to = floats(2, 3)
    unit.scale(2, n=3, to=to, factor=2, **{"from": read_only(floats(2, 3))})
    assert to.tolist() == (2 * floats(2, 3)).tolist()


def test_other_buffers_serve(unit):
    assert unit.strided(2, array.array("d", [1, 0, 2]), memoryview(np.ones(2))) == 5
    assert unit.first_byte(b"A", bytearray([1])) == 66


def test_values_of_each_kind_go_in_and_out(unit):
    offset = np.array([(10, 0, (0, 0))], unit.mirrored.dtypes["offset"])
    found = unit.mirrored((1, 2, (3, 4)), offset)
    assert (found["x"], found["y"], found["tags"].tolist()) == (12, 1, [4, 3])
    assert unit.turned(1 + 2j, 2) == -4 + 2j
    assert unit.index(np.int8(3)) == 4
    assert unit.at(np.arange(3.0), 1) == 2


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"to": np.zeros((2, 3))}, TypeError, "'to' must be an array of float32, not of float64"),
        ({"to": floats(6)}, ValueError, "'to' must have 2 dimensions"),
        ({"to": floats(2, 4)}, ValueError, "'to' has the shape .2, 4., but is declared with 3"),
        ({"to": floats(3, 2).T}, ValueError, "'to' must be contiguous"),
        ({"to": read_only(floats(2, 3))}, ValueError, "'to' is read-only"),
        ({"to": np.frombuffer(bytearray(25), "f", 6, 1).reshape(2, 3)}, ValueError, "'to' is not aligned"),
        ({"to": floats(2, 3).astype(">f")}, TypeError, "'to' must be an array of float32"),
        ({"to": [[0.0] * 3] * 2}, TypeError, "'to' must be an array"),
        ({"to": None}, ValueError, "'to' is None"),
        ({"m": 2.0}, TypeError, "'m' must be int32"),
        ({"m": 1 << 31}, ValueError, "'m' does not fit"),
        ({"factor": "2"}, TypeError, "'factor' must be float32"),
        ({"other": 1}, TypeError, "no argument 'other'"),
    ],
)
def test_a_wrong_argument_is_named_before_any_code_runs(unit, change, error, message):
    before = unit.count()
    with pytest.raises(error, match=message):
        unit.scale(**{"m": 2, "n": 3, "factor": 1, "from": floats(2, 3), "to": floats(2, 3)} | change)
    assert unit.count() == before


def test_footprints_give_the_extents_of_pointers(unit):
    assert unit.strided(3, np.ones(5), None) == 3
    with pytest.raises(ValueError, match="'x' has 4 elements, but the function would touch element 4"):
        unit.strided(3, np.ones(4), None)
    with pytest.raises(ValueError, match="'bias' has 2"):
        unit.strided(3, np.ones(5), np.ones(2))
    with pytest.raises(ValueError, match="'val' has 2"):
        unit.spmv(2, ints(0, 1, 3), ints(0, 0, 0), np.ones(2), np.ones(1), np.ones(2))
    with pytest.raises(ValueError, match="'x' has 1 elements, but the function would touch element -1"):
        unit.spmv(1, ints(0, 1), ints(-1), np.ones(1), np.ones(1), np.ones(1))


def test_no_fault_is_invented(unit):
    assert unit.strided(77, np.ones(0), None) == -1
    assert unit.strided(0, None, None) == 0
    assert unit.find(100, ints(4, 5), 5) == 1
    unit.changed(100, ints(0))
    unit.masked(3, np.array([True, False, False]), y := ints(0))
    assert (y[0], unit.at_least(ints(1, 2, 3))) == (1, 2)


def test_what_cannot_be_called_says_why(unit):
    with pytest.raises(TypeError, match="no fixed list"):
        unit.variadic(1)
    with pytest.raises(AttributeError, match="no function 'missing'; it has scale"):
        unit.missing()


def test_calls_release_the_gil(unit):
    flags = ints(0, 0)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(unit.meet, [flags] * 2, [0, 1])) == [1, 1]


def test_each_load_has_its_own_variables(unit):
    unit.scale(0, 0, 1, floats(0, 0), floats(0, 0))
    assert pickle.loads(pickle.dumps(unit)).count() == 0 < unit.count()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int f(void) { return missing; }", r"<stdin>:1:22: error: .*missing"),
        (
            "void f(int *x) {\n#pragma mdh (++)\nfor (int i = 0; i < 9; ++i) x[i + 1] = x[i]; }",
            r"<stdin>:\d:\d+: error",
        ),
        ("int g(void); int f(void) { return g(); }", "undefined reference"),
        ('#include "absent.h"\n', "absent.h"),
    ],
)
def test_a_compile_error_is_located(source, message):
    with pytest.raises(mdhcc.CompileError, match=message):
        mdhcc.compile(source)


def test_a_refused_region_warns_even_from_the_cache():
    source = "int f(int n, int *x) {\n#pragma mdh\nfor (int i = 0; i < n; ++i) if (x[i]) return i;\nreturn -1; }"
    for _ in range(2):
        with pytest.warns(mdhcc.CompileWarning, match="<stdin>:3:.*'return' leaves"):
            assert mdhcc.compile(source).f(2, ints(0, 1)) == 1


def test_a_file_as_people_save_it_follows_its_header(tmp_path, host):
    source = tmp_path / 'a "b" é.c'
    source.write_bytes(b'\xef\xbb\xbf/* \xe9 */\r\n#include "n.h"\r\nint f(void) { return N; }')
    for number in (1, 2):
        (tmp_path / "n.h").write_text(f"#define N {number}")
        assert mdhcc.compile(source, flags=[f"--mdh-cc={host}"]).f() == number


def test_a_cached_unit_needs_no_pipeline(unit, tmp_path):
    script = f"import sys, mdhcc; mdhcc.compile({str(SOURCE)!r}, flags={FLAGS}); print('islpy' in sys.modules)"
    assert run([sys.executable, "-c", script], tmp_path).succeeded().stdout == "False\n"


def test_the_command_imports_none_of_the_api():
    script = "import sys, mdhcc.cli; print([n for n in sys.modules if n.startswith(('numpy', 'mdhcc.api', 'cffi'))])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
