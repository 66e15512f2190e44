"""Fresh names that come out the same in every run."""

from __future__ import annotations

import re
from collections import Counter

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import Scalar


class Names:
    """Each stage has its own one-letter tag, so the names of different stages never meet."""

    def __init__(self, tag: str) -> None:
        self._tag = tag
        self._used: Counter[str] = Counter()

    def name(self, hint: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")[:24]
        self._used[stem] += 1
        return f"{stem}_{self._tag}{self._used[stem]}"

    def variable(self, hint: str, value_type: Scalar) -> Var:
        return Var(value_type, self.name(hint), hint)
