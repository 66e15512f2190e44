"""Fuzzes mdhcc's own parsers with atheris, which the extra `fuzz` installs."""

import argparse
import gc
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType

from tests.fuzz_parsers.harness import NAMES, load

ROOT = Path(__file__).parents[2]
HANG_SECONDS, LONGEST_INPUT = 20, 4096


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz_parsers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each parser (default: 60)")
    parser.add_argument("--keep", type=Path, default=ROOT / "build/fuzz", help="the folder for corpora and findings")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="only give this input to the parsers")
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names).difference(NAMES):
        parser.error(f"there is no parser '{min(unknown)}'; the parsers are {', '.join(NAMES)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    names, folder = options.names or NAMES, options.keep.resolve()
    if options.replay:
        for name in names:
            load(name).check(options.replay.read_bytes())
        return 0
    if not find_spec("atheris"):
        parser.error("atheris is not installed; run pip install -e '.[fuzz]'")
    if options.in_process:
        fuzz(names[0], options.seconds, folder)
    return max([supervise(name, options.seconds, folder) for name in names])


def supervise(name, seconds, folder):
    """libFuzzer ends its process, so each parser gets its own."""
    command = [sys.executable, "-m", __package__, name, f"--seconds={seconds}", f"--keep={folder}", "--in-process"]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    log = done.stdout.decode(errors="backslashreplace")
    counts = re.findall(r"(?m)^(?:#|Done |stat::number_of_executed_units: )(\d+)", log)
    if done.returncode:
        print(*[line for line in log.splitlines() if not re.match(r"#\d", line)][-50:], sep="\n")
    outcome = "FAILED; --replay repeats the input that is named above" if done.returncode else "no findings"
    print(f"{name:14}{int(counts[-1]) if counts else 0:>12,} executions, {outcome}", flush=True)
    return int(done.returncode != 0)


def fuzz(name, seconds, folder):
    import atheris

    harness, corpus = load(name), folder / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([*harness.seeds, *harness.findings]):
        (corpus / f"seed-{number}").write_bytes(seed)
    # Instrumenting all imports would take longer than a short run.
    for function in [each for each in gc.get_objects() if type(each) is FunctionType]:
        if (function.__module__ or "").startswith(harness.watched) and "<locals>" not in function.__qualname__:
            atheris.instrument_func(function)
    dictionary = folder / f"{name}.dict"
    dictionary.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in harness.words))
    flags = {"max_total_time": seconds, "timeout": HANG_SECONDS, "max_len": LONGEST_INPUT, "print_final_stats": 1}
    flags |= {"dict": dictionary, "artifact_prefix": f"{corpus}-"}
    atheris.Setup([name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())], harness.check)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
