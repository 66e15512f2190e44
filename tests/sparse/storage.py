"""Each format's arrays for a dense NumPy array, written from the manual and with no part of mdhcc."""

from dataclasses import dataclass
from itertools import accumulate, groupby, product

import numpy as np

R, C = 2, 3
"""The sides of a block."""


@dataclass(frozen=True)
class Format:
    clause: str
    """With `{name}` for each of the encoder's results."""
    encode: object
    """From a list of (coordinates, value), in which a row's may come in any order, and the shape."""
    rank: int = 2
    repeats: bool = True
    """Whether it can hold a coordinate twice."""


def entries_of(dense):
    return [(tuple(map(int, at)), int(dense[tuple(at)])) for at in np.argwhere(dense)]


def untidy(entries, rng, repeats):
    """The same array, shuffled, and with some entries split in two."""
    parts = []
    for at, value in entries:
        part = rng.randint(-3, 3)
        parts += [(at, part), (at, value - part)] if repeats and rng.random() < 0.3 else [(at, value)]
    return rng.sample(parts, len(parts))


def _by(entries, key, count):
    groups = [[entry for entry in entries if key(entry[0]) == number] for number in range(count)]
    return [0, *accumulate(map(len, groups))], [entry for group in groups for entry in group]


def _column(entries, key):
    return [key(at) for at, _ in entries]


def _values(entries):
    return [value for _, value in entries]


def _transposed(encode):
    def encoded(entries, shape):
        flipped = [(at[::-1], value) for at, value in entries]
        return encode(sorted(flipped) if _is_tidy(entries) else flipped, shape[::-1])

    return encoded


def _is_tidy(entries):
    return [at for at, _ in entries] == sorted({at for at, _ in entries})


def _csr(entries, shape):
    pos, entries = _by(entries, lambda at: at[0], shape[0])
    return {"pos": pos, "crd": _column(entries, lambda at: at[1]), "val": _values(entries)}


def _coo(entries, shape):
    columns = {f"crd{n}": [at[n] for at, _ in entries] for n in range(len(shape))}
    return {"count": len(entries), **columns, "val": _values(entries)}


def _csf(entries, shape):
    """Only neighbours share a fibre, so shuffled entries repeat coordinates in every level."""
    arrays, groups = {}, [entries]
    for depth in range(len(shape)):
        is_last = depth == len(shape) - 1
        children = [
            [[entry] for entry in group]
            if is_last
            else [[*run] for _, run in groupby(group, lambda e, n=depth: e[0][n])]
            for group in groups
        ]
        groups = [child for own in children for child in own]
        arrays |= {f"pos{depth}": [0, *accumulate(map(len, children))]} if depth else {"count": len(groups)}
        arrays[f"crd{depth}"] = [group[0][0][depth] for group in groups]
    return arrays | {"val": _values(entries)}


def _ell(entries, shape):
    rows = [[entry for entry in entries if entry[0][0] == row] for row in range(shape[0])]
    width = max(map(len, rows), default=0)
    slots = [entry for row in rows for entry in row + [((0, 0), 0)] * (width - len(row))]
    return {"width": width, "crd": _column(slots, lambda at: at[1]), "val": _values(slots)}


def _ell_by_columns(entries, shape):
    rows = _ell(entries, shape)
    return rows | {
        name: np.reshape(rows[name], (shape[0], rows["width"])).T.ravel().tolist() for name in ("crd", "val")
    }


