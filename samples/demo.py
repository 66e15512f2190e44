"""Builds each sample with cc and with mdhcc, checks that the two programs agree, and prints the speed-up."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

SAMPLES = {source.stem: source for source in sorted(Path(__file__).parent.glob("*.c"))}
MDHCC = str(Path(sysconfig.get_path("scripts"), "mdhcc"))
ROW = "{:<" + str(max(map(len, SAMPLES))) + "}{:>10}{:>10}{:>10}   {:<9}{}"


@dataclass(frozen=True)
class Run:
    digest: str
    milliseconds: float
    paths: list[str]
    """What the trace says ran, each with its largest team, as in `openmp threads=2`."""


def execute(command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    try:
        outcome = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    if outcome.returncode:
        sys.exit(f"{outcome.stderr}`{shlex.join(command)}` failed with status {outcome.returncode}")
    return outcome


def build_and_run(compiler: list[str], source: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, source.stem))
        execute([*compiler, str(source), "-o", program])
        outcome = execute([program], MDH_TRACE="1")
    [milliseconds] = re.findall(r"^time: (\S+) ms$", outcome.stderr, re.MULTILINE)
    traced = re.findall(r"^mdh: .*?:\d+: (\w+)(?:.* threads=(\d+))?", outcome.stderr, re.MULTILINE)
    teams = dict(sorted((path, int(threads or 0)) for path, threads in traced))
    return Run(outcome.stdout, float(milliseconds), [path + f" threads={n}" * bool(n) for path, n in teams.items()])


def compare(name: str, cc: str, flags: list[str]) -> bool:
    """Print the sample's row. Say whether generated code ran, and gave the host compiler's result."""
    plain = build_and_run([*shlex.split(cc), *flags], SAMPLES[name])
    fast = build_and_run([MDHCC, f"--mdh-cc={cc}", "--mdh-strict", *flags], SAMPLES[name])
    agree = plain.digest == fast.digest
    times = f"{plain.milliseconds:.1f}", f"{fast.milliseconds:.1f}", f"{plain.milliseconds / fast.milliseconds:.1f}x"
    print(ROW.format(name, *times, "same" if agree else "DIFFER", ", ".join(fast.paths)), flush=True)
    return agree and {path.split()[0] for path in fast.paths} == {"openmp"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", default=list(SAMPLES), help=f"any of {', '.join(SAMPLES)}")
    parser.add_argument("--cc", default="cc", help="the host compiler")
    parser.add_argument("--flags", default="-O3 -march=native", help="for both builds, as in --flags='-O2'")
    options = parser.parse_args()
    if unknown := [name for name in options.samples if name not in SAMPLES]:
        parser.error(f"there is no sample '{unknown[0]}'; choose from {', '.join(SAMPLES)}")

    print(f"Each sample is built with `{options.cc} {options.flags}` and with `mdhcc {options.flags}`.\n")
    print(ROW.format("sample", "cc ms", "mdhcc ms", "speed-up", "results", "path"), flush=True)
    passed = [compare(name, options.cc, shlex.split(options.flags)) for name in options.samples]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
