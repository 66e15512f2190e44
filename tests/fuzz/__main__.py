"""The campaign. README.md says how to run it."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.fuzz.cases import FAMILIES, Case, case, csmith_case
from tests.fuzz.setups import SETUPS
from tests.fuzz.shrinking import shrunk
from tests.fuzz.trial import is_defined, verdict

FOLDER = Path("build/fuzz").resolve()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--csmith", choices=["auto", "marked"], help="Csmith's, under --mdh-auto or with directives")
    parser.add_argument("--shrink", type=Path, metavar="FILE", help="reduce a saved program, in place")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    return _shrink(options.shrink) if options.shrink else _campaign(options)


def _campaign(options):
    if options.csmith:
        drawing = partial(csmith_case, mode=options.csmith)
    else:
        drawing = partial(case, families=options.families, setups=options.setups)
    tally = Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        for facts in pool.map(partial(_attempt, drawing), range(options.first, options.first + options.count)):
            tally.update(facts)
            if tally["programs"] % 250 == 0 or tally["programs"] == options.count:
                print("; ".join(f"{fact}: {count}" for fact, count in sorted(tally.items())), flush=True)
    return tally["faults"] > 0


def _attempt(drawing, seed):
    family, drawn = drawing(seed)
    found = verdict(drawn, FOLDER)
    if found.fault:
        path = FOLDER / f"{family}-{seed}.c"
        path.write_text(str(replace(drawn, text=found.text or drawn.text)))
        path.with_suffix(".txt").write_text(found.details)
        print(f"{path}: {drawn.setup}: {found.fault}", flush=True)
    return ["programs", f"family: {family}", f"setup: {drawn.setup}", *found.facts, *["faults"] * bool(found.fault)]


def _shrink(path):
    saved = Case.parse(path.read_text())
    if not (fault := verdict(saved, FOLDER).fault):
        return f"{path} shows no fault"

    def still_fails(text):
        smaller = replace(saved, text=text)
        if (found := verdict(smaller, FOLDER)).fault != fault or not is_defined(smaller, FOLDER):
            return False
        path.write_text(str(smaller))
        path.with_suffix(".txt").write_text(found.details)
        return True

    shrunk(saved.text, still_fails)
    return 0


if __name__ == "__main__":
    sys.exit(main())
