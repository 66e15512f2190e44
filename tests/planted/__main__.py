"""Plants each fault in a copy of the tree, and runs CI's tests there until one fails."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.planted.faults import FAULTS
from tests.toolchain import ROOT


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.planted")
    parser.add_argument("names", nargs="*", metavar="FAULT", help=f"of {', '.join(FAULTS)}")
    parser.add_argument("--first-only", action="store_true", help="try only the likeliest folder of tests")
    options, missed = parser.parse_args(), 0
    for name in options.names or FAULTS:
        failure = _failure(FAULTS[name], options.first_only)
        print(f"{name}: {f'caught by {failure}' if failure else 'MISSED'}", flush=True)
        missed += not failure
    return missed > 0


def _failure(fault, first_only):
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(shutil.copytree(ROOT, Path(folder, "tree"), True, shutil.ignore_patterns(".venv*", "build")))
        text = (tree / fault.file).read_text()
        if text.count(fault.right) != 1:
            sys.exit(f"{fault.file} no longer has one '{fault.right}'")
        (tree / fault.file).write_text(text.replace(fault.right, fault.wrong))
        for selection in [f"tests/{fault.first}", f"--ignore=tests/{fault.first}"][: 2 - first_only]:
            command = [sys.executable, "-m", "pytest", "-qx", "--numprocesses=auto", "-m", "not thorough", selection]
            environment = os.environ | {"PYTHONPATH": str(tree)}
            output = subprocess.run(
                command, cwd=tree, env=environment, capture_output=True, text=True, check=False
            ).stdout
            if failure := re.search(r"^(?:FAILED|ERROR) (\S+)", output, re.MULTILINE):
                return failure[1]
    return None


if __name__ == "__main__":
    sys.exit(main())
