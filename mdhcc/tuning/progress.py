"""What people see of a search: a bar with the best gain so far, if stderr is a terminal, and a line at the end."""

from __future__ import annotations

import shutil
import sys
import time
from typing import Self

from tqdm import tqdm

from mdhcc import process
from mdhcc.records import Record

_LAYOUT = "{desc} {bar} {n:.0f}/{total:.0f} s{postfix}"


class Progress:
    def __init__(self, record: Record) -> None:
        self._begun, self._budget, self._count = time.monotonic(), record.budget_seconds, 0
        tqdm.monitor_interval = 0  # its thread would not survive the forks
        title = f"tuning {record.place}"
        columns, rows = shutil.get_terminal_size()  # tqdm shows nothing on a terminal that tells no size
        self._bar = tqdm(
            desc=title, total=self._budget, leave=False, bar_format=_LAYOUT, disable=None, ncols=columns - 1, nrows=rows
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def clock(self) -> float:
        return time.monotonic() - self._begun

    def show(self, gain: float) -> None:
        self._count += 1
        self._bar.n = min(self.clock(), self._budget)
        self._bar.set_postfix_str(f"{self._count} tried, best {gain:.2f}x")

    def finish(self, record: Record, discarded: int) -> None:
        self._bar.close()
        tried = f"{len(record.curve)} candidates timed" + f", {discarded} discarded" * bool(discarded)
        process.write(sys.stderr, f"{record.place}: {record.summary} ({tried}, {self.clock():.0f} s)\n")
