"""Prints the results of races, and judges them against a suite's targets."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from benchmarks.race import MDHCC, Result
from benchmarks.workload import Suite


def show(result: Result) -> None:
    ranked = sorted(result.seconds.items(), key=lambda item: item[1])
    cells = [f"{name} {seconds * 1e3:.4g}" for name, seconds in ranked]
    lead = f"{result.ratio:6.2f}x" if result.ratio else "      -"
    compiled = f"; compiled in {result.compile_seconds:.1f} s" if result.compile_seconds else ""
    share = f"; {result.share_of_roof:.0%} of the roofline" if result.share_of_roof else ""
    print(f"{result.name:26}{lead}  ms: {', '.join(cells)}{share}{compiled}", flush=True)
    for name, why in result.failed.items():
        print(f"{'':35}{name} failed: {why}", flush=True)


def verdict(results: Sequence[Result], suite: Suite) -> bool:
    # A peer may crash on one workload, as Polly does. One that never ran is missing, and would flatter the ratio.
    ran = {name for result in results for name in result.seconds} - {MDHCC}
    broken = sorted({name for result in results for name in result.failed} - ran)
    if broken:
        print(f"no verdict: {', '.join(broken)} failed")
        return False
    return all([fast_enough(results, suite), compiled_in_time(results, suite.compile_limit_s)])


def fast_enough(results: Sequence[Result], suite: Suite) -> bool:
    ratios = {result.name: result.ratio for result in results if result.ratio}
    if not ratios:
        return True
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    peer = suite.baseline or "the fastest peer"
    print(f"{mean:.2f}x {peer} (geometric mean of {len(ratios)}); lowest {ratios[worst]:.2f}x, {worst}")
    met = mean >= suite.geomean and ratios[worst] >= suite.floor
    of_mean = f", a mean of {suite.geomean}" if suite.geomean else ""
    print(f"targets {'met' if met else 'MISSED'}: none below {suite.floor:.3g}{of_mean}")
    return met


def compiled_in_time(results: Sequence[Result], limit_s: float | None) -> bool:
    times = {result.name: result.compile_seconds for result in results if result.compile_seconds}
    if not limit_s or not times:
        return True
    slowest = max(times, key=times.__getitem__)
    met = times[slowest] < limit_s
    print(f"target {'met' if met else 'MISSED'}: each compiled in under {limit_s} s; {slowest} in {times[slowest]:.1f}")
    return met
