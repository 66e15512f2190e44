"""Arrays on a device stay there, unless the CPU has to step in."""

import re
import sys
from pathlib import Path

import pytest

from tests.targets import select
from tests.toolchain import run


@pytest.mark.parametrize("device", ["cpu", "sm_90"])
def test_only_what_must_move_does(device, request, tmp_path):
    target = select(device, request).path
    script = Path(__file__).with_name("on_device.py")
    trace = run([sys.executable, script, target], tmp_path, MDH_TRACE="1").succeeded().stderr
    steps = dict(re.findall(r"step (\w+)\n((?:mdh: .*\n)*)", trace))
    moved = {name: sum(map(int, re.findall(r"bytes=(\d+)", lines))) for name, lines in steps.items()}
    assert all(f": {target} " in steps[name] and "kernels=" in steps[name] for name in ("einsum", "slices", "mixed"))
    assert (moved["einsum"], moved["slices"], moved["mixed"], moved.get("context", 0)) == (0, 0, 400, 0)
    assert ("original" in steps["overlap"], moved["overlap"]) == (True, 800)
