"""Follows the tutorial: saves each C block under the name in its first line, and runs each `$` command."""

import os
import re
from pathlib import Path

from tests.toolchain import MDHCC, ROOT, run

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def check_session(session, folder):
    path = os.pathsep.join([str(Path(MDHCC).parent), os.environ["PATH"]])
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        outcome = run(["bash", "-c", f"exec 2>&1; {command}"], folder, PATH=path).succeeded()
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, outcome.stdout.strip(), re.DOTALL), f"the page shows\n{shown}but {outcome}"


def test_every_example_runs_as_shown(tmp_path):
    blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    assert {language for language, _ in blocks} == {"c", "console"}
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    for language, text in blocks:
        if language == "c":
            (tmp_path / re.match(r"/\* (\w+\.c) \*/", text)[1]).write_text(text)
        else:
            check_session(text, tmp_path)
