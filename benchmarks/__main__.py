"""Runs a benchmark. Exits with 1 if a result is wrong or a target is missed."""

from __future__ import annotations

import argparse
import os
import pkgutil
import shlex
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks import (
    calls,
    compilation,
    contractions,
    notation,
    programs,
    ranks,
    scale,
    scoreboard,
    small,
    spellings,
    suites,
)
from benchmarks.builds import NO_OMP, Workshop
from benchmarks.gpu import race as gpu
from benchmarks.gpu.workloads import workloads as gpu_workloads
from benchmarks.race import MDHCC, Race, Result, save
from benchmarks.tuning import gains
from benchmarks.workload import Suite, Workload, load_suite


def parse_options() -> argparse.Namespace:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    others = ["scale", "spellings", "notation", "contractions", "calls", "small", "compile", "gpu", "clblast"]
    others += ["programs", "ranks", "tune-naive", "tune-model", "tune-search"]
    parser.add_argument("benchmark", choices=[*names, *others])
    parser.add_argument("patterns", nargs="*", default=["*"], help="workload names, with wildcards")
    beside_python = shutil.which("mdhcc", path=sysconfig.get_path("scripts"))
    parser.add_argument("--mdhcc", default=beside_python or "mdhcc", help="the command")
    parser.add_argument("--cc", default="gcc", help="its host compiler")
    parser.add_argument("--flags", default="-O3 -march=native", help="its flags, as in --flags='-O2'")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the builds in a new folder under this one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tune", type=int, metavar="SECONDS", help="race a suite's tuned builds against the default")
    races = parser.add_argument_group(f"for {', '.join(names)}")
    races.add_argument("--peers", default="*", help="names, with commas and wildcards, or 'none'")
    races.add_argument("--peers-only", action="store_true", help="leave mdhcc out")
    races.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the results here; for gpu and programs too"
    )
    gpu.add_options(parser)
    options = parser.parse_intermixed_args()
    if found := shutil.which(options.mdhcc):
        options.mdhcc = os.path.abspath(found)
    elif not options.prebuilt:
        parser.error(f"cannot find {options.mdhcc}")
    return options


def matching(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def choose(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return matching(names, patterns) or sys.exit(f"no workload has such a name; there are {', '.join(names)}")


def chosen_workloads(suite: Suite, patterns: Sequence[str]) -> list[Workload]:
    return [suite.workload(name) for name in choose([workload.name for workload in suite.workloads], patterns)]


def takes_part(options: argparse.Namespace, name: str) -> bool:
    return not options.peers_only if name == MDHCC else bool(matching([name], options.peers.split(",")))


def run_races(options: argparse.Namespace, workshop: Workshop) -> bool:
    suite = load_suite(options.benchmark)
    race = Race(options.benchmark, workshop, partial(takes_part, options), options.rounds)
    return judged(map(race.run, chosen_workloads(suite, options.patterns)), suite, options.json)


def judged(races: Iterable[Result], suite: Suite, record: Path | None) -> bool:
    results = []
    for result in races:
        scoreboard.show(result)
        results.append(result)
    if record:
        save(results, record)
    return scoreboard.verdict(results, suite)


def run(options: argparse.Namespace, folder: Path) -> bool:
    flags = (*shlex.split(options.flags), NO_OMP)
    mdhcc = (options.mdhcc, f"--mdh-cc={options.cc}", "--mdh-strict", *flags)
    workshop = Workshop(folder, mdhcc, (options.cc, *(flag for flag in flags if not flag.startswith("--mdh-"))))
    match options.benchmark:
        case "scale":
            return scale.run(workshop, choose(list(scale.CHECKS), options.patterns))
        case "spellings":
            return spellings.run(workshop, choose(list(spellings.SPELLINGS), options.patterns))
        case "notation":
            return notation.run(workshop, choose(list(notation.MATCHES), options.patterns))
        case "contractions":
            names = choose(list(contractions.CONTRACTIONS), options.patterns)
            return contractions.run(names, options.rounds, partial(takes_part, options))
        case "programs":
            names = choose(list(programs.PROGRAMS), options.patterns)
            races = (programs.race(workshop, name, options.rounds) for name in names)
            return judged(races, programs.TARGETS, options.json)
        case "ranks":
            return ranks.run(workshop, choose(list(ranks.PROGRAMS), options.patterns), options.rounds)
        case "calls":
            return calls.run()
        case "small":
            return small.run(workshop, choose(list(small.KINDS), options.patterns))
        case "compile":
            return compilation.run(workshop, chosen_workloads(load_suite("dense"), options.patterns), options.rounds)
        case "gpu":
            workloads = gpu_workloads(options.small)
            return gpu.run(options, workshop, [workloads[name] for name in choose(list(workloads), options.patterns)])
        case "tune-naive":
            return gains.run_from_naive(workshop, choose(list(gains.NAIVE), options.patterns), options.tune or 60)
        case "tune-model" | "tune-search":
            from benchmarks.tuning import searches  # it needs mdhcc as a package

            check = searches.run_model if options.benchmark == "tune-model" else searches.run_searches
            return check(workshop, choose(list(searches.WORKLOADS), options.patterns), options.tune or 60)
        case _ if options.tune and options.benchmark != "clblast":
            return gains.run(workshop, chosen_workloads(load_suite(options.benchmark), options.patterns), options.tune)
        case "clblast":
            from benchmarks.gpu import clblast  # it needs pyopencl

            names = choose(list(clblast.RESIDENT_CALLS), options.patterns)
            return clblast.run(workshop, [gpu_workloads()[name] for name in names], options.rounds)
    return run_races(options, workshop)


def main() -> int:
    options = parse_options()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with nullcontext(tempfile.mkdtemp(dir=options.keep)) if options.keep else tempfile.TemporaryDirectory() as folder:
        return 0 if run(options, Path(folder).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
