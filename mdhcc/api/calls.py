"""One call of a kernel in notation: what it asks for, and how its arrays reach a plan on the host or on a device."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdhcc.api import sparse_arrays
from mdhcc.api.device_arrays import DeviceArray, Site, device_array
from mdhcc.api.loans import Loans, site_of
from mdhcc.api.operands import is_sparse
from mdhcc.api.plans import NO_RESULT, Plan, Question
from mdhcc.api.settings import Settings
from mdhcc.frontend.notation.layouts import Layout, dense_order


@dataclass
class Call:
    """Its arguments are checked and converted. Converting them again would change nothing."""

    names: Sequence[str]
    operands: Sequence[Any]
    outputs: Sequence[Any]
    """Those that the caller has given: all or none."""

    @property
    def is_plain(self) -> bool:
        """Whether `Plan.run` can take all arrays that have its `key_of`, if they do not overlap."""
        return all(type(each) is np.ndarray for each in self._arrays) and all(map(_is_gapless, self.outputs))

    def question(self, settings: Settings) -> Question:
        """Raises `TypeError` and `ValueError`."""
        if site := self._site:
            if any(map(is_sparse, self.operands)):
                raise TypeError("sparse operands cannot meet arrays on a device")
            flags = (f"--mdh-device={site.kind}", "--mdh-one-device", *settings.flags)
            settings = replace(settings, target=site.language, flags=flags)
        layouts, outputs = (tuple(map(_layout_of, each)) for each in (self.operands, self.outputs))
        entries = tuple(1 << each.nnz.bit_length() if is_sparse(each) else 1 for each in self.operands)
        return Question(tuple(self.names), layouts, outputs, settings, entries)

    def run(self, plan: Plan) -> Sequence[Any]:
        """Returns the results, or else fills the outputs."""
        return self._on_device(plan, site) if (site := self._site) else self._on_host(plan)

    @property
    def _arrays(self) -> list[Any]:
        return [*self.operands, *self.outputs]

    @property
    def _site(self) -> Site | None:
        return site_of([*self.names, *["out"] * len(self.outputs)], self._arrays)

    def _on_host(self, plan: Plan) -> Sequence[Any]:
        memory = [part for each in self.operands for part in (sparse_arrays.parts(each) if is_sparse(each) else [each])]
        if self.outputs and _are_direct(self.outputs, memory):
            return plan.results_of(self.operands, self.outputs)
        results = plan.results_of(self.operands)
        for output, result in zip(self.outputs, results, strict=False):
            np.copyto(output, result)
        return results

    def _on_device(self, plan: Plan, site: Site) -> Sequence[Any]:
        if self.outputs:
            self._lend(plan)
            return ()
        arrays = [each for each in self.operands if isinstance(each, DeviceArray) and each.site is site]
        results = [site.empty(arrays[0], *each) for each in plan.described()]
        replace(self, outputs=[*map(device_array, results)])._lend(plan)
        return results

    def _lend(self, plan: Plan) -> None:
        count, outputs = len(self.operands), len(self.outputs)
        loans = Loans([*self.names, *["out"] * outputs], self._arrays, [False] * count + [True] * outputs)
        if not _are_direct(loans.shadows[count:], loans.shadows[:count]):
            raise ValueError("beside arrays on a device, 'out' must have no gaps, and overlap no other argument")
        loans.call(plan.functions, 0, plan.packed(loans.shadows), NO_RESULT)


def key_of(arrays: Sequence[Any], outputs: int) -> Hashable:
    """It decides the plan of a plain call, and is much quicker to make than a `Question`."""
    return outputs, *[(a.dtype, a.shape, a.strides) if type(a) is np.ndarray else None for a in arrays]


def are_free(outputs: Sequence[Any], inputs: Sequence[Any]) -> bool:
    """Whether a kernel may write to them while it reads the inputs."""
    for number, output in enumerate(outputs):
        if not output.flags.writeable:
            return False
        for other in (*inputs, *outputs[:number]):
            if np.may_share_memory(output, other):
                return False
    return True


def _are_direct(outputs: Sequence[Any], inputs: Sequence[Any]) -> bool:
    return all(map(_is_gapless, outputs)) and are_free(outputs, inputs)


def _is_gapless(array: Any) -> bool:
    return dense_order(array.dtype, array.shape, array.strides) is not None


def _layout_of(value: Any) -> Layout:
    return sparse_arrays.layout_of(value) if is_sparse(value) else Layout.of(value.dtype, value.shape, value.strides)
