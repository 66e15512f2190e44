"""Races `mdhcc.einsum` against NumPy's and PyTorch's. Each allocates its result, on the clock."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import scoreboard
from benchmarks.builds import output_of
from benchmarks.race import MDHCC, Result
from benchmarks.worker import median
from benchmarks.workload import Suite, error

GEOMEAN = 1.5
PEERS = ("numpy", "torch")
TOLERANCES = {"f4": 1e-4, "f8": 1e-12, "c16": 1e-12}


@dataclass(frozen=True)
class Contraction:
    subscripts: str
    lengths: str
    """As in `ab=64 c=8`."""
    dtype: str = "f8"

    @property
    def sizes(self) -> dict[str, int]:
        groups = (group.split("=") for group in self.lengths.split())
        return {label: int(length) for labels, length in groups for label in labels}

    def operands(self) -> list[np.ndarray]:
        rng, terms = np.random.default_rng(0), self.subscripts.partition("->")[0].split(",")
        draw = (partial(rng.uniform, -1, 1, [self.sizes[label] for label in term]) for term in terms)
        return [(each() + 1j * each() if self.dtype == "c16" else each()).astype(self.dtype) for each in draw]


CONTRACTIONS = {
    "ccsd-t-1": Contraction("gdab,efgc->abcdef", "abcdef=14 g=24"),
    "ccsd-t-2": Contraction("dega,gfbc->abcdef", "adg=24 bcef=12"),
    "ccsd-t-3": Contraction("dfgb,geac->abcdef", "abc=12 def=16 g=16"),
    "ccsd-ring": Contraction("aebf,dfce->abcd", "abcdef=32"),
    "ccsd-ladder": Contraction("abef,ijef->ijab", "abef=48 ij=12"),
    "ccsd-mixed": Contraction("imae,mbej->ijab", "ijm=16 abe=64"),
    "ccsd-singles": Contraction("imef,mafe->ia", "im=16 aef=80"),
    "ccsd-fock": Contraction("ijae,be->ijab", "ij=20 abe=100"),
    "integral-transform": Contraction("pi,qj,pqrs,rk,sl->ijkl", "pqrsijkl=40"),
    "tensor-times-matrix": Contraction("adc,bd->abc", "ac=192 d=192 b=24"),
    "tensor-permuted": Contraction("dbea,ec->abcd", "abde=48 c=24"),
    "mttkrp": Contraction("ijk,jr,kr->ir", "ijk=160 r=32"),
    "matrix-product": Contraction("ik,kj->ij", "ijk=1024", "f4"),
    "complex-product": Contraction("ik,kj->ij", "ijk=384", "c16"),
    "batched-tiny": Contraction("bik,bkj->bij", "b=20000 ijk=8", "f4"),
    "batched-small": Contraction("bik,bkj->bij", "b=512 ijk=48", "f4"),
    "batched-matvec": Contraction("bij,bj->bi", "b=2000 ij=48", "f4"),
    "skinny-tall": Contraction("ik,kj->ij", "i=100000 jk=16", "f4"),
    "skinny-wide": Contraction("ik,kj->ij", "i=8 k=1024 j=2048", "f4"),
    "skinny-gram": Contraction("ki,kj->ij", "k=200000 ij=16"),
    "row-dots": Contraction("ij,ij->i", "i=20000 j=128", "f4"),
    "bilinear": Contraction("bi,oij,bj->bo", "b=256 ij=96 o=32", "f4"),
    "attention-scores": Contraction("bqhd,bkhd->bhqk", "b=4 qk=256 h=8 d=64", "f4"),
    "attention-values": Contraction("bhqk,bkhd->bqhd", "b=4 qk=256 h=8 d=64", "f4"),
    "attention-decoding": Contraction("bhd,bkhd->bhk", "b=4 k=1024 h=16 d=64", "f4"),
    "attention-projection": Contraction("bqe,ehd->bhqd", "b=4 q=256 e=512 h=8 d=64", "f4"),
}


def contender(name: str, subscripts: str, operands: Sequence[np.ndarray]) -> Callable[[], object]:
    if name == "torch":
        import torch

        return partial(torch.einsum, subscripts, *map(torch.from_numpy, operands))
    if name == "numpy":
        return partial(np.einsum, subscripts, *operands, optimize=True)
    import mdhcc

    return partial(mdhcc.einsum, subscripts, *operands)


def measure(name: str, workload: str) -> None:
    """In a process of its own. The check comes last, so that BLAS's threads do not spin meanwhile."""
    contraction = CONTRACTIONS[workload]
    operands = contraction.operands()
    call = contender(name, contraction.subscripts, operands)

    def timed() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    first, seconds, result = timed(), median(timed), np.asarray(call())
    wide = [each.astype(np.result_type(each, np.float64)) for each in operands]
    worst = error(result, np.einsum(contraction.subscripts, *wide, optimize=True))
    print(json.dumps({"first": first, "seconds": seconds, "error": worst}))


def race(workload: str, rounds: int, names: Sequence[str]) -> Result:
    result = Result(workload)
    for name in list(names) * rounds:
        measured = json.loads(output_of([sys.executable, "-m", __name__, name, workload], None).splitlines()[-1])
        if not measured["error"] <= TOLERANCES[CONTRACTIONS[workload].dtype]:
            result.failed[name] = f"wrong results, error {measured['error']:.2g}"
        result.seconds[name] = min(measured["seconds"], result.seconds.get(name, math.inf))
        if name == MDHCC:
            result.compile_seconds = result.compile_seconds or measured["first"]
    return result


def run(workloads: Sequence[str], rounds: int, takes_part: Callable[[str], bool]) -> bool:
    results = []
    for workload in workloads:
        results.append(race(workload, rounds, [*filter(takes_part, (*PEERS, MDHCC))]))
        scoreboard.show(results[-1])
    return scoreboard.fast_enough(results, Suite([], floor=0, geomean=GEOMEAN)) and not any(
        each.failed for each in results
    )


if __name__ == "__main__":
    measure(*sys.argv[1:])
