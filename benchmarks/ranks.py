"""What MPI ranks gain and what they send, and a model of more ranks than there are."""

from __future__ import annotations

import math
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.builds import TIMEOUT_S, Workshop, output_of
from benchmarks.workload import KERNELS

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader"
SPEED_UP, EXCESS, CALLS = 1.7, 0.1, 3
COUNTED_RANKS, MODELLED_RANKS = (2, 4, 8), (8, 64, 216, 1000)
WORD = 8
RANK_FLOPS, RANK_BYTES_PER_S = 1e12, 200e9
LINK_BYTES_PER_S, LATENCY_S, MESSAGE_S = 12.5e9, 2e-6, 0.5e-6
"""The model's cluster: a node for each rank, on a network of 100 Gbit/s."""

Grid = Sequence[int]
"""The shares along two independent loops, and along a sum."""


@dataclass(frozen=True)
class Traffic:
    through_rank_0: float
    """Bytes that are scattered and gathered."""
    steps: int = 1
    halos: float = 0
    """The bytes of all ranks in each step."""

    @property
    def total(self) -> float:
        return self.through_rank_0 + (self.steps - 1) * self.halos


def gemm_traffic(grid: Grid, n: int) -> Traffic:
    """Each rank but 0 gets a block of A and of B, and returns one of C, which it also gets unless the sum is cut."""
    rows, columns, terms = grid
    factors, product = (1 / rows + 1 / columns) / terms, (2 if terms == 1 else 1) / (rows * columns)
    return Traffic(WORD * n * n * (factors + product) * (math.prod(grid) - 1))


def stencil_traffic(grid: Grid, n: int, steps: int) -> Traffic:
    """Each rank but 0 gets its block of one array, and returns that of both. A row or column crosses each seam."""
    rows, columns, _ = grid
    return Traffic(WORD * 3 * n * n * (1 - 1 / (rows * columns)), steps, WORD * 2 * n * (rows + columns - 2))


@dataclass(frozen=True)
class Program:
    sizes: Sequence[int]
    traffic: Callable[..., Traffic]
    modelled_sizes: Sequence[int]
    seconds_alone: Callable[..., float]


GEMM = Program([4096], gemm_traffic, [65536], lambda n: 2 * n**3 / RANK_FLOPS)
STENCIL = Program(
    [320, 10_000], stencil_traffic, [32768, 100_000], lambda n, steps: 2 * WORD * n * n * steps / RANK_BYTES_PER_S
)
PROGRAMS = {"gemm": GEMM, "five-point": STENCIL, "nine-point": STENCIL}


@dataclass(frozen=True)
class Run:
    result: float
    seconds: float
    trace: dict[str, str]


def launch(program: str, ranks: int, calls: int, sizes: Sequence[int], **variables: str) -> Run:
    command = [*MPIRUN.split(), "-n", str(ranks), program, str(calls), *map(str, sizes)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MDH_TRACE": "1"} | variables
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, env=environment, check=True)
    result, seconds = map(float, done.stdout.split())
    return Run(result, seconds, dict(re.findall(r"(\w+)=(\S+)", done.stderr)))


def is_fast(name: str, program: str, rounds: int) -> bool:
    """The cost model decides, as it does for a user."""
    runs = [[launch(program, ranks, CALLS, PROGRAMS[name].sizes) for ranks in (1, 2)] for _ in range(rounds)]
    one, two = (min(run.seconds for run in column) for column in zip(*runs, strict=True))
    agree = all(math.isclose(alone.result, spread.result, rel_tol=1e-12) for alone, spread in runs)
    print(f"{name:10} one rank {one * 1e3:8.1f} ms, two {two * 1e3:8.1f} ms: {one / two:.2f}x{'  WRONG' * (not agree)}")
    return agree and one / two >= SPEED_UP


def is_frugal(name: str, program: str, ranks: int) -> bool:
    sizes = PROGRAMS[name].sizes
    trace = launch(program, ranks, 1, sizes, MDH_DISTRIBUTE="always").trace
    paper = PROGRAMS[name].traffic([int(shares) for shares in trace["grid"].split("x")], *sizes).total
    ratio = int(trace["bytes"]) / paper
    counted = f"{trace['messages']} messages, {trace['bytes']} bytes"
    print(f"{name:10} {ranks} ranks as {trace['grid']}: {counted}, {ratio:.3f} of paper")
    return int(trace["ranks"]) == ranks and abs(ratio - 1) <= EXCESS


def modelled_seconds(program: Program, grid: Grid) -> float:
    """Rank 0's link carries one message at a time. Each step is ordered and answered; no overlap is credited."""
    ranks, traffic = math.prod(grid), program.traffic(grid, *program.modelled_sizes)
    step = (math.log2(ranks) + 1) * LATENCY_S + ranks * MESSAGE_S + traffic.halos / ranks / LINK_BYTES_PER_S
    work = program.seconds_alone(*program.modelled_sizes) / ranks
    return work + traffic.through_rank_0 / LINK_BYTES_PER_S + traffic.steps * step


def show_model(name: str) -> None:
    program = PROGRAMS[name]
    for ranks in MODELLED_RANKS:
        grids = [(rows, ranks // rows, 1) for rows in range(1, ranks + 1) if ranks % rows == 0]
        speed_up = program.seconds_alone(*program.modelled_sizes) / min(
            modelled_seconds(program, grid) for grid in grids
        )
        print(f"{name:10} a model, not a measurement, of {ranks} ranks at {program.modelled_sizes}: {speed_up:.1f}x")


def run(workshop: Workshop, names: Sequence[str], rounds: int) -> bool:
    checks = []
    for name in names:
        source, program = KERNELS / "ranks" / f"{name}.c", str(workshop.folder / name)
        output_of([*workshop.mdhcc, "--mdh-target=mpi", str(source), "-o", program], workshop.cold_environment())
        checks += [is_fast(name, program, rounds), *(is_frugal(name, program, ranks) for ranks in COUNTED_RANKS)]
        show_model(name)
    print(
        f"target {'met' if all(checks) else 'MISSED'}: {SPEED_UP}x on two ranks, and bytes within {EXCESS:.0%} of paper"
    )
    return all(checks)