def _blocks(entries, r, c):
    blocks = {}
    for (i, j), value in entries:
        blocks.setdefault((i // r, j // c), [0] * (r * c))[i % r * c + j % c] += value
    return sorted(blocks.items()) if _is_tidy(entries) else [*blocks.items()]


def _counts(shape, r=R, c=C):
    return -(-shape[0] // r), -(-shape[1] // c)


def _blocked(encode, r=R, c=C):
    def encoded(entries, shape):
        arrays = encode(_blocks(entries, r, c), _counts(shape, r, c))
        return arrays | {"val": [value for block in arrays["val"] for value in block or [0] * (r * c)]}

    return encoded


def _dia(entries, shape):
    offsets = [*dict.fromkeys(j - i for (i, j), _ in entries)]
    offsets, found = sorted(offsets) if _is_tidy(entries) else offsets, dict(entries)
    values = [found.get((i, i + offset), 0) for offset, i in product(offsets, range(shape[0]))]
    return {"count": len(offsets), "offsets": offsets, "val": values}


def _csb(entries, shape):
    rows, columns = _counts(shape)
    pos, entries = _by(entries, lambda at: at[0] // R * columns + at[1] // C, rows * columns)
    within = {"rows": _column(entries, lambda at: at[0] % R), "columns": _column(entries, lambda at: at[1] % C)}
    return {"pos": pos, **within, "val": _values(entries)}


def _hashed(entries, shape):
    rows = [[e for e in entries if e[0][:-1] == row] for row in product(*map(range, shape[:-1]))]
    width = 1 << (2 * max(map(len, rows), default=0) - 1).bit_length() if entries else 1
    keys, values = [-1] * (width * len(rows)), [0] * (width * len(rows))
    for number, row in enumerate(rows):
        for at, value in row:
            bucket = next(b for n in range(width) if keys[b := number * width + (at[-1] + n) % width] < 0)
            keys[bucket], values[bucket] = at[-1], value
    return {"width": width, "keys": keys, "val": values}


def _dense_rows(entries, shape):
    rows, found = [*dict.fromkeys(at[0] for at, _ in entries)], dict(entries)
    return {"count": len(rows), "rows": rows, "val": [found.get(at, 0) for at in product(rows, range(shape[1]))]}


FORMATS = {
    "csr": Format("csr({pos}, {crd}, {val})", _csr),
    "csc": Format("csc({pos}, {crd}, {val})", _transposed(_csr)),
    "dcsr": Format("dcsr({count}, {crd0}, {pos1}, {crd1}, {val})", _csf),
    "dcsc": Format("dcsc({count}, {crd0}, {pos1}, {crd1}, {val})", _transposed(_csf)),
    "coo": Format("coo({count}, {crd0}, {crd1}, {val})", _coo),
    "ell": Format("ell({width}, {crd}, {val})", _ell),
    "dia": Format("dia({count}, {offsets}, {val})", _dia, repeats=False),
    "bcsr": Format(f"bcsr({R}, {C}, {{pos}}, {{crd}}, {{val}})", _blocked(_csr)),
    "bcoo": Format(f"bcoo({R}, {C}, {{count}}, {{crd0}}, {{crd1}}, {{val}})", _blocked(_coo)),
    "bdia": Format(f"bdia({R}, {C}, {{count}}, {{offsets}}, {{val}})", _blocked(_dia)),
    "csb": Format(f"csb({R}, {C}, {{pos}}, {{rows}}, {{columns}}, {{val}})", _csb),
    "ell_by_columns": Format("levels(dense(_, {width}), dense(0), singleton(1, {crd}), {val})", _ell_by_columns),
    "hashed_rows": Format("levels(dense(0), hashed(1, {width}, {keys}), {val})", _hashed, repeats=False),
    "dense_rows": Format("levels(compressed(0, {count}, {rows}), dense(1), {val})", _dense_rows, repeats=False),
    "vector": Format("vector({count}, {crd0}, {val})", _coo, rank=1),
    "hashmap": Format("hashmap({width}, {keys}, {val})", _hashed, rank=1, repeats=False),
    "csf": Format("csf({count}, {crd0}, {pos1}, {crd1}, {pos2}, {crd2}, {val})", _csf, rank=3),
    "coo3": Format("coo({count}, {crd0}, {crd1}, {crd2}, {val})", _coo, rank=3),
    "csf_backwards": Format(
        "levels(compressed(2, {count}, {crd0}), compressed(1, {pos1}, {crd1}), compressed(0, {pos2}, {crd2}), {val})",
        _transposed(_csf),
        rank=3,
    ),
}
