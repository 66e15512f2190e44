"""Prints the results of races, and judges them against a suite's targets."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from benchmarks.race import MDHCC, Result


def show(result: Result) -> None:
    ranked = sorted(result.seconds.items(), key=lambda item: item[1])
    cells = [f"{name} {seconds * 1e3:.4g}" for name, seconds in ranked]
    if result.flops and ranked:
        cells[0] += f" ({result.flops / ranked[0][1] / 1e9:.0f} GFLOP/s)"
    lead = f"{result.ratio:6.2f}x" if result.ratio else "      -"
    print(f"{result.name:26}{lead}  ms: {', '.join(cells)}", flush=True)
    for name, why in result.failed.items():
        print(f"{'':35}{name} failed: {why}", flush=True)


def verdict(results: Sequence[Result], geomean: float, floor: float) -> bool:
    # A peer may crash on one workload, as Polly does. One that never ran is missing, and would flatter the ratio.
    ran = {name for result in results for name in result.seconds} - {MDHCC}
    broken = sorted({name for result in results for name in result.failed} - ran)
    if broken:
        print(f"no verdict: {', '.join(broken)} failed")
        return False
    ratios = {result.name: result.ratio for result in results if result.ratio}
    if not ratios:
        return True
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(f"{mean:.2f}x the fastest peer (geometric mean of {len(ratios)}); lowest {ratios[worst]:.2f}x, {worst}")
    met = mean >= geomean and ratios[worst] >= floor
    print(f"targets {'met' if met else 'MISSED'}: none below {floor}" + (f", a mean of {geomean}" if geomean else ""))
    return met
