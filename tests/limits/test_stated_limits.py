"""Input past a stated limit is refused with that limit's name, and input at it compiles: in 2 GB and 60 s of CPU."""

import re

import pytest

from mdhcc.failure import Failure
from mdhcc.polyhedral import input_limits as limits
from mdhcc.wrapper import response_files
from tests.limits.shapes import DIRECTIVES, REGIONS
from tests.toolchain import MDHCC, ROOT, need, run

CAPPED = ("sh", "-c", 'ulimit -v 2097152 && ulimit -t 60 && exec "$@"', "sh")
WAIT_SECONDS = 600
"""The cap is on CPU time, which a busy machine does not stretch."""
FAR = 10
SHAPES = REGIONS | DIRECTIVES


def _built(folder, sizes, *flags):
    """One unit holds a function for each shape, in a file of its name, since mdhcc takes a second to start."""
    text = "".join(f'#line 1 "{name}.c"\n{SHAPES[name].function(name, size)}' for name, size in sizes.items())
    (folder / "all.c").write_text(text)
    command = [*CAPPED, MDHCC, f"--mdh-cc={need('gcc')}", "-march=native", "-w", *flags, "-c", "all.c"]
    return run(command, folder, WAIT_SECONDS)


def _said(outcome, severity):
    found = [(each.file.removesuffix(".c"), each.text) for each in outcome.messages if each.severity == severity]
    assert len(dict(found)) == len(found), str(outcome)
    return dict(found)


def test_a_region_just_past_a_limit_is_compiled_as_written(tmp_path):
    warnings = _said(_built(tmp_path, {name: each.most + 1 for name, each in REGIONS.items()}).succeeded(), "warning")
    assert list(warnings) == list(REGIONS) and (tmp_path / "all.o").exists()
    for name, text in warnings.items():
        assert REGIONS[name].message in text and text.endswith("; the loops are compiled as written")


@pytest.mark.parametrize("is_slow", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_a_region_far_past_a_limit_is_refused(is_slow, tmp_path):
    """It may meet another limit first."""
    sizes = {name: FAR * each.most for name, each in REGIONS.items() if each.is_slow == is_slow}
    warnings = _said(_built(tmp_path, sizes, "-fsyntax-only").succeeded(), "warning")
    assert list(warnings) == list(sizes)
    for text in warnings.values():
        assert any(each.message in text for each in REGIONS.values()) and text.endswith("compiled as written")


@pytest.mark.parametrize("factor", [1, FAR])
def test_a_directive_past_a_limit_is_an_error(factor, tmp_path):
    outcome = _built(tmp_path, {name: factor * each.most + 1 for name, each in DIRECTIVES.items()})
    errors = _said(outcome, "error")
    assert outcome.status == 1 and list(errors) == list(DIRECTIVES) and not (tmp_path / "all.o").exists()
    for name, text in errors.items():
        assert DIRECTIVES[name].message in text or (factor > 1 and DIRECTIVES["length"].message in text)
        assert len(text) < 500


@pytest.mark.parametrize(
    "names",
    [
        pytest.param([name for name, each in SHAPES.items() if not each.is_slow], id="quick"),
        *(pytest.param([name], id=name, marks=pytest.mark.thorough) for name, each in SHAPES.items() if each.is_slow),
    ],
)
def test_input_at_a_limit_compiles(names, tmp_path):
    outcome = _built(tmp_path, {name: SHAPES[name].most for name in names}, "-O2", "--mdh-strict")
    assert (outcome.status, outcome.stderr) == (0, "")


def test_the_advice_fits_a_table_and_a_chain_around_the_region(tmp_path):
    table, loop = ", ".join(["1"] * (limits.MAX_STATEMENTS + 1)), "\n#pragma mdh\nfor (int i = 0; i < n; i++)"
    chain = "if (n == 1) *a = 0; else " * 3 * limits.MAX_DEPTH
    (tmp_path / "a.c").write_text(f"""
        void f(int n, int *a) {{ {loop} {{ static const int t[] = {{{table}}}; a[i] = t[a[i]]; }} }}
        void g(int n, int *a) {{ {chain}; {loop} a[i] = 1; }}""")
    outcome = run([MDHCC, "-w", "-fsyntax-only", "a.c"], tmp_path).succeeded()
    first, second = (each.text for each in outcome.messages if each.severity == "note")
    assert "at file scope" in first and "to a function of its own" in second


def test_response_files_are_counted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "0").write_text("-c")
    for number in range(1, limits.MAX_RESPONSE_FILES + 1):
        (tmp_path / str(number)).write_text(f"@{number - 1}")
    assert response_files.expand([f"@{limits.MAX_RESPONSE_FILES - 1}"]) == ["-c"]
    for arguments in ([f"@{limits.MAX_RESPONSE_FILES}"], ["@0"] * FAR * limits.MAX_RESPONSE_FILES):
        with pytest.raises(Failure, match=f"over {limits.MAX_RESPONSE_FILES} response files"):
            response_files.expand(arguments)


def test_the_manual_states_each_limit():
    stated = re.findall(r"(?m)^\|[^|]*\| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text())
    values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert [int(number.replace(",", "")) for number in stated] == values
