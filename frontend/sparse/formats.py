"""The named formats. Each is short for a list of levels."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    parameters: tuple[str, ...]
    """Those before the values."""
    levels: str


def _format(parameters: str, levels: str) -> Format:
    return Format(tuple(parameters.split()), levels)


_BLOCK = "dense(0 % r), dense(1 % c)"
_FIXED = {
    "vector": _format("count crd", "compressed(0, count, crd)"),
    "hashmap": _format("width keys", "hashed(0, width, keys)"),
    "csr": _format("pos crd", "dense(0), compressed(1, pos, crd)"),
    "csc": _format("pos crd", "dense(1), compressed(0, pos, crd)"),
    "dcsr": _format("count rows pos crd", "compressed(0, count, rows), compressed(1, pos, crd)"),
    "dcsc": _format("count columns pos crd", "compressed(1, count, columns), compressed(0, pos, crd)"),
    "ell": _format("width crd", "dense(0), dense(_, width), singleton(1, crd)"),
    "dia": _format("count offsets", "dense(_, count), range(0), offset(1, offsets)"),
    "bcsr": _format("r c pos crd", f"dense(0 / r), compressed(1 / c, pos, crd), {_BLOCK}"),
    "bcoo": _format("r c count rows columns", f"compressed(0 / r, count, rows), singleton(1 / c, columns), {_BLOCK}"),
    "bdia": _format("r c count offsets", f"dense(_, count), range(0 / r), offset(1 / c, offsets), {_BLOCK}"),
    "csb": _format(
        "r c pos rows columns", "dense(0 / r), dense(1 / c), compressed(0 % r, pos, rows), singleton(1 % c, columns)"
    ),
}
NAMES = (*_FIXED, "coo", "csf")


def named(name: str, arguments: int) -> Format:
    """`coo` and `csf` have the rank that the number of their arguments suggests, the values aside."""
    if name in _FIXED:
        return _FIXED[name]
    parameters, levels = ["count", "crd0"], ["compressed(0, count, crd0)"]
    for dimension in range(1, max(arguments - 1 if name == "coo" else arguments // 2, 2)):
        arrays = [f"crd{dimension}"] if name == "coo" else [f"pos{dimension}", f"crd{dimension}"]
        parameters += arrays
        levels.append(f"{'singleton' if name == 'coo' else 'compressed'}({dimension}, {', '.join(arrays)})")
    return Format(tuple(parameters), ", ".join(levels))
