"""A call with device arrays. Each gets a shadow in the host's address space, as `runtime/include/loans.h` explains."""

from __future__ import annotations

import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdhcc.api.device_arrays import DeviceArray, Site
from mdhcc.runtime.loader import ffi

_NO_RESERVE = 0x4000
_FAILURES = {
    "fork": "a forked process cannot use its parent's device; start workers with 'spawn'",
    "stack": "this thread's stack is too small for the device's driver",
}


@dataclass
class _Loan:
    buffer: int
    start: int
    stop: int
    members: list[int]


class Loans:
    def __init__(self, names: Sequence[str], values: Sequence[Any], written: Sequence[bool]) -> None:
        """Values that are not device arrays are their own shadows. Raises `ValueError`."""
        self._arrays = {number: value for number, value in enumerate(values) if isinstance(value, DeviceArray)}
        self.site = site_of(names, values)
        self._name = names[next(iter(self._arrays))] if self._arrays else ""
        self.shadows, self._records = list(values), list[tuple[Any, ...]]()
        for loan in self._merged():
            skipped = loan.start % mmap.PAGESIZE  # so that a shadow is aligned as its array is
            pages = mmap.mmap(-1, skipped + loan.stop - loan.start + 1, mmap.MAP_PRIVATE | _NO_RESERVE)
            memory = np.frombuffer(pages, np.uint8)[skipped:]
            for number in loan.members:
                self.shadows[number] = self._arrays[number].over(memory, loan.start)
            buffer, shift = (loan.buffer, loan.start) if loan.buffer else (loan.start, 0)
            is_written = any(written[number] for number in loan.members)
            if loan.start < loan.stop:
                place = ffi.cast("void *", buffer), shift
                self._records.append((ffi.from_buffer(memory), loan.stop - loan.start, *place, is_written))

    def _merged(self) -> list[_Loan]:
        """Arrays that overlap on the device do so in their shadows too."""
        loans: list[_Loan] = []
        for number, array in sorted(self._arrays.items(), key=lambda item: (item[1].buffer, item[1].span)):
            start, stop = array.span
            if not (loans and loans[-1].buffer == array.buffer and start < loans[-1].stop):
                loans.append(_Loan(array.buffer, start, stop, []))
            loans[-1].stop = max(loans[-1].stop, stop)
            loans[-1].members.append(number)
        return loans

    def check_target(self, target: str) -> None:
        if self.site and self.site.language != target:
            raise TypeError(f"{self._name!r} lies on a device, which takes target={self.site.language!r}")

    def call(self, functions: Any, number: int, arguments: bytes, result: Any, through_host: bool = False) -> None:
        """It returns when the device has finished."""
        assert self.site
        for array in self._arrays.values():
            self.site.await_writers(array)
        records = ffi.new("struct mdh_loan[]", self._records)
        failure = functions.mdh_call_on_site(
            self.site.record, records, len(records), through_host, number, arguments, result
        )
        if failure:
            reason = ffi.string(failure).decode()
            raise RuntimeError(_FAILURES.get(reason, f"the device of {self._name!r} cannot be used ({reason})"))


def site_of(names: Sequence[str], values: Sequence[Any]) -> Site | None:
    """An empty CUDA array does not show its device. Raises `ValueError`."""
    arrays = [(name, value) for name, value in zip(names, values, strict=True) if isinstance(value, DeviceArray)]
    sites = {
        array.site: name for name, array in reversed([each for each in arrays if 0 not in each[1].shape] or arrays)
    }
    if len(sites) > 1:
        raise ValueError(" and ".join(map(repr, [*sites.values()][:2])) + " lie on different devices or contexts")
    return next(iter(sites), None)
