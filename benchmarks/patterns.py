"""Where the entries of sparse matrices lie."""

from __future__ import annotations

from typing import Any

import numpy as np

Pattern = tuple[np.ndarray, np.ndarray]
"""Where each row starts, and the columns, sorted and distinct within a row."""


def starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)


def mesh(side: int) -> Pattern:
    """Each point of a cube is coupled to itself and its 26 neighbours."""
    step = np.arange(-1, 2, dtype=np.int32)
    reached = np.arange(side)[:, None] + step
    inside = (reached >= 0) & (reached < side)
    present = np.einsum("ia,jb,kc->ijkabc", inside, inside, inside).reshape(-1, 27)
    offsets = (step[:, None, None] * side**2 + step[:, None] * side + step).ravel()
    return starts(present.sum(1)), (np.arange(side**3, dtype=np.int32)[:, None] + offsets)[present]


def scattered(rng: np.random.Generator, lengths: np.ndarray, columns: int, skew: float = 1) -> Pattern:
    """Rows of about these lengths. A `skew` above 1 makes the first columns popular."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    keys = np.sort(rows * columns + (rng.random(len(rows)) ** skew * columns).astype(np.int64))
    rows, col = np.divmod(keys[np.diff(keys, prepend=-1) != 0], columns)
    return starts(np.bincount(rows, minlength=len(lengths))), col.astype(np.int32)


def power_law(rng: np.random.Generator, n: int, mean: int) -> Pattern:
    """A graph whose old vertices are hubs: most rows are short or empty, and early ones have many thousand entries."""
    weight = np.arange(1, n + 1) ** -0.75
    return scattered(rng, rng.poisson(weight / weight.mean() * mean), n, skew=2)


def ragged(rng: np.random.Generator, rows: int, columns: int, mean: int) -> Pattern:
    return scattered(rng, rng.geometric(1 / (mean + 1), rows) - 1, columns)


def scipy_csr(columns: int, pos: np.ndarray, col: np.ndarray, val: np.ndarray) -> Any:
    from scipy.sparse import csr_array

    return csr_array((val, col, pos), shape=(len(pos) - 1, columns))
