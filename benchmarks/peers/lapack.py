"""OpenBLAS's factorisations as peers. They work in place, on a matrix that is stored by columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from benchmarks.native import address, bind
from benchmarks.peers.blas import Blas
from benchmarks.workload import Argument, Call


def fortran(name: str, *values: Argument | str) -> Call:
    """A call that passes everything by reference, and last the place for its status."""

    def reference(value: Argument | str) -> Argument:
        if isinstance(value, str):
            return np.array([value], np.bytes_)
        return np.array([value], np.intc) if isinstance(value, int) else value

    blas = Blas("openblas")
    return bind(address(blas.library[f"{blas.prefix}{name}_"]), *map(reference, (*values, 0)))


def lu(arguments: Sequence[Argument]) -> Call:
    """It searches for pivots, but swaps no rows of a diagonally dominant matrix."""
    n, matrix = arguments
    return fortran("dgetrf", n, n, matrix, n, np.zeros(n, np.intc))


def cholesky_lower(arguments: Sequence[Argument]) -> Call:
    n, matrix = arguments
    return fortran("dpotrf", "L", n, matrix, n)


def cholesky_upper(arguments: Sequence[Argument]) -> Call:
    """The upper triangle of a matrix stored by columns lies where C has the lower."""
    n, matrix = arguments
    return fortran("dpotrf", "U", n, matrix, n)
